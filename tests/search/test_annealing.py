import numpy as np
import pytest

from botorch_causal.data import Constraints
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.graphs import is_acyclic
from botorch_causal.scores import LinearBIC
from botorch_causal.search import OrderOptimizer, exact_optimum
from botorch_causal.search.annealing import Annealer


def fitted(d, edges_per_node, seed=0):
    graph = random_dag(d, edges_per_node, random_state=seed)
    data, truth = simulate_linear(graph, variances="unequal", standardise=True, random_state=seed)
    return LinearBIC().fit(data), truth.to_numpy(dtype=bool)


@pytest.fixture
def efforts(monkeypatch):
    """The effort of each start that is taken."""
    taken, attempt = [], Annealer.attempt

    def noted(self, start, effort, patience):
        taken.append(effort)
        return attempt(self, start, effort, patience)

    monkeypatch.setattr(Annealer, "attempt", noted)
    return taken


def test_starts_that_agree_end_the_search_at_once(efforts):
    OrderOptimizer(fitted(20, 1)[0]).run()
    assert efforts == [1, 1, 1, 1]


def test_on_a_dense_table_effort_grows_and_seeds_end_within_an_edge_of_the_optimum(efforts):
    score, _ = fitted(16, 6)
    scores = [OrderOptimizer(score, seed=seed).run().score for seed in range(3)]
    assert max(efforts) > 1
    shortfalls = score(exact_optimum(score)) - np.array(scores)
    assert np.median(shortfalls) < 0.01
    assert shortfalls.max() < score.penalty.child[0]


@pytest.mark.parametrize("n_starts", [1, 2, 7])
def test_a_given_number_of_starts_is_taken(n_starts, efforts):
    OrderOptimizer(fitted(6, 1)[0], n_starts=n_starts).run()
    assert len(efforts) == n_starts


def test_it_ends_when_the_moves_run_out():
    score, truth = fitted(30, 8)
    found = OrderOptimizer(score, max_moves=5).run()
    assert found.score == pytest.approx(score(found.adjacency))
    assert found.score < score(truth)


@pytest.mark.parametrize("linear", [True, False])
def test_sets_of_more_than_64_nodes_keep_the_rules_and_reach_the_truths_score(linear):
    (score, truth), rng = fitted(70, 0.7), np.random.default_rng(0)
    score.linear = linear
    allowed = (truth | (rng.random(truth.shape) < 0.5)) & ~np.eye(70, dtype=bool)
    required = truth & (rng.random(truth.shape) < 0.2)
    constraints = Constraints(allowed, required, int(truth.sum(axis=0).max()))
    found = OrderOptimizer(score, constraints, n_starts=1, patience=50).run()
    assert constraints.admits(found.adjacency) and is_acyclic(found.adjacency)
    assert found.score > score(truth) - 1e-6
