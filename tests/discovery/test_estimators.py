"""What `DrBO` and `OrderSearch` both promise."""

import pickle
import random
from copy import deepcopy
from functools import partial
from html import escape

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from botorch_causal import DrBO, Knowledge, OrderSearch
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.scores import LinearBIC

QUICK_DRBO = partial(DrBO, max_evals=8, n_candidates=64)


@pytest.fixture(params=[OrderSearch, QUICK_DRBO], ids=["OrderSearch", "DrBO"])
def make(request):
    return partial(request.param, random_state=0)


@pytest.fixture
def data():
    return simulate_linear(random_dag(5, 1.2, random_state=1), 300, random_state=1).data


def squared_error(X, node, parents):
    design = np.column_stack([X[:, parents], np.ones(len(X))])
    return np.mean((X[:, node] - design @ np.linalg.lstsq(design, X[:, node])[0]) ** 2)


def local_bic(X, node, parents):
    return -len(X) * np.log(squared_error(X, node, parents)) - 2 * len(parents) * np.log(len(X))


def bic(data, graph, scoring):
    X, dag = data.to_numpy(), nx.to_numpy_array(graph, list(data))
    errors = [squared_error(X, node, np.flatnonzero(dag[:, node])) for node in range(len(dag))]
    misfit = len(dag) * np.log(np.mean(errors)) if scoring == "linear-ev" else np.log(errors).sum()
    return -len(X) * misfit - 2 * dag.sum() * np.log(len(X))


@pytest.mark.parametrize("scoring", ["linear", "linear-ev", local_bic])
def test_fitted_attributes_agree_with_each_other_and_the_formula(make, scoring, data):
    est = make(scoring).fit(data)
    graph, edges, history = est.causal_graph_, est.edges_, est.history_
    assert list(graph) == list(est.cpdag_) == list(est.feature_names_in_) == list(data)
    assert nx.is_directed_acyclic_graph(graph)
    np.testing.assert_array_equal(est.adjacency_matrix_, nx.to_numpy_array(graph))
    assert est.best_score_ == pytest.approx(bic(data, graph, scoring))
    assert list(edges) == ["source", "target", "oriented", "score_gain", "oriented_by"]
    assert len(edges) == len(graph.edges) > 0
    assert edges["score_gain"].is_monotonic_decreasing
    for source, target, oriented, gain, reason in edges.itertuples(index=False):
        without = nx.restricted_view(graph, [], [(source, target)])
        assert gain == pytest.approx(est.best_score_ - bic(data, without, scoring))
        assert graph.edges[source, target] == {
            "oriented": oriented,
            "score_gain": gain,
            "oriented_by": reason,
        }
        assert bool(reason) == oriented
        assert est.cpdag_.loc[source, target] == 1
        assert est.cpdag_.loc[target, source] != oriented
    assert list(history) == ["stage", "n_evals", "n_fits", "seconds", "best_score"]
    assert (history.drop(columns="stage").diff().iloc[1:] > -1e-8).all(axis=None)
    last = history.iloc[-1]
    assert (last.n_evals, last.n_fits) == (est.n_evals_, est.n_fits_)
    assert last.best_score == pytest.approx(est.best_score_)


def test_n_fits_counts_the_calls_of_a_function(make, data):
    calls = []
    est = make(lambda *family: calls.append(family) or local_bic(*family)).fit(data)
    assert est.n_fits_ == len(calls)


@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [(OrderSearch, "linear"), (QUICK_DRBO, "linear"), (partial(DrBO, max_evals=8), local_bic)],
)
def test_the_seed_alone_decides_and_global_state_is_left_as_found(estimator, scoring, data):
    def global_state():
        numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
        return random.getstate(), numpy_state, torch.get_rng_state().tolist()

    fits = []
    for global_seed, seed in enumerate([5, 5, None]):
        for reseed in (random.seed, np.random.seed, torch.manual_seed):
            reseed(global_seed)
        before = global_state()
        fits.append(estimator(scoring, random_state=seed).fit(data))
        assert global_state() == before
    assert fits[0].edges_.equals(fits[1].edges_)
    assert fits[0].history_.drop(columns="seconds").equals(fits[1].history_.drop(columns="seconds"))


@pytest.mark.parametrize("curved", [False, True])
def test_units_and_column_order_change_nothing(make, data, curved):
    if curved:
        data = data.iloc[:150, :4].assign(X3=np.sin(2 * data.X0 / data.X0.std()) + data.X3 / 20)
    rng, d = np.random.default_rng(0), data.shape[1]
    moved = (data + rng.uniform(-1000, 1000, d)) * np.logspace(-6, 6, d)
    first, second = make().fit(data), make().fit(moved.iloc[:, rng.permutation(d)])
    assert first.best_score_ == pytest.approx(second.best_score_, rel=1e-4)
    assert set(first.causal_graph_.edges) == set(second.causal_graph_.edges)
    assert first.cpdag_.equals(second.cpdag_.loc[list(data), list(data)])


@pytest.mark.parametrize(
    "labels",
    [
        [4, 3, 2, 1, 0],
        ["HLA-A", "p44/42", "two words", "é", ""],
        ["source", "target", "oriented", "None", "nan"],
        [1, "1", 2.5, ("a", 1), pd.Timestamp("2020-01-01")],
        pd.Index([1, 2, 2.5, 3, 2**60 + 1], dtype=object),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1), ("b", 2), ("c", 1)]),
        pd.CategoricalIndex(list("edcba")),
    ],
    ids=["integers", "symbols", "reserved", "mixed", "numbers", "tuples", "categorical"],
)
def test_any_labels_work(labels, data):
    def fit(frame):
        knowledge = Knowledge(required_edges=[(frame.columns[0], frame.columns[4])])
        return OrderSearch("linear", knowledge=knowledge, random_state=0).fit(frame)

    frame = data.set_axis(labels, axis=1)
    plain, est = fit(data), fit(frame)
    renamed = nx.relabel_nodes(plain.causal_graph_, dict(zip(data, frame, strict=True)))
    assert sorted(map(repr, est.causal_graph_.edges)) == sorted(map(repr, renamed.edges))
    assert list(est.causal_graph_) == list(est.cpdag_) == list(frame)
    for graph in (est.causal_graph_, est.adjacency_matrix_, est.edges_):
        assert est.score_graph(graph) == pytest.approx(plain.best_score_)
    assert "<svg" in est._repr_html_()


def test_dtypes_and_containers_change_nothing(data):
    whole = (data * 100).round().assign(X4=(data.X4 > 0).astype(float))
    expected = OrderSearch(random_state=0).fit(whole)
    dtypes = dict(zip(data, ["int32", "float32", "Int64", object, "boolean"], strict=True))
    for table in (
        whole.astype(dtypes),
        whole.astype({"X4": "category"}),
        whole.assign(X4=whole.X4.map({0: "no", 1: "yes"})),
        pl.from_pandas(whole),
        whole.to_numpy(),
        whole.to_numpy().tolist(),
    ):
        est = OrderSearch(random_state=0).fit(table)
        np.testing.assert_array_equal(est.cpdag_, expected.cpdag_)
        assert est.best_score_ == pytest.approx(expected.best_score_)


def test_the_callers_objects_are_left_alone(make, data):
    values, start = np.asfortranarray(data), np.eye(5, k=1, dtype=bool)
    given = [values, start, np.eye(300, 5, dtype=bool), LinearBIC(), np.random.default_rng(0)]
    before = deepcopy(given)
    make(given[3], random_state=given[4]).fit(values, start=start, interventions=given[2])
    for array, copy in zip(given[:3], before, strict=False):
        np.testing.assert_array_equal(array, copy)
    assert vars(given[3]) == vars(before[3])
    assert given[4].random() == before[4].random()


def test_later_edits_to_the_table_do_not_reach_the_fitted_estimator(make, data):
    values = np.array(data, order="F")
    est, graph = make(local_bic).fit(values), nx.DiGraph([(0, 4), (1, 4), (2, 4), (3, 4)])
    graph = nx.relabel_nodes(graph, dict(enumerate(est.causal_graph_)))
    expected = deepcopy(est).score_graph(graph)
    values[:] = 0
    assert est.score_graph(graph) == expected


def test_a_second_fit_forgets_the_first(make, data):
    other = data.to_numpy()[:100, :3]
    again, fresh = make().fit(data).fit(other), make().fit(other)
    assert vars(again).keys() == vars(fresh).keys()
    assert again.edges_.equals(fresh.edges_)
    assert (again.n_fits_, again.n_evals_) == (fresh.n_fits_, fresh.n_evals_)
    with pytest.raises(ValueError, match="X0"):
        again.fit(data.assign(X0=1.0))
    assert vars(again).keys() == vars(make()).keys()


@pytest.mark.parametrize("seed", range(6))
def test_knowledge_holds_in_every_fit_and_in_the_result(make, seed):
    rng, limit = np.random.default_rng(seed), 1 + seed % 3
    X = simulate_linear(random_dag(6, 2, random_state=seed), 200, random_state=seed).data.to_numpy()
    order = rng.permutation(6).tolist()
    required = {(order[0], order[3]), (order[3], order[4])}
    forbidden = set(map(tuple, np.argwhere((rng.random((6, 6)) < 0.2) > np.eye(6)).tolist()))
    knowledge = Knowledge(required, forbidden - required, [order[:2], order[2:5]])
    banned = forbidden - required | {(late, early) for late in order[2:5] for early in order[:2]}

    def check(node, parents):
        assert len(parents) <= limit
        assert not banned & {(parent, node) for parent in parents}

    def watched(X, node, parents):
        check(node, parents)
        return local_bic(X, node, parents)

    for scoring in (watched, ("linear", "linear-ev", "basis")[seed % 3]):
        est = make(scoring, knowledge=knowledge, max_parents=limit).fit(pd.DataFrame(X))
        for node in range(6):
            check(node, list(est.causal_graph_.predecessors(node)))
        assert required <= set(est.causal_graph_.edges)
        assert not any(est.cpdag_.loc[edge] for edge in banned | {edge[::-1] for edge in required})


@pytest.mark.parametrize("scoring", ["linear", "linear-ev", local_bic])
def test_tables_and_limits_that_leave_no_edge(make, scoring, data):
    for est in (make(scoring).fit(data[["X0"]]), make(scoring, max_parents=0).fit(data)):
        assert est.edges_.empty
        assert est.best_score_ == pytest.approx(
            bic(data[list(est.cpdag_)], est.causal_graph_, scoring)
        )
        assert "0 edges" in est._repr_html_()


def test_any_graph_can_be_scored_in_any_form(make, data):
    est = make("linear").fit(data)
    graph = nx.empty_graph(list(data), nx.DiGraph)
    graph.add_edges_from([("X3", "X0"), ("X1", "X0"), ("X0", "X4")])
    frame = nx.to_pandas_adjacency(graph)
    for form in (graph, list(graph.edges), frame.iloc[::-1], frame.to_numpy()):
        assert est.score_graph(form) == pytest.approx(bic(data, graph, "linear"))
    with pytest.raises(ValueError, match="cycle"):
        est.score_graph([("X0", "X1"), ("X1", "X0")])
    with pytest.raises(NotFittedError):
        make().score_graph(graph)


def test_a_start_is_found_again_where_no_search_would_find_it(make, data):
    needle = {4: [0, 1, 2, 3]}
    est = make(lambda X, node, parents: 100 * (needle.get(node) == parents) - len(parents))
    start = [(source, "X4") for source in data.columns[:4]]
    assert set(est.fit(data, start=start).causal_graph_.edges) == set(start)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"knowledge": Knowledge(forbidden_edges=[("X0", "X1")])}, "ruled out.*'X0', 'X1'"),
        ({"knowledge": Knowledge(required_edges=[("X3", "X4")])}, "lacks.*'X3', 'X4'"),
        ({"max_parents": 1}, "more than 1 parents.*X1"),
    ],
)
def test_an_illegal_start_is_refused_by_name(make, data, settings, message):
    with pytest.raises(ValueError, match=message):
        make(**settings).fit(data, start=[("X0", "X1"), ("X2", "X1")])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("scoring", value) for value in ("lineer", None, 3)),
        *(("time_limit", value) for value in (-1, "60", float("nan"))),
        *(("random_state", value) for value in (-1, 1.5, "seed")),
        *(("max_parents", value) for value in (-1, 1.5)),
        *(("n_jobs", value) for value in (0, 1.5)),
        ("knowledge", [("X0", "X1")]),
        ("missing", "fill"),
    ],
)
def test_bad_settings_are_refused_by_name(make, data, name, value):
    with pytest.raises(ValueError, match=name):
        make(**{name: value}).fit(data)


def test_dropped_rows_are_reported(make, data):
    holed = data.assign(X1=data.X1.mask(data.index < 7))
    with pytest.warns(UserWarning, match="7 of 300") as caught:
        est = make(missing="drop").fit(holed)
    assert (est.n_dropped_, caught[0].filename) == (7, __file__)
    assert est.edges_.equals(make().fit(data[7:]).edges_)


def test_clones_are_unfitted_and_pickles_keep_the_result(make, data):
    est = make(knowledge=Knowledge(required_edges=[("X0", "X1")])).fit(data)
    copy, loaded = clone(est), pickle.loads(pickle.dumps(est))
    assert not hasattr(copy, "edges_")
    assert copy.fit(data).edges_.equals(est.edges_)
    assert loaded.edges_.equals(est.edges_)
    assert loaded.score_graph([("X4", "X2")]) == est.score_graph([("X4", "X2")])


def test_progress_goes_to_standard_error_and_only_if_asked(make, data, capsys):
    make().fit(data)
    assert tuple(capsys.readouterr()) == ("", "")
    make(verbose=True).fit(data)
    out, err = capsys.readouterr()
    assert (out, "chose 'flexible'" in err) == ("", True)


def test_names_stay_text_in_jupyter(data):
    names = ["<script>alert(1)</script>", "</svg><img src=x>", r"$\frac{$", "a & b", "{0}"]
    est = OrderSearch(random_state=0)
    assert "OrderSearch" in est._repr_html_()
    html = est.fit(data.set_axis(names, axis=1))._repr_mimebundle_()["text/html"]
    assert html.count("<svg") == html.count("</svg>") == 1
    assert "<script" not in html and "<img" not in html
    assert escape(est.edges_.source[0], quote=False) in html
