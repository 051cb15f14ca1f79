"""Features of one column, all free of its units."""

import numpy as np

from botorch_causal.scores.gram import standardise


def indicators(column: np.ndarray) -> np.ndarray:
    """`n x (k - 1)` indicators of the `k` levels, without the commonest."""
    levels, first, counts = np.unique(column, return_index=True, return_counts=True)
    return (column[:, None] == levels[np.lexsort((first, -counts))[1:]]).astype(np.float64)


def tame(column: np.ndarray, reach: float = 1.0) -> np.ndarray:
    """The column with its far outliers pulled in."""
    low, high = np.quantile(column, [0.05, 0.95])
    if low == high:
        return column
    return np.clip(column, low - reach * (high - low), high + reach * (high - low))


def natural_spline(column: np.ndarray, size: int) -> np.ndarray:
    """Up to `size` features that span the natural cubic splines; the first is the column itself.

    Knots stand at quantiles of the distinct values, so that ties never merge them.
    """
    x = standardise(column)
    distinct = np.unique(x)
    if min(size, len(distinct) - 1) < 2:
        return x[:, None]
    knots = np.quantile(distinct, np.linspace(0.025, 0.975, min(size + 1, len(distinct))))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    ramps = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    features = standardise(np.column_stack([x, ramps[:, :-1] - ramps[:, -1:]]))
    # These are nearly collinear, which a Gram matrix would square.
    return np.column_stack([x, np.linalg.qr(features)[0][:, 1:]])
