"""The guided loop and its pool, against the exact optimum."""

from functools import cache

import numpy as np
import pytest

from botorch_causal import Knowledge
from botorch_causal.data import Constraints
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.graphs import topological_order
from botorch_causal.optim import FamilyPool, GuidedLoop
from botorch_causal.scores import CallableScore, LinearBIC, ProxyBIC
from botorch_causal.search import exact_optimum

D = 7
FREE = Constraints.free(D)


@cache
def table(seed):
    graph = random_dag(D, 1.3, random_state=seed)
    return simulate_linear(graph, standardise=True, random_state=seed).data


class Backwards(LinearBIC):
    """Rewards the parents that tell the least."""

    def _compute(self, families):
        return -super()._compute(families)


PROXIES = {
    "good": lambda seed: ProxyBIC().fit(table(seed)),
    "blank": lambda seed: CallableScore(lambda *_: 0.0, costly=False).fit(table(seed)),
    "unrelated": lambda seed: ProxyBIC().fit(table(seed + 100)),
    "backwards": lambda seed: Backwards().fit(table(seed)),
}


def started(seed, proxy="good", constraints=FREE):
    score, pool = LinearBIC().fit(table(seed)), FamilyPool(PROXIES[proxy](seed), constraints)
    *_, found = pool.explore(topological_order(constraints.required), np.random.default_rng(seed))
    return score, GuidedLoop(score, pool, [found], seed)


def finish(score, loop):
    asked = []
    while families := loop.ask():
        loop.tell(families, score.lookup(families))
        asked += families
    assert len(set(asked)) == len(asked)
    return asked


@pytest.mark.parametrize("seed", range(2))
def test_the_pool_reaches_the_optimum_of_its_proxy(seed):
    pool = FamilyPool(proxy := LinearBIC().fit(table(seed)), FREE)
    *_, found = pool.explore(np.arange(D), np.random.default_rng(0))
    assert proxy(found) == pytest.approx(proxy(exact_optimum(proxy)))


@pytest.mark.parametrize("proxy", PROXIES)
@pytest.mark.parametrize("seed", range(2))
def test_any_proxy_leads_to_the_optimum(seed, proxy):
    score, loop = started(seed, proxy)
    asked = finish(score, loop)
    assert loop.best_score == pytest.approx(score(loop.best))
    assert loop.best_score == pytest.approx(score(exact_optimum(score)))
    assert len(asked) < (10 * D if proxy == "good" else score.n_fits)


def test_only_legal_families_are_asked_for():
    knowledge = Knowledge([(0, 5), (5, 2)], [(u, 6) for u in range(5)], roots=[3])
    constraints = knowledge.constraints(range(D), 2)
    score, loop = started(0, constraints=constraints)
    asked = finish(score, loop)
    for node, parents in asked + loop.ask_rivals(np.inf):
        assert len(parents) <= 2 and constraints.allowed[list(parents), node].all()
        assert set(np.flatnonzero(constraints.required[:, node])) <= set(parents)
    assert loop.best_score == pytest.approx(score(exact_optimum(score, constraints)))


def test_results_may_come_back_one_by_one_in_any_order():
    (score, loop), rng, asked = started(0), np.random.default_rng(0), []
    while asked.extend(loop.ask()) or loop.pending:
        family = sorted(loop.pending)[rng.integers(len(loop.pending))]
        loop.tell([family], score.lookup([family]))
    assert len(set(asked)) == len(asked)
    assert loop.best_score == pytest.approx(score(exact_optimum(score)))


def test_looking_ahead_changes_nothing_and_foresees_some_asks():
    expected, (score, loop) = finish(*started(1)), started(1)
    asked, guesses = [], set()
    while families := loop.ask():
        guesses.update(loop.ahead(4, families, np.full(len(families), np.nan)))
        loop.tell(families, score.lookup(families))
        asked += families
    assert asked == expected and guesses & set(asked)
