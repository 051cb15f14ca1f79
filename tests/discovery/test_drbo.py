import pickle
from functools import partial

import numpy as np
import pytest
from botorch.acquisition import qSimpleRegret
from sklearn.base import clone

from botorch_causal import DrBO, Knowledge, OrderSearch
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.discovery.stages.bayesian import PARTS
from botorch_causal.generation import TrustRegion
from botorch_causal.models import ContinualTrainer, DropoutNets
from botorch_causal.scores import CallableScore

BO_ALONE = partial(DrBO, "linear", refine=False, prune=None, random_state=0)


def simulated(d, seed=0, edges_per_node=1):
    graph = random_dag(d, edges_per_node, random_state=seed)
    return simulate_linear(graph, 200, variances="unequal", random_state=seed).data


@pytest.mark.parametrize("generator", ["trust-region", "draws"])
@pytest.mark.parametrize("max_evals", [1, 8, 11])
@pytest.mark.parametrize("start", [None, [("X0", "X1")]])
def test_budgets_are_met_exactly(generator, max_evals, start):
    est = BO_ALONE(generator=generator, max_evals=max_evals, batch_size=4, n_candidates=64)
    est.fit(simulated(5), start=start)
    assert (est.n_evals_, est.stopped_by_) == (max_evals, "max_evals")


@pytest.mark.parametrize("generator", ["trust-region", "draws"])
@pytest.mark.parametrize(("d", "n_dags"), [(1, 1), (2, 3), (3, 25)])
def test_a_tiny_space_is_used_up(generator, d, n_dags):
    data = simulated(5).iloc[:, :d]
    est = BO_ALONE(generator=generator, max_evals=100, batch_size=8).fit(data)
    assert (est.n_evals_, est.stopped_by_) == (n_dags, "exhausted")
    assert est.best_score_ == pytest.approx(OrderSearch("linear").fit(data).best_score_)


@pytest.mark.parametrize(
    "settings",
    [
        *({kind: name} for kind, named in PARTS.items() for name in named),
        {"surrogate": "gp", "generator": "draws"},
        {"surrogate": "sparse-gp", "generator": "draws"},
        {"surrogate": "gp", "trainer": "full"},
        {"rank": None},
        {"rank": 1},
    ],
    ids=str,
)
def test_each_named_part_runs(settings):
    est = BO_ALONE(max_evals=8, batch_size=4, n_candidates=32, **settings).fit(simulated(4))
    assert est.n_evals_ == 8
    assert est.best_score_ == pytest.approx(est.history_.query("stage == 'bo'").best_score.max())


def test_parts_can_be_built_by_the_users_functions():
    built = set()

    def noted(build):
        return lambda *args, **kwargs: built.add(build) or build(*args, **kwargs)

    parts = {
        "surrogate": DropoutNets,
        "trainer": ContinualTrainer,
        "generator": partial(TrustRegion, n_candidates=32),
        "acquisition": lambda model, best_score, seed: qSimpleRegret(model),
    }
    est = BO_ALONE(max_evals=8, batch_size=4, **{kind: noted(f) for kind, f in parts.items()})
    assert est.fit(simulated(4)).n_evals_ == 8
    assert built == set(parts.values())


@pytest.mark.parametrize("prune", ["score", "threshold", "kci"])
def test_pruning_drops_false_edges_but_not_required_ones(prune):
    values = np.random.default_rng(0).standard_normal((200, 4))
    values[:, 1] += values[:, 0]
    est = BO_ALONE(max_evals=1, prune=prune, knowledge=Knowledge(required_edges=[(2, 3)]))
    est.fit(dict(enumerate(values.T)), start=np.triu(np.ones((4, 4)), 1))
    assert set(est.causal_graph_.edges) == {(0, 1), (2, 3)}
    assert est.best_score_ == pytest.approx(est.score_graph(est.causal_graph_))


@pytest.mark.parametrize("prune", ["threshold", "kci"])
def test_pruning_that_needs_numbers_is_refused_before_the_search(prune):
    data, calls = simulated(3).assign(site=np.resize(list("abc"), 200)), []
    with pytest.raises(ValueError, match=f"prune='{prune}'.*site"):
        DrBO(CallableScore(lambda *family: calls.append(family) or 0.0), prune=prune).fit(data)
    assert calls == []


@pytest.mark.parametrize("generator", ["trust-region", TrustRegion, partial(TrustRegion)])
def test_a_trust_region_gets_the_same_surrogate_however_it_is_named(generator):
    estimator = DrBO(lambda *family: 0.0, generator=generator)
    problem = estimator.pose(simulated(4))
    assert type(estimator.stages(problem)[0].make_loop(problem).trainer.surrogate) is DropoutNets


def test_the_paper_preset():
    assert repr(DrBO.paper("auto").scoring) == "LinearBIC(discount=1.0)"
    est = DrBO.paper("linear-ev")
    assert (est.rank, est.n_candidates, est.batch_size) == (8, 100_000, 64)
    assert (est.refine, est.prune, est.scoring.discount) == (False, None, 1)
    est.set_params(max_evals=70, n_candidates=128, random_state=0).fit(simulated(5))
    assert est.history_.query("stage == 'bo'").n_evals.tolist() == [64, 70]
    assert clone(est).fit(simulated(5)).edges_.equals(est.edges_)
    assert pickle.loads(pickle.dumps(est)).edges_.equals(est.edges_)


@pytest.mark.parametrize(("scoring", "seed"), [("linear", 0), ("linear", 1), ("linear-ev", 2)])
def test_defaults_never_score_below_order_search(scoring, seed):
    data = simulated(14, seed, edges_per_node=4)
    baseline = OrderSearch(scoring, random_state=seed).fit(data)
    plain = DrBO(scoring, random_state=seed).fit(data)
    assert plain.n_evals_ == 0 and plain.edges_.equals(baseline.edges_)
    ours = DrBO(scoring, generator="trust-region", random_state=seed).fit(data)
    assert ours.n_evals_ > 0
    assert ours.best_score_ >= baseline.best_score_ - 1e-6


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, 0) for name in ("max_evals", "rank", "batch_size", "n_candidates")),
        *((name, value) for name in PARTS for value in ("other", None)),
        *(("threshold", value) for value in (-1, None)),
        ("max_evals", 1e4),
        ("surrogate", DropoutNets(4)),
        ("prune", True),
        ("checkpoint", 3),
        ("device", "abacus"),
    ],
)
def test_bad_settings_are_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        DrBO(**{name: value}).fit(simulated(4))
