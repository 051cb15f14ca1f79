"""Dropping the edges of a DAG that do not earn their place."""

from collections.abc import Callable, Sequence

import numpy as np

from botorch_causal.scores import Family, LinearBIC, Score
from botorch_causal.scores.families import from_masks, of_graphs

Lookup = Callable[[Sequence[Family]], np.ndarray]


def edge_gains(score: Score, adjacency: np.ndarray, lookup: Lookup | None = None) -> np.ndarray:
    """`d x d`: what the score would lose without each edge, and 0 where there is none.

    Args:
        score: A fitted score.
        adjacency: A `d x d` DAG.
        lookup: Gives local values in place of the score's own `lookup`.
    """
    lookup = lookup or score.lookup
    sources, targets = np.nonzero(adjacency)
    edges = np.arange(len(sources))
    without = adjacency.T[targets].astype(float)
    without[edges, sources] = 0
    values = lookup(of_graphs(adjacency))
    replaced = np.tile(values, (len(edges), 1))
    replaced[edges, targets] = lookup(from_masks(targets, without))
    price = score.penalty(adjacency.astype(float))[targets] - score.penalty(without.T, targets)
    gains = np.zeros(adjacency.shape)
    gains[sources, targets] = score.pool(values) - score.pool(replaced) - price
    return gains


def prune_by_score(
    score: Score, adjacency: np.ndarray, required: np.ndarray | None = None
) -> np.ndarray:
    """Drop the worst edge for as long as that loses nothing. `required` edges stay."""
    edges = np.array(adjacency, dtype=bool)
    while True:
        gains = np.where(edges, edge_gains(score, edges), np.inf)
        if required is not None:
            gains[required] = np.inf
        worst = gains.min(axis=0)
        if worst.min() > 0:
            return edges
        children = np.flatnonzero(worst <= 0)
        fewer = edges.copy()
        fewer[gains[:, children].argmin(axis=0), children] = False
        # All nodes drop a parent at once, unless they interact so that this would lose.
        if score.additive or score(fewer) >= score(edges):
            edges = fewer
        else:
            edges.flat[gains.argmin()] = False


def prune_by_weight(
    score: Score, adjacency: np.ndarray, required: np.ndarray | None = None, threshold: float = 0.3
) -> np.ndarray:
    """Drop edges whose linear weight is under `threshold` in size, in the columns' own units."""
    linear = score if isinstance(score, LinearBIC) else LinearBIC().fit(score.table)
    edges = np.asarray(adjacency, dtype=bool)
    strong = np.abs(linear.weights(edges)) >= threshold
    return edges & (strong if required is None else strong | required)
