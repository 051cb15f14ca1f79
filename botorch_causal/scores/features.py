"""Features of a column that do not depend on its units or on the names of its levels."""

import numpy as np

from botorch_causal.scores.gram import standardise

_ROWS_PER_FEATURE = 15


def indicators(column: np.ndarray) -> np.ndarray:
    """`n x (k - 1)` booleans that mark the `k` levels, all but the commonest."""
    levels, first, counts = np.unique(column, return_index=True, return_counts=True)
    return column[:, None] == levels[np.lexsort((first, -counts))[1:]]


def clip_outliers(column: np.ndarray, reach: float) -> np.ndarray:
    """Clip `reach` times the width of the central 90% of the distinct values beyond that range."""
    low, high = np.quantile(np.unique(column), [0.05, 0.95])
    return np.clip(column, low - reach * (high - low), high + reach * (high - low))


def natural_spline(column: np.ndarray, size: int) -> np.ndarray:
    """The standardised column, then curves orthogonal to it: at most `size` features in all.

    They span the natural cubic splines whose knots are evenly spaced quantiles, from 2.5% to
    97.5%, of the distinct values, so that ties never merge two knots.
    """
    x = standardise(column[:, None])
    distinct, counts = np.unique(x, return_counts=True)
    # In a column that is nearly all one value, each curve would rest on a row or two.
    n_knots = min(size + 1, len(distinct), (len(x) - counts.max()) // _ROWS_PER_FEATURE + 1)
    if n_knots < 3:
        return x
    knots = np.quantile(distinct, np.linspace(0.025, 0.975, n_knots))
    excess = np.maximum(x - knots, 0)
    cubes = excess * excess * excess
    ramps = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    # These are nearly collinear, and a Gram matrix would square their condition number.
    features = standardise(np.hstack([x, ramps[:, :-1] - ramps[:, -1:]]))
    return np.hstack([x, np.linalg.qr(features)[0][:, 1:] * np.sqrt(len(x))])
