import itertools

import networkx as nx
import numpy as np
import pytest
from matplotlib.transforms import Bbox

from botorch_causal.datasets import random_dag
from botorch_causal.plotting.layers import assign_rows
from botorch_causal.plotting.layout import lay_out


def edges_of(adjacency):
    return list(map(tuple, np.argwhere(adjacency).tolist()))


@pytest.mark.parametrize("seed", range(6))
def test_boxes_stay_apart_and_edges_run_down_between_them(seed):
    sizes = np.random.default_rng(seed).uniform([20, 20], [120, 50], (20, 2))
    edges = edges_of(random_dag(20, 0.5 + seed / 2, random_state=seed))
    layout = lay_out(sizes, edges)
    boxes = [Bbox(layout.boxes[node]) for node in range(20)]
    assert (np.array([box.size for box in boxes]) >= sizes - 1e-6).all()
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    for source, target in edges:
        route = layout.routes[source, target]
        assert boxes[source].padded(1e-6).contains(*route[0])
        assert boxes[target].padded(1e-6).contains(*route[-1])
        assert (np.diff(route[:, 1]) > 0).all()
        # Each stretch is drawn inside the rectangle that its two ends span.
        for ends in itertools.pairwise(route):
            assert Bbox(ends).count_overlaps([box.padded(-0.1) for box in boxes]) == 0


def test_rows_give_the_least_total_edge_length():
    every = np.array(list(itertools.product(range(5), repeat=5)))
    for seed in range(10):
        dag = nx.DiGraph(random_dag(5, 2, "scale-free", seed))
        sources, targets = np.transpose(dag.edges)
        lengths = every[:, targets] - every[:, sources]
        rows = assign_rows(dag)
        total = sum(rows[target] - rows[source] for source, target in dag.edges)
        assert total == lengths[(lengths > 0).all(axis=1)].sum(axis=1).min()


def test_a_shuffled_tree_is_drawn_without_crossings():
    names = np.random.default_rng(0).permutation(40).tolist()
    edges = [(names[a], names[b]) for a, b in nx.balanced_tree(3, 3, nx.DiGraph).edges]
    routes = lay_out(np.full((40, 2), 30.0), edges).routes.values()
    for a, b in itertools.combinations(routes, 2):
        assert a[0, 1] != b[0, 1] or (a[0, 0] < b[0, 0]) == (a[1, 0] < b[1, 0])


def test_the_edge_that_closes_a_cycle_points_up():
    layout = lay_out(np.full((3, 2), 30.0), [(0, 1), (1, 2), (2, 0)])
    assert [route[-1, 1] > route[0, 1] for route in layout.routes.values()] == [True, True, False]


def test_isolated_nodes_fill_lines():
    width, height = lay_out(np.full((100, 2), 30.0), []).size
    assert 0.5 < width / height < 2
