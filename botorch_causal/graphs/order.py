"""Topological order and acyclicity."""

import numpy as np

from botorch_causal.graphs.adjacency import edge_mask


def topological_order(adjacency: np.ndarray) -> np.ndarray:
    """An order of a DAG's nodes in which every parent stands before its children.

    Args:
        adjacency: `d x d`, non-zero for the edge row -> column.

    Returns:
        The `d` node indices.

    Raises:
        ValueError: If the graph has a cycle.

    Example:
        >>> topological_order(np.eye(3, k=-1))  # 2 -> 1 -> 0
        array([2, 1, 0])
    """
    edges = edge_mask(adjacency)
    order = _peel_roots(edges)
    if len(order) < len(edges):
        raise ValueError("the graph has a cycle (an edge marked both ways is one); give a DAG")
    return np.array(order, dtype=np.int64)


def is_acyclic(adjacency: np.ndarray) -> bool:
    """Whether a `d x d` graph has no directed cycle.

    Args:
        adjacency: Non-zero for the edge row -> column. An edge both ways is a cycle.

    Example:
        >>> is_acyclic(np.eye(2, k=1)), is_acyclic(np.array([[0, 1], [1, 0]]))
        (True, False)
    """
    return len(_peel_roots(edge_mask(adjacency))) == len(adjacency)


def _peel_roots(edges: np.ndarray) -> list[int]:
    """Remove parentless nodes while there are any. Nodes on or below a cycle are never reached."""
    order: list[int] = []
    parents_left = edges.sum(axis=0)
    while (roots := np.flatnonzero(parents_left == 0)).size:
        order.extend(roots.tolist())
        parents_left -= edges[roots].sum(axis=0)
        parents_left[roots] = -1
    return order
