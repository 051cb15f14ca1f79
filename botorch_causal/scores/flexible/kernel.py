"""A Gaussian process, for targets that depend on several parents jointly."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

_BLOCK_ROWS = 1000
_LENGTHS = (1.6, 1.0)
_WITHIN_REACH = 0.08  # What the second length can gain a row.


def kernel_log_likelihood(
    inputs: np.ndarray, target: np.ndarray, noise: float, to_beat: float
) -> float:
    """Twice the log evidence of a GP, on the scale of `shape.log_likelihood`, or -inf if it loses.

    Blocks of rows are independent of each other, which keeps the time linear in the rows.

    Args:
        inputs: `k x n`, standardised.
        target: `n` standardised values.
        noise: The residual variance of another model, which sets the ratio of noise to signal.
        to_beat: That model's value. The first block alone is fitted unless it is on course to win.
    """
    n = len(target)
    first, *others = np.array_split(np.random.default_rng(0).permutation(n), -(-n // _BLOCK_ROWS))
    ratio = max(0.6 * noise, 1e-3)
    total, length = _evidence(inputs[:, first], target[first], _LENGTHS[0], ratio), _LENGTHS[0]
    if total / len(first) > to_beat / n - _WITHIN_REACH:
        other = _evidence(inputs[:, first], target[first], _LENGTHS[1], ratio), _LENGTHS[1]
        total, length = max((total, length), other)
    if total / len(first) < to_beat / n:
        return -np.inf
    return total + sum(_evidence(inputs[:, rows], target[rows], length, ratio) for rows in others)


def _evidence(inputs: np.ndarray, target: np.ndarray, length: float, ratio: float) -> float:
    """Under an RBF kernel whose variance is profiled out."""
    n, scaled = len(target), (inputs / length).astype(np.float32)
    halves, ones = -np.square(scaled).sum(axis=0) / 2, np.ones(n, np.float32)
    kernel = np.vstack([scaled, halves, ones]).T @ np.vstack([scaled, ones, halves])
    # Smaller values change nothing, and their products would be slow denormal numbers.
    np.exp(np.maximum(kernel, -12, out=kernel), out=kernel)
    kernel.flat[:: n + 1] = 1 + ratio
    root, failed = lapack.spotrf(kernel.T, lower=1, clean=0, overwrite_a=1)
    if failed:
        return -np.inf
    white = solve_triangular(root, target.astype(np.float32), lower=True, check_finite=False)
    return float(-n * np.log(np.mean(white**2, dtype=float)) - 2 * np.log(root.diagonal()).sum())
