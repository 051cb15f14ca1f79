"""Dropping the edges of a DAG that do not earn their place."""

from collections.abc import Callable, Sequence

import numpy as np

from botorch_causal.scores import Families, Family, LinearBIC, Score
from botorch_causal.scores.families import of_graphs

Lookup = Callable[[Sequence[Family]], np.ndarray]


def edge_gains(score: Score, adjacency: np.ndarray, lookup: Lookup | None = None) -> np.ndarray:
    """What the score would lose without each edge of a DAG.

    Args:
        score: A fitted score.
        adjacency: A `d x d` DAG.
        lookup: Gives local values in place of the score's own `lookup`.

    Returns:
        A gain for each edge, in the order of `np.nonzero(adjacency)`.
    """
    lookup, (sources, targets) = lookup or score.lookup, np.nonzero(adjacency)
    families = list(of_graphs(adjacency))
    without = Families.of(
        [
            (target, tuple(parent for parent in families[target][1] if parent != source))
            for source, target in zip(sources.tolist(), targets.tolist(), strict=True)
        ]
    )
    values, reduced = lookup(families), lookup(without)
    price = score.penalty.of(families)[targets] - score.penalty.of(without)
    if score.additive:
        return values[targets] - reduced - price
    nodes = np.arange(len(values))
    pooled = [
        score.pool(np.where(nodes == t, v, values)) for t, v in zip(targets, reduced, strict=True)
    ]
    return score.pool(values) - np.array(pooled) - price


def prune_by_score(
    score: Score,
    adjacency: np.ndarray,
    required: np.ndarray | None = None,
    lookup: Lookup | None = None,
) -> np.ndarray:
    """Drop the worst edge for as long as that loses nothing.

    Args:
        score: A fitted score.
        adjacency: A `d x d` DAG.
        required: `d x d` booleans, true for edges that stay.
        lookup: Gives local values in place of the score's own `lookup`.

    Returns:
        `d x d` booleans.

    Example:
        >>> score = LinearBIC().fit(np.random.default_rng(0).normal(size=(200, 3)))
        >>> int(prune_by_score(score, np.eye(3, k=1)).sum())
        0
    """
    lookup, edges = lookup or score.lookup, np.array(adjacency, dtype=bool)

    def total(dag: np.ndarray) -> float:
        return score.combine(lookup(of_graphs(dag)), dag)

    while True:
        gains, (sources, targets) = edge_gains(score, edges, lookup), np.nonzero(edges)
        if required is not None:
            gains[required[sources, targets]] = np.inf
        useless = np.argsort(gains, kind="stable")[: np.sum(gains <= 0)]
        if not len(useless):
            return edges
        worst_of_each = useless[np.unique(targets[useless], return_index=True)[1]]
        fewer = edges.copy()
        fewer[sources[worst_of_each], targets[worst_of_each]] = False
        # All nodes drop a parent at once, unless they interact so that this would lose.
        if score.additive or total(fewer) >= total(edges):
            edges = fewer
        else:
            edges[sources[useless[0]], targets[useless[0]]] = False


def prune_by_weight(
    score: Score, adjacency: np.ndarray, required: np.ndarray | None = None, threshold: float = 0.3
) -> np.ndarray:
    """Drop edges whose linear weight is under `threshold` in size, in the columns' own units.

    Args:
        score: Any fitted score; the weights come from linear regressions on its table.
        adjacency: A `d x d` DAG.
        required: `d x d` booleans, true for edges that stay.
        threshold: The least weight that stays.

    Returns:
        `d x d` booleans.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = LinearBIC().fit({"x": x, "y": 0.5 * x + noise})
        >>> [int(prune_by_weight(score, np.eye(2, k=1), threshold=t).sum()) for t in (0.3, 0.8)]
        [1, 0]
    """
    linear = score if isinstance(score, LinearBIC) else LinearBIC().fit(score.table)
    edges = np.asarray(adjacency, dtype=bool)
    strong = np.abs(linear.weights(edges)) >= threshold
    return edges & (strong if required is None else strong | required)
