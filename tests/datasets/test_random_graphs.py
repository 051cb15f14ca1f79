import numpy as np
import pytest

from botorch_causal.datasets import random_dag
from botorch_causal.graphs import is_acyclic


@pytest.mark.parametrize(("kind", "n_edges"), [("erdos-renyi", 8 * 30), ("scale-free", 8 * 22)])
def test_graphs_are_acyclic_with_the_stated_edges_in_no_particular_order(kind, n_edges):
    graphs = np.array([random_dag(30, 8, kind, seed) for seed in range(100)])
    assert all(map(is_acyclic, graphs))
    assert graphs.sum() / 100 == pytest.approx(n_edges, rel=0.015)
    assert np.triu(graphs).sum() / graphs.sum() == pytest.approx(0.5, abs=0.03)
    np.testing.assert_array_equal(graphs[7], random_dag(30, 8, kind, 7))


def test_scale_free_graphs_have_hubs():
    even, hubs = (random_dag(500, 2, kind, 0) for kind in ("erdos-renyi", "scale-free"))
    assert (hubs | hubs.T).sum(axis=0).max() > 2 * (even | even.T).sum(axis=0).max()


def test_the_extremes_are_empty_and_complete():
    assert [random_dag(*size).sum() for size in [(1, 0), (5, 0), (5, 2)]] == [0, 0, 10]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 0), "n_nodes"),
        ((5, 3), "from 0 to 2"),
        ((5, 1.5, "scale-free"), "whole number"),
        ((5, 1, "ring"), "kind"),
    ],
)
def test_impossible_graphs_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        random_dag(*arguments)
