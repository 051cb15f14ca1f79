"""How much better than a Gaussian a density of free shape fits a sample."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from botorch_causal.scores.flexible.terms import BLOCK_PRICE, evidence

_STEP = 0.35


def gaussian_log_likelihood(sample: np.ndarray) -> float:
    """Twice the Gaussian log-likelihood of `n` values, less that of a standard normal sample."""
    return -len(sample) * np.log(max(sample.var(), 1e-26))


def log_likelihood(sample: np.ndarray) -> float:
    """`gaussian_log_likelihood`, or that of a density of free shape where it earns its price.

    The free density is a normal one under a piecewise linear map. The map goes through the means
    of runs of the sorted values, which move less by chance than single quantiles do.
    """
    n, gaussian = len(sample), gaussian_log_likelihood(sample)
    starts, sizes, steps, weights = _runs(n)
    means = np.add.reduceat(np.sort(sample), starts) / sizes
    slopes = np.maximum(np.diff(means) / steps, 1e-6 * np.exp(-gaussian / n / 2))
    excess = -2 * weights @ np.log(slopes) - gaussian
    return gaussian + max(float(evidence(excess, len(steps))) - BLOCK_PRICE, 0)


@lru_cache(maxsize=16)
def _runs(n: int) -> tuple[np.ndarray, ...]:
    """Runs of ranks of even width in normal scores: their starts, their sizes, and between each
    two the step in mean score and the number of rows."""
    scores = ndtri((np.arange(n) + 0.625) / (n + 0.25))
    scores /= scores.std()
    n_steps = int(scores[-1] / (_STEP * (1000 / n) ** 0.2)) + 1
    lower = scores.searchsorted(np.linspace(scores[0], 0, 2 * n_steps + 2)[2:-1:2])
    # Neighbouring values may be very close by chance, so a run has at least two.
    lower = np.unique(np.append(0, lower // 2 * 2))
    starts = np.concatenate([lower, n - lower[:0:-1]]) if len(lower) > 1 else np.array([0, n // 2])
    sizes = np.diff(starts, append=n)
    centres = starts + sizes / 2
    centres[[0, -1]] = 0, n
    return starts, sizes, np.diff(np.add.reduceat(scores, starts) / sizes), np.diff(centres)
