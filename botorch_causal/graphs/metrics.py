"""How far an estimated graph is from a known one."""

from typing import NamedTuple

import numpy as np

from botorch_causal.graphs.adjacency import GraphLike, align


class PrecisionRecall(NamedTuple):
    """Shares of edges that two graphs agree on. A share of no edges is NaN.

    Attributes:
        precision: Of the estimated edges, those in the truth with the same direction.
        recall: Of the true edges, those in the estimate with the same direction.
        skeleton_precision: Of the estimated edges, those in the truth either way.
        skeleton_recall: Of the true edges, those in the estimate either way.

    Example:
        >>> precision_recall(np.eye(2, k=1), np.eye(2, k=-1))
        PrecisionRecall(precision=0.0, recall=0.0, skeleton_precision=1.0, skeleton_recall=1.0)
    """

    precision: float
    recall: float
    skeleton_precision: float
    skeleton_recall: float


def shd(a: GraphLike, b: GraphLike) -> int:
    """The structural Hamming distance: missing, extra and reversed edges, each counted once.

    In CPDAGs an open edge against a directed one also counts once. Named graphs are matched
    by name.

    Args:
        a: An array, an adjacency DataFrame or a `networkx.DiGraph`.
        b: Another graph on the same nodes.

    Returns:
        The number of pairs of nodes on which the graphs differ.

    Example:
        >>> import networkx as nx
        >>> shd(nx.DiGraph([("a", "b"), ("b", "c")]), nx.DiGraph([("b", "a"), ("b", "c")]))
        1
    """
    first, second = _pair_states(a, b)
    return int((first != second).sum())


def precision_recall(estimate: GraphLike, truth: GraphLike) -> PrecisionRecall:
    """Precision and recall of the edges, with and without their directions.

    In CPDAGs an open edge is one edge, and has the same direction only as another open edge.
    Named graphs are matched by name.

    Args:
        estimate: An array, an adjacency DataFrame or a `networkx.DiGraph`.
        truth: The known graph on the same nodes.

    Returns:
        The four shares, by name.

    Example:
        >>> chain, complete = np.eye(3, k=1), np.tri(3, k=-1).T
        >>> found = precision_recall(chain, complete)
        >>> found.precision, round(found.recall, 2)
        (1.0, 0.67)
    """
    found, true = _pair_states(estimate, truth)
    shared = (found > 0) & (true > 0)
    same = shared & (found == true)
    return PrecisionRecall(
        _share(same, found), _share(same, true), _share(shared, found), _share(shared, true)
    )


def _pair_states(a: GraphLike, b: GraphLike) -> list[np.ndarray]:
    """For each graph and pair of nodes: 0 no edge, 1 forward, 2 backward, 3 open."""
    first, second, names = align(a, b)
    pairs = np.triu_indices(len(names))
    return [edges[pairs] + 2 * edges.T[pairs] for edges in (first, second)]


def _share(hits: np.ndarray, states: np.ndarray) -> float:
    return float(hits[states > 0].mean()) if states.any() else np.nan
