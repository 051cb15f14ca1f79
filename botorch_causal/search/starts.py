"""Orders to start the search from."""

import numpy as np
from scipy import linalg

from botorch_causal.data import Constraints
from botorch_causal.graphs import topological_order
from botorch_causal.search.chain import Solution

_RIDGE = 1e-10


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


def least_explained_first(correlation: np.ndarray) -> np.ndarray:
    """A guess at a causal order: the other columns tend to explain effects better than causes."""
    ridged = correlation.copy()
    ridged.flat[:: len(ridged) + 1] += _RIDGE
    # The transpose is in the memory order that LAPACK can overwrite.
    root = linalg.cholesky(ridged.T, overwrite_a=True, check_finite=False)
    inverse, _ = linalg.lapack.dtrtri(root, overwrite_c=True)
    return np.argsort(np.einsum("ij,ij->i", inverse, inverse), kind="stable")
