"""Finding what a sum of curves cannot see: changing spread, and parents that act jointly."""

import numpy as np

from botorch_causal.deadline import check_deadline
from botorch_causal.scores.flexible.terms import BLOCK_PRICE, evidence

PAIRS_A_NODE = 10
_MOST_PRODUCTS = 2e12  # Multiplications, which take some twenty seconds.
_LEAST_ROWS = 300


def pursue(
    residuals: np.ndarray, features: np.ndarray, offsets: np.ndarray, n_steps: int
) -> np.ndarray:
    """Matching pursuit, in place: each node's residual loses its best column, time after time.

    Args:
        residuals: `d x n`.
        features: `D x n`, column after column, and orthonormal within each.
        offsets: Where each of the `d` columns' features begin.
        n_steps: The most columns that a node takes.

    Returns:
        `d x d`: the evidence that each node (row) found in each column that it took.
    """
    (d, n), ends = residuals.shape, np.append(offsets[1:], len(features))
    gains, live = np.zeros((d, d), dtype=np.float32), np.arange(d)
    for _ in range(n_steps):
        found = []
        for nodes in np.array_split(live, len(live) // 256 + 1):
            check_deadline()
            weights = residuals[nodes] @ features.T / n
            squares = n * np.add.reduceat(weights**2, offsets, axis=1)
            worth = evidence(
                squares / (residuals[nodes].var(axis=1)[:, None] + 1e-9), ends - offsets
            )
            worth[np.arange(len(nodes)), nodes] = 0
            for node, row, values in zip(nodes, weights, worth, strict=True):
                if values[best := values.argmax()] > BLOCK_PRICE + 2 * np.log(d):
                    taken = slice(offsets[best], ends[best])
                    residuals[node] -= row[taken] @ features[taken]
                    gains[node, best] += values[best]
                    found.append(node)
        live = np.array(found, dtype=int)
    return gains


def joint_pairs(residuals: np.ndarray, factors: np.ndarray) -> list[tuple[int, int, int]]:
    """The pairs of columns whose products explain a node's residual beyond chance.

    Every triple of columns is tried, so a wide table is screened on fewer rows and factors.

    Args:
        residuals: `d x n`, standardised, the rows in random order.
        factors: `d x 2 x n`: two features of each column, or one and zeros.

    Returns:
        `(node, first, second)` triples, the strongest first.
    """
    d = len(residuals)
    width = 2 if d <= 200 else 1
    n = min(residuals.shape[1], int(_MOST_PRODUCTS / width**2 / d**3))
    if n < min(_LEAST_ROWS, residuals.shape[1]):
        return []
    factors = factors[:, :width, :n].reshape(d * width, n)
    variances = np.square(factors) @ np.square(factors).T + 1e-3
    found = []
    for node in range(d):
        check_deadline()
        squares = np.square((factors * residuals[node, :n]) @ factors.T) / variances
        squares = squares.reshape(d, width, d, width)
        strength = np.maximum(squares[:, 0, :, 0], squares.sum((1, 3)) - 2 * (width**2 - 1))
        strength[node] = strength[:, node] = 0
        first, second = np.nonzero(np.triu(strength > 4 * np.log(d) + 2, 1))
        ranked = sorted(zip(-strength[first, second], first.tolist(), second.tolist(), strict=True))
        found += [(weakness, node, *pair) for weakness, *pair in ranked[:PAIRS_A_NODE]]
    return [(node, first, second) for _, node, first, second in sorted(found)]
