"""How much better than a Gaussian a density of free shape fits a sample."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from botorch_causal.scores.flexible.terms import BLOCK_PRICE, evidence

_STEP = 0.4


def gaussian_log_likelihood(sample: np.ndarray) -> float:
    """Twice the Gaussian log-likelihood of `n` values, less that of a standard normal sample."""
    return -len(sample) * np.log(max(sample.var(), 1e-26))


def log_likelihood(sample: np.ndarray) -> float:
    """`gaussian_log_likelihood`, or that of a density of free shape where it earns its price.

    The free density is a normal one under a piecewise linear map through the sample's quantiles.
    """
    n, gaussian = len(sample), gaussian_log_likelihood(sample)
    ranks, steps = _knots(n)
    slopes = np.maximum(np.diff(np.sort(sample)[ranks]) / steps, 1e-6 * np.exp(-gaussian / n / 2))
    weights = np.diff(ranks) * (n / (n - 1))
    excess = -2 * weights @ np.log(slopes) - gaussian
    return gaussian + max(float(evidence(excess, len(steps))) - BLOCK_PRICE, 0)


@lru_cache(maxsize=16)
def _knots(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Ranks that are evenly spaced in normal scores, and the scores' steps between them."""
    scores = ndtri((np.arange(n) + 0.625) / (n + 0.25))
    step = _STEP * (1000 / n) ** 0.2
    grid = np.linspace(scores[0], scores[-1], int(np.ptp(scores) / step) + 2)
    ranks = np.rint(np.interp(grid, scores, np.arange(n))).astype(int)
    # Neighbouring values may be very close by chance, so a step spans at least three ranks.
    ranks = np.unique([0, *(3 * (ranks[(ranks >= 3) & (ranks < n - 3)] // 3)), n - 1])
    return ranks, np.diff(scores[ranks]) / scores.std()
