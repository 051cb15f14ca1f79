import signal
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning

from botorch_causal import DrBO, Knowledge, OrderSearch, bootstrap
from botorch_causal.data import Constraints, check_table
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.discovery import estimator as estimators
from botorch_causal.discovery import resampling, run_stages
from botorch_causal.discovery.consensus import Found, Tally
from botorch_causal.graphs import cpdag
from botorch_causal.plotting import plot_graph
from botorch_causal.scores import NAMED

QUICK = {"n_starts": 1, "patience": 2, "n_jobs": 1, "random_state": 0}
COLLIDER = nx.DiGraph([("a", "c"), ("b", "c"), ("c", "d"), ("e", "f")])
DATA = simulate_linear(COLLIDER, 600, random_state=0).data
WEAK = simulate_linear(random_dag(7, 2, random_state=0), 60, standardise=True, random_state=0).data


def tally(*graphs, n_nodes=4):
    """Of graphs that are lists of (source, target, oriented)."""
    table = check_table(np.random.default_rng(0).normal(size=(20, n_nodes)))
    columns = (np.array(graph, dtype=int).reshape(-1, 3).T for graph in graphs)
    return Tally([Found(a, b, oriented > 0) for a, b, oriented in columns], table)


def rows_seen(n_resamples=3, **options):
    """The first column of each resample of a table in which that column numbers the rows."""
    seen = {}
    table = DATA[["a", "b"]].assign(a=np.arange(len(DATA)))
    estimator = OrderSearch(lambda X, node, parents: seen.setdefault(tuple(X[:, 0]), 0.0), **QUICK)
    bootstrap(estimator, table, n_resamples, **options)
    return list(seen)


@pytest.mark.parametrize("estimator", [OrderSearch(**QUICK), DrBO(max_evals=8, random_state=0)])
def test_a_clear_graph_is_found_every_time(estimator):
    result = bootstrap(estimator, DATA, 4)
    assert dict(result.consensus.to_undirected().edges.items()) == {
        edge: {"frequency": 1.0, "oriented": "e" not in edge}
        for edge in result.consensus.to_undirected().edges
    }
    assert nx.utils.edges_equal(result.consensus.to_undirected().edges, COLLIDER.edges)
    assert {("a", "c"), ("b", "c"), ("c", "d")} < set(result.consensus.edges)
    assert list(result.consensus) == list(DATA.columns)
    assert (result.n_resamples, result.interrupted) == (4, False)


def test_shares_are_those_of_the_single_searches(monkeypatch):
    patterns = []

    def run_and_keep(problem, *arguments, **options):
        result, names = run_stages(problem, *arguments, **options), problem.table.names
        patterns.append(pd.DataFrame(result.pattern.astype(int), names, names))
        return result

    monkeypatch.setattr(resampling, "run_stages", run_and_keep)
    edges = bootstrap(OrderSearch("linear", **QUICK), WEAK, 15).edges
    assert (
        len(edges) == np.triu(sum(pattern + pattern.T for pattern in patterns)).astype(bool).sum()
    )
    for source, target, frequency, *shares in edges.itertuples(index=False):
        marks = Counter((each.at[source, target], each.at[target, source]) for each in patterns)
        assert shares == [marks[mark] / 15 for mark in ((1, 0), (0, 1), (1, 1))]
        assert frequency == pytest.approx(sum(shares)) and shares[0] >= shares[1]
    assert edges.frequency.is_monotonic_decreasing and edges.frequency.nunique() > 3


@pytest.mark.parametrize("scoring", sorted(set(NAMED) - {"gp-paper"}))
def test_no_edge_of_independent_noise_passes_a_fifth(scoring):
    for seed, shape in enumerate([(200, 5), (300, 4), (600, 3)]):
        noise = np.random.default_rng(seed).normal(size=shape)
        if scoring in ("logistic", "discrete", "bdeu", "mixed"):
            cuts = [0] if scoring == "logistic" else [-0.5, 0.5]
            categorical = slice(2 if scoring == "mixed" else None)
            noise[:, categorical] = np.digitize(noise[:, categorical], cuts)
        result = bootstrap(OrderSearch(scoring, **QUICK | {"patience": 0}), noise, 15)
        assert (result.edges.frequency <= 0.2).all() and not result.consensus.edges


def test_the_seed_alone_decides_whatever_the_column_order():
    first, again, other = (
        bootstrap(OrderSearch("linear", **QUICK), table, 10, random_state=seed)
        for table, seed in ((WEAK, 1), (WEAK.iloc[:, [3, 6, 0, 5, 1, 4, 2]], 1), (WEAK, 2))
    )
    pd.testing.assert_frame_equal(first.edges, again.edges)
    assert nx.utils.graphs_equal(first.consensus, again.consensus)
    assert not first.edges.equals(other.edges)


def test_rows_are_drawn_as_asked():
    for options, size in (({}, 300), ({"fraction": 0.8}, 480)):
        samples = rows_seen(**options)
        assert [(len(rows), len(set(rows))) for rows in samples] == [(size, size)] * 3
    assert all(len(set(rows)) < len(rows) == 600 for rows in rows_seen(replace=True))


@pytest.mark.parametrize("seed", range(4))
def test_knowledge_holds_in_every_resample_and_in_the_consensus(seed):
    a, b, c, d, e, *_ = np.random.default_rng(seed).permutation(WEAK.columns).tolist()
    knowledge = Knowledge([(a, b)], [(c, a), (a, c)], temporal_order=[[a, d], [e]])
    estimator = OrderSearch("linear", knowledge=knowledge, max_parents=2, **QUICK)
    result = bootstrap(estimator, WEAK, 8, random_state=seed)
    edges = result.edges.set_index(["source", "target"])
    assert edges.forward[a, b] == 1 and not {(a, c), (c, a), (e, a), (e, d)} & set(edges.index)
    assert (edges.forward == edges.frequency)[edges.index.isin([(a, e), (d, e)])].all()
    legal = knowledge.constraints(WEAK.columns, 2).admits(nx.to_numpy_array(result.consensus))
    assert legal and nx.is_directed_acyclic_graph(result.consensus)


@pytest.mark.parametrize("seed", range(20))
def test_the_consensus_of_any_legal_graphs_is_legal(seed):
    rng, graphs = np.random.default_rng(seed), []
    allowed, required = rng.random((6, 6)) < 0.9, np.zeros((6, 6), dtype=bool)
    allowed[0, 1] = required[0, 1] = True
    constraints = Constraints(allowed, required, 3)
    while len(graphs) < 3:
        dag = random_dag(6, 2, random_state=rng) & allowed | required
        if constraints.admits(dag) and nx.is_directed_acyclic_graph(nx.DiGraph(dag)):
            pattern = cpdag(dag, required | ~allowed.T)
            graphs.append([(a, b, not pattern[b, a]) for a, b in np.argwhere(dag)])
    consensus = tally(*graphs, n_nodes=6).consensus(constraints)
    assert nx.is_directed_acyclic_graph(consensus)
    assert constraints.admits(nx.to_numpy_array(consensus))
    assert min(frequency for *_, frequency in consensus.edges.data("frequency")) > 0.5


def test_a_cycle_of_majorities_loses_its_weakest_edge():
    a, b, c = (0, 1, True), (1, 2, True), (2, 0, True)
    consensus = tally([a, b], [a, b], [a, b], [b, c], [b, c], [a, c], [a, c]).consensus(
        Constraints.free(4)
    )
    assert set(consensus.edges) == {(0, 1), (1, 2)}


def test_open_edges_make_no_collider_that_no_graph_has():
    chains = [[(0, 1, False), (1, 2, False)], [(2, 1, False), (1, 0, False)]]
    consensus = tally(*chains, *chains).consensus(Constraints.free(4))
    assert len(consensus.edges) == 2 and consensus.in_degree(1) < 2


def test_interventions_follow_their_rows():
    rng = np.random.default_rng(0)
    is_set, cause = rng.random(800) < 0.5, rng.normal(size=800)
    table = pd.DataFrame({"y": np.where(is_set, 0, cause) + rng.normal(size=800), "x": cause})
    result = bootstrap(OrderSearch("linear", **QUICK), table, 5, interventions={"y": is_set})
    assert result.edges.to_numpy().tolist() == [["x", "y", 1, 1, 0, 0]]


@pytest.mark.parametrize("scoring", sorted(NAMED))
def test_a_column_may_be_constant_in_a_resample(scoring):
    table = np.random.default_rng(0).integers(2, size=(40, 3))
    table[:, 2] = np.arange(40) == 0
    assert bootstrap(OrderSearch(scoring, **QUICK), table, 4).n_resamples == 4


def test_the_table_is_checked_and_the_score_chosen_once(monkeypatch, capsys):
    checked = []
    monkeypatch.setattr(estimators, "check_independence", lambda t: checked.append(t.n_rows))
    table = DATA.copy()
    table.iloc[:3, 0] = np.nan
    with pytest.raises(ValueError, match="Missing values"):
        bootstrap(OrderSearch(**QUICK), table, 3)
    with pytest.warns(UserWarning, match="Dropped 3 of 600") as caught:
        bootstrap(OrderSearch(missing="drop", verbose=True, **QUICK), table, 3)
    assert checked == [597] and [warning.filename for warning in caught] == [__file__]
    progress = capsys.readouterr().err
    assert "3/3" in progress and progress.count("chose 'flexible'") == 1 and "stage" not in progress


def test_the_estimator_and_its_checkpoint_are_left_alone(tmp_path, capsys):
    path, generator = tmp_path / "run", np.random.default_rng(0)
    estimator = DrBO("linear", max_evals=4, checkpoint=path, random_state=generator).fit(DATA)
    before, stored, state = dict(vars(estimator)), path.read_bytes(), generator.bit_generator.state
    bootstrap(estimator, DATA, 2)
    assert vars(estimator).keys() == before.keys()
    assert all(vars(estimator)[name] is value for name, value in before.items())
    assert path.read_bytes() == stored and generator.bit_generator.state == state
    assert not capsys.readouterr().err


def test_ctrl_c_keeps_the_finished_resamples():
    def interrupted_in(number):
        def score(X, node, parents):
            seen.add(X.tobytes())
            if len(seen) == number:
                signal.raise_signal(signal.SIGINT)
            return len(parents) * X[:, node].sum()

        seen = set()
        return OrderSearch(score, **QUICK)

    with pytest.warns(ConvergenceWarning, match="3 of 10 resamples that finished") as caught:
        result = bootstrap(interrupted_in(4), DATA, 10)
    assert len(caught) == 1 and result.interrupted and result.n_resamples == 3
    pd.testing.assert_frame_equal(result.edges, bootstrap(interrupted_in(0), DATA, 3).edges)
    with pytest.raises(KeyboardInterrupt):
        bootstrap(interrupted_in(1), DATA, 10)


def test_resamples_that_run_out_of_time_are_counted_in_one_warning():
    with pytest.warns(ConvergenceWarning, match="3 of 3 resamples were cut short") as caught:
        bootstrap(OrderSearch("bge", time_limit=0, **QUICK), DATA, 3)
    assert len(caught) == 1


def test_the_result_is_drawn_and_shown_with_its_names_as_text():
    table = DATA.rename(columns={"c": "<b>c</b>", "d": 4})
    result = bootstrap(OrderSearch("linear", **QUICK), table, 3)
    html = result._repr_html_()
    assert "<svg" in html and "&lt;b&gt;c" in html and "<b>c" not in html
    assert "3 resamples" in html and "3 resamples" in repr(result)
    axes = plot_graph(result.consensus, ax=Figure().add_subplot())
    assert "in 100% of resamples" in [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimator": OrderSearch}, "must be a DrBO or an OrderSearch object"),
        ({"estimator": OrderSearch(knowledge=Knowledge([("a", "z")]))}, "'z'"),
        ({"n_resamples": 0}, "n_resamples must be"),
        ({"n_resamples": None}, "n_resamples must be"),
        ({"fraction": 50}, "fraction must be"),
        ({"fraction": 1}, "every row in every resample"),
        ({"X": DATA[:15]}, "Too few rows: a resample would have 8 of the 15"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        bootstrap(**{"estimator": OrderSearch("linear"), "X": DATA} | change)
