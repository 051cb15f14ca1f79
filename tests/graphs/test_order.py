import networkx as nx
import numpy as np
import pytest

from botorch_causal.graphs import is_acyclic, topological_order


def test_order_and_acyclicity_agree_with_networkx():
    rng = np.random.default_rng(0)
    verdicts = set()
    for _ in range(200):
        graph = rng.random((7, 7)) < 0.13
        acyclic = nx.is_directed_acyclic_graph(nx.DiGraph(graph))
        verdicts.add(acyclic)
        assert is_acyclic(graph) == acyclic
        if acyclic:
            order = topological_order(graph)
            assert sorted(order) == list(range(7))
            assert not np.tril(graph[np.ix_(order, order)]).any()
        else:
            with pytest.raises(ValueError, match="cycle"):
                topological_order(graph)
    assert verdicts == {True, False}


def test_weights_count_as_edges():
    assert topological_order(np.array([[0, 0], [-0.2, 0]])).tolist() == [1, 0]
