import gadjid
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score

from botorch_causal.datasets import random_dag
from botorch_causal.graphs import adjacency_frame, cpdag, precision_recall, shd


def for_gadjid(graph):
    return graph.astype(np.int8) + (graph & graph.T)  # it writes an open edge as 2


@pytest.mark.parametrize("convert", [np.asarray, cpdag])
def test_shd_agrees_with_gadjid(convert):
    for seed in range(40):
        a, b = (convert(random_dag(8, 1.5, random_state=[seed, side])) for side in range(2))
        assert shd(a, b) == shd(b, a) == gadjid.shd(for_gadjid(a), for_gadjid(b))[1]


def test_precision_and_recall_agree_with_scikit_learn():
    for seed in range(5):
        found, true = (random_dag(10, e, random_state=[seed, e]) for e in (2, 3))
        expected = [
            metric(t.ravel(), f.ravel())
            for t, f in [(true, found), (true | true.T, found | found.T)]
            for metric in (precision_score, recall_score)
        ]
        assert precision_recall(found, true) == pytest.approx(expected)


def test_an_open_edge_is_one_edge_with_its_own_direction():
    found = nx.DiGraph(["ab", "ba", "bc", "cb", "cd", "ad"])
    true = nx.DiGraph(["ab", "ba", "bc", "cd"])
    assert precision_recall(found, true) == pytest.approx((2 / 4, 2 / 3, 3 / 4, 1))
    assert shd(found, true) == 2


def test_precision_of_no_edges_is_undefined():
    result = precision_recall(np.zeros((2, 2)), np.eye(2, k=1))
    assert np.isnan(result.precision)
    assert result.recall == 0


def test_named_graphs_are_matched_by_name():
    names = ["HLA-A", 3, ("x", 1), "é", 0]
    dag = random_dag(5, 1.5, random_state=0)
    frame = adjacency_frame(dag, names)
    network = nx.DiGraph()
    network.add_nodes_from(reversed(names))
    network.add_edges_from(((names[i], names[j]) for i, j in np.argwhere(dag)), weight=0)
    assert shd(frame, network) == shd(frame, frame.iloc[::-1, [2, 0, 1, 4, 3]]) == 0
    assert shd(dag, frame) == shd(cpdag(dag), cpdag(frame.iloc[::-1])) == 0
    assert shd(frame.T, network) == dag.sum()


def test_numbered_nodes_match_an_array_only_when_they_are_in_order():
    assert shd(nx.DiGraph([(0, 1), (1, 2)]), np.eye(3, k=1)) == 0
    with pytest.raises(ValueError, match="by number or by position"):
        shd(nx.DiGraph([(1, 2), (0, 1)]), np.eye(3, k=1))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (nx.DiGraph(["ac"]), r"\['b', 'c'\]"),
        (np.zeros((3, 3)), "2 nodes"),
        (np.zeros((2, 3)), "square"),
        (np.full((2, 2), np.nan), "missing"),
        (pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}), "from_pandas_edgelist"),
    ],
)
def test_graphs_that_do_not_match_are_refused(other, message):
    with pytest.raises(ValueError, match=message):
        shd(nx.DiGraph(["ab"]), other)
