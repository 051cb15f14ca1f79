"""Orders to start the search from."""

import numpy as np

from botorch_causal.data import Constraints
from botorch_causal.graphs import topological_order
from botorch_causal.search.chain import Solution

_RIDGE = 1e-12


def from_dag(adjacency: np.ndarray) -> Solution:
    edges = np.asarray(adjacency, dtype=bool)
    return Solution(topological_order(edges), edges)


def from_order(order: np.ndarray, constraints: Constraints) -> Solution:
    """The required edges alone, on the order repaired so that they point forwards."""
    rank = np.argsort(order).astype(float)
    required = constraints.required
    if required.any():
        for child in topological_order(required):
            delay = rank[required[:, child]].max(initial=-1.0) + 1 / len(order)
            rank[child] = max(rank[child], delay)
    return Solution(np.argsort(rank, kind="stable"), required)


def correlation_orders(correlation: np.ndarray) -> list[np.ndarray]:
    """Three guesses at a causal order that use no units."""
    precision = np.linalg.inv(correlation + _RIDGE * np.eye(len(correlation)))
    return [
        # Effects tend to be better explained by the other columns than causes are.
        np.argsort(precision.diagonal()),
        least_variance_first(-precision)[::-1],
        least_variance_first(correlation, first=int(np.argmax(np.abs(correlation).sum(axis=0)))),
    ]


def least_variance_first(covariance: np.ndarray, first: int | None = None) -> np.ndarray:
    """The pivots of an elimination that always takes the smallest remaining diagonal entry.

    On a covariance matrix with equal noise variances this is the causal order. On a negated
    precision matrix it peels off the best explained column each time.
    """
    d = len(covariance)
    remaining, factor = covariance.diagonal().copy(), np.zeros((d, d))
    order = np.zeros(d, dtype=np.int64)
    sign = np.sign(remaining[0])
    for k in range(d):
        order[k] = pivot = first if k == 0 and first is not None else np.argmin(remaining)
        column = covariance[pivot] - sign * factor[:k, pivot] @ factor[:k]
        if sign * column[pivot] > _RIDGE * abs(covariance[pivot, pivot]):
            factor[k] = column / np.sqrt(sign * column[pivot])
        remaining -= sign * factor[k] ** 2
        remaining[pivot] = np.inf
    return order
