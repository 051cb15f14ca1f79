import networkx as nx
import numpy as np
import pytest
from joblib import parallel_config
from sklearn.exceptions import ConvergenceWarning

from botorch_causal import Knowledge, optimize_dag
from botorch_causal.evaluation import CheckpointError, CheckpointFile
from botorch_causal.optim import BlackBoxLoop

NODES = list("abcde")
TRUTH = nx.DiGraph([("d", "b"), ("b", "a"), ("b", "e"), ("c", "e")])
UPSTREAM = set(nx.transitive_closure(TRUTH).edges)


def ancestry(graph):
    """Highest, at -0.4, for `TRUTH` alone."""
    return -len(set(nx.transitive_closure(graph).edges) ^ UPSTREAM) - 0.1 * len(graph.edges)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1.0, 1e-9])
def test_the_best_of_29281_dags_is_found_in_any_unit(unit):
    found = optimize_dag(lambda graph: unit * ancestry(graph), NODES, 45, random_state=0)
    assert set(found.best_graph.edges) == set(TRUTH.edges) and list(found.best_graph) == NODES
    assert found.best_value == unit * ancestry(TRUTH) == found.history.best_value.iloc[-1]
    assert len(found.history) == 45 and not found.noise
    assert found.history.edges.map(tuple).nunique() == 44


def test_a_few_huge_penalties_do_not_hide_the_best():
    def f(graph):
        return -1e9 if graph.has_edge("a", "c") or graph.has_edge("c", "d") else ancestry(graph)

    found = optimize_dag(f, NODES, 60, random_state=0)
    assert found.history.value.min() == -1e9 and found.best_value > -1.5


def test_noise_is_noticed_and_the_luckiest_value_is_not_reported():
    rng = np.random.default_rng(0)
    found = optimize_dag(lambda g: ancestry(g) + 0.5 * rng.normal(), NODES, 60, random_state=0)
    assert found.noise and ancestry(found.best_graph) > -1
    error = abs(found.best_value - ancestry(found.best_graph))
    assert error < found.history.value.max() - ancestry(TRUTH)


def test_a_small_space_is_used_up_and_knowledge_holds():
    knowledge = Knowledge(required_edges=[("a", "b")], sinks=["c"])
    found = optimize_dag(lambda g: 1.0, "abc", knowledge=knowledge, max_parents=1, noise=False)
    expected = [[("a", "b")], [("a", "b"), ("a", "c")], [("a", "b"), ("b", "c")]]
    assert sorted(found.history.edges) == expected


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_an_interrupted_run_resumes_to_the_same_history(n_jobs, tmp_path):
    def f(graph):
        calls.append(graph)
        if len(calls) == 14:
            raise KeyboardInterrupt
        return ancestry(graph)

    calls, settings = [], {"n_jobs": n_jobs, "random_state": 0}
    with parallel_config("threading"):
        with pytest.warns(ConvergenceWarning):
            assert (
                len(optimize_dag(f, NODES, 18, checkpoint=tmp_path / "run", **settings).history)
                < 18
            )
        resumed = optimize_dag(f, NODES, 18, checkpoint=tmp_path / "run", **settings)
        assert len(calls) == 19
        assert resumed.history.equals(optimize_dag(ancestry, NODES, 18, **settings).history)


def test_a_checkpoint_of_another_problem_is_refused_and_kept(tmp_path):
    path = tmp_path / "run"
    optimize_dag(ancestry, NODES, 2, checkpoint=path)
    stored = path.read_bytes()
    with pytest.raises(CheckpointError, match="other nodes"):
        optimize_dag(ancestry, NODES[::-1], checkpoint=path)
    with pytest.raises(CheckpointError, match="other knowledge"):
        optimize_dag(ancestry, NODES, max_parents=1, checkpoint=path)
    assert path.read_bytes() == stored
    CheckpointFile(path).write({})
    with pytest.raises(CheckpointError, match="not made by optimize_dag"):
        optimize_dag(ancestry, NODES, checkpoint=path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nodes": "aab"}, "different names"),
        ({"nodes": []}, "different names"),
        ({"max_evals": 0}, "max_evals"),
        ({"noise": 0.3}, "level is learnt"),
        ({"knowledge": Knowledge(roots=["z"])}, "'z'"),
        ({"f": lambda graph: np.nan}, "low, finite value"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        optimize_dag(**{"f": ancestry, "nodes": NODES} | arguments)


def test_the_loop_takes_totals_in_any_order_and_averages_repeats():
    loop = BlackBoxLoop(4)
    dags = loop.ask(5).adjacency
    assert len(dags.unique(dim=0)) == 5
    loop.tell(dags[[3, 1]], [2.0, 7.0])
    assert loop.ledger.best.equal(dags[1]) and len(loop.pending) == 3 and not loop.noise
    loop.tell(dags[1], 5.0)
    assert loop.noise and loop.trainer.replay.store.values.tolist() == [2.0, 6.0]
