"""The estimators under a costly score, which they search through a proxy."""

from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning

from botorch_causal import DrBO, Knowledge, OrderSearch, bootstrap
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.scores import FlexibleBIC, LinearBIC
from botorch_causal.search import exact_optimum

TRUTH = {("a", "c"), ("b", "c"), ("c", "d"), ("a", "e")}


def mechanisms(n=400, seed=0):
    """a -> c <- b and c -> d are straight, and a -> e is curved."""
    a, b, c, d, e = np.random.default_rng(seed).normal(size=(5, n))
    c += a + b
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": c + d, "e": 3 * np.cos(1.2 * a) + e})


@cache
def plain():
    return DrBO(random_state=0).fit(mechanisms())


def pairs(edges):
    return set(map(frozenset, edges))


def reasons(estimator):
    edges = estimator.edges_.query("oriented")
    return dict(zip(edges.source + edges.target, edges.oriented_by, strict=True))


class Costly(LinearBIC):
    costly = True

    def _compute(self, families):
        return super()._compute(families)


class Stopped(FlexibleBIC):
    """Meets Ctrl-C once it has made `limit` fits."""

    limit, order_free = np.inf, True

    def _compute(self, families):
        if self.n_fits >= self.limit:
            raise KeyboardInterrupt
        return super()._compute(families)


def test_the_default_reaches_the_exact_optimum_of_its_score():
    score = FlexibleBIC().fit(mechanisms())
    assert np.array_equal(plain().adjacency_matrix_, exact_optimum(score))
    assert plain().best_score_ == pytest.approx(score(exact_optimum(score)), abs=0.1)
    assert set(plain().causal_graph_.edges) == TRUTH
    assert plain().n_fits_ < score.n_fits
    assert OrderSearch(random_state=0).fit(mechanisms()).edges_.equals(plain().edges_)


def test_a_proxy_saves_most_of_the_fits_of_order_search():
    data = simulate_linear(random_dag(16, 1.5, random_state=1), standardise=True, random_state=1)[0]
    guided, unguided = (kind(Costly(), random_state=0).fit(data) for kind in (DrBO, OrderSearch))
    assert guided.best_score_ >= unguided.best_score_ - 1e-6
    assert guided.n_fits_ < unguided.n_fits_ / 8


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_workers_change_neither_the_graph_nor_its_arrows(n_jobs):
    with parallel_config("threading"):
        parallel = DrBO(random_state=0, n_jobs=n_jobs).fit(mechanisms())
    pd.testing.assert_frame_equal(parallel.edges_, plain().edges_)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_taking_results_as_they_arrive_finds_the_same_graph(n_jobs):
    with parallel_config("threading"):
        hasty = DrBO(random_state=0, n_jobs=n_jobs, repeatable=False).fit(mechanisms())
    assert reasons(hasty) == reasons(plain())
    assert hasty.best_score_ == pytest.approx(plain().best_score_)


@pytest.mark.parametrize("share", [0, 0.5, 0.95])
def test_a_run_cut_short_has_the_graph_without_arrows_and_resumes(share, tmp_path, monkeypatch):
    estimator = DrBO(Stopped(), checkpoint=tmp_path / "run", random_state=0)
    with monkeypatch.context() as patch, pytest.warns(ConvergenceWarning):
        patch.setattr(Stopped, "limit", share * (plain().n_fits_ - 1))
        estimator.fit(mechanisms())
    assert estimator.stopped_by_ == "interrupt" and not estimator.edges_.oriented.any()
    assert pairs(estimator.causal_graph_.edges) == pairs(TRUTH)
    for _ in range(2):
        pd.testing.assert_frame_equal(estimator.fit(mechanisms()).edges_, plain().edges_)


def test_no_time_at_all_leaves_what_is_required():
    with pytest.warns(ConvergenceWarning):
        estimator = DrBO(knowledge=Knowledge([("d", "a")]), time_limit=0).fit(mechanisms())
    assert reasons(estimator) == {"da": "knowledge"}


def test_knowledge_and_the_limit_on_parents_hold_at_the_exact_optimum():
    knowledge, data = Knowledge([("d", "c")], [("a", "e")], roots=["b"]), mechanisms()
    estimator = DrBO(knowledge=knowledge, max_parents=1, random_state=0).fit(data)
    score = FlexibleBIC().fit(data)
    best = exact_optimum(score, knowledge.constraints(data.columns, 1))
    assert np.array_equal(estimator.adjacency_matrix_, best)
    assert reasons(estimator)["dc"] == "knowledge"


@pytest.mark.parametrize("start", [TRUTH, {edge[::-1] for edge in TRUTH}])
def test_a_start_does_not_hold_the_search_back(start):
    assert reasons(DrBO(random_state=0).fit(mechanisms(), start=list(start))) == reasons(plain())


def test_colliders_mechanisms_and_what_they_imply_are_named():
    assert reasons(plain()) == {
        "ac": "collider",
        "bc": "collider",
        "cd": "implied",
        "ae": "mechanism",
    }


def chain(seed, noise="normal", n=500):
    values = getattr(np.random.default_rng(seed), noise)(size=(n, 4)).cumsum(axis=1)
    return pd.DataFrame(values, columns=list("abcd"))


@pytest.mark.parametrize("rescale", [lambda x: x, lambda x: np.exp(x / 2)], ids=["plain", "exp"])
@pytest.mark.parametrize("seed", range(3))
def test_a_gaussian_chain_stays_open_on_any_monotone_scale(seed, rescale):
    estimator = DrBO(random_state=0).fit(rescale(chain(seed)))
    assert pairs(estimator.causal_graph_.edges) >= pairs(["ab", "bc", "cd"])
    assert not reasons(estimator) and estimator.cpdag_.equals(estimator.cpdag_.T)


def test_skewed_noise_is_evidence_for_a_straight_chain():
    estimator = DrBO(random_state=0).fit(chain(0, "exponential", n=1000))
    assert set(estimator.causal_graph_.edges) == {("a", "b"), ("b", "c"), ("c", "d")}
    assert set(reasons(estimator).values()) == {"mechanism"}


def test_knowledge_and_interventions_are_named():
    told = DrBO(knowledge=Knowledge(forbidden_edges=[("c", "b")]), random_state=0).fit(chain(0))
    assert reasons(told) == {"bc": "knowledge", "cd": "implied"}
    data = chain(0)
    change = (np.random.default_rng(1).normal(2, size=500) - data.b) * (data.index < 200)
    data[["b", "c", "d"]] += change.to_numpy()[:, None]
    tried = DrBO(random_state=0).fit(data, interventions={"b": data.index < 200})
    assert reasons(tried) == {"ab": "intervention", "bc": "intervention", "cd": "implied"}


@pytest.mark.parametrize("n_groups", [4, 100])
def test_groups_take_away_the_edges_that_a_site_makes(n_groups):
    rng = np.random.default_rng(0)
    site = rng.integers(n_groups, size=800)
    data = pd.DataFrame(rng.normal(size=(800, 3)), columns=list("abc"))
    data["b"] += data.a
    data += 2 * rng.normal(size=(n_groups, 1))[site]
    assert DrBO(random_state=0).fit(data).causal_graph_.degree["c"]
    adjusted = DrBO(random_state=0).fit(data, groups=site)
    assert pairs(adjusted.causal_graph_.edges) == pairs(["ab"]) and not reasons(adjusted)


def test_counts_give_the_graph_of_the_rows_that_they_stand_for():
    rows = (mechanisms(2000)[["a", "b", "c"]] > 0.3).astype(int)
    counted = rows.value_counts().reset_index()
    estimator = DrBO(random_state=0).fit(counted[["a", "b", "c"]], sample_weight=counted["count"])
    whole = DrBO(random_state=0).fit(rows)
    assert set(estimator.causal_graph_.edges) == {("a", "c"), ("b", "c")}
    assert estimator.cpdag_.equals(whole.cpdag_)
    assert estimator.best_score_ == pytest.approx(whole.best_score_)


def test_the_bootstrap_counts_arrows_only_where_they_have_evidence():
    data = chain(0, n=600).assign(d=lambda table: table.d - table.c + 3 * np.cos(1.2 * table.a))
    result = bootstrap(DrBO(), data, 4, random_state=0)
    assert pairs(result.consensus.edges) == pairs(["ab", "bc", "ad"])
    arrows = nx.get_edge_attributes(result.consensus, "oriented")
    assert [edge for edge in arrows if arrows[edge]] == [("a", "d")]
