"""The maximised log-likelihoods of regressions for discrete targets.

Each takes `q x n` standardised features, the rows' `n` codes in rising order, and how many rows
each stands for.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, gammaln, logit, ndtr, ndtri

_RIDGE = 0.05  # Keeps the weights finite where the levels can be told apart without error.

Quadratic = tuple[float, np.ndarray, np.ndarray]
"""A function's value, its gradient and its negated Hessian."""


def cumulative(
    features: np.ndarray, codes: np.ndarray, repeats: np.ndarray, normal: bool = False
) -> float:
    """An ordered logit model, or an ordered probit one if `normal`."""
    counts, lengths = np.bincount(codes, repeats), np.bincount(codes)
    q, starts = len(features), np.cumsum(lengths) - lengths
    cuts = np.arange(q, q + len(counts) - 1)

    def quadratic(point: np.ndarray) -> Quadratic:
        weights, edges = point[:q], np.concatenate([[-1e3], point[q:], [1e3]])
        if (np.diff(edges) <= 0).any():
            return -np.inf, point, point
        ends = np.stack([edges[1:], edges[:-1]]).repeat(lengths, axis=1) - weights @ features
        # Each interval is mirrored into the lower tail, where its chance keeps its digits.
        side = np.where(ends.sum(axis=0) > 0, -1.0, 1.0)
        below = (ndtr if normal else expit)(side * ends)
        if normal:
            density, bend = np.exp(-np.minimum(ends**2 / 2, 600)) / np.sqrt(2 * np.pi), -ends
        else:
            density, bend = below * (1 - below), side * (1 - 2 * below)
        chance = side * (below[0] - below[1]) + 1e-100
        up, down = density / chance
        both = repeats * up * down
        upper, lower = repeats * up * (up - bend[0]), repeats * down * (down + bend[1])
        sums = np.stack([repeats * up, repeats * down, upper, lower, both])
        sums = np.add.reduceat(sums, starts, axis=1)
        slope = features @ (repeats * (down - up)) - _RIDGE * weights
        at_top, at_bottom = features * (upper - both), features * (lower - both)
        curvature = _RIDGE * np.eye(len(point))
        curvature[:q, :q] += (at_top + at_bottom) @ features.T
        cross = np.add.reduceat(at_top, starts, axis=1)[:, :-1]
        cross += np.add.reduceat(at_bottom, starts, axis=1)[:, 1:]
        curvature[:q, q:], curvature[q:, :q] = -cross, -cross.T
        curvature[cuts, cuts] += sums[2, :-1] + sums[3, 1:]
        curvature[cuts[1:], cuts[:-1]] = curvature[cuts[:-1], cuts[1:]] = -sums[4, 1:-1]
        value = repeats @ np.log(chance) - _RIDGE * weights @ weights / 2
        return value, np.append(slope, sums[0, :-1] - sums[1, 1:]), curvature

    shares = counts.cumsum()[:-1] / counts.sum()
    return _maximum(quadratic, np.append(np.zeros(q), (ndtri if normal else logit)(shares)))


def hurdle(features: np.ndarray, codes: np.ndarray, repeats: np.ndarray) -> float:
    """A logit model of leaving the lowest level, and an ordered one of the level reached."""
    left = codes > 0
    reached = cumulative(features[:, left], codes[left] - 1, repeats[left])
    return cumulative(features, left.astype(int), repeats) + reached


def poisson(features: np.ndarray, counts: np.ndarray, repeats: np.ndarray) -> float:
    """A Poisson model with a log link. It takes the counts themselves in place of codes."""
    inputs = np.vstack([np.ones(len(counts)), features])

    def quadratic(point: np.ndarray) -> Quadratic:
        log_means = np.minimum(point @ inputs, 100)
        means = repeats * np.exp(log_means)
        curvature = (inputs * means) @ inputs.T + _RIDGE * np.eye(len(point))
        value = (repeats * counts) @ log_means - means.sum()
        return value, inputs @ (repeats * counts - means), curvature

    start = np.append(np.log(np.average(counts, weights=repeats)), np.zeros(len(features)))
    return _maximum(quadratic, start) - repeats @ gammaln(counts + 1)


def multinomial(features: np.ndarray, codes: np.ndarray, repeats: np.ndarray) -> float:
    """The log-likelihood of a multinomial logit on `q x n` features."""
    counts, n = np.bincount(codes, repeats), len(codes)
    inputs = np.vstack([np.ones(n), features])
    k, q, rooted = len(counts), len(inputs), inputs * np.sqrt(repeats)
    observed = (codes == np.arange(k)[:, None]) @ (inputs * repeats).T
    ridge = np.tile(np.append(1e-6, np.full(q - 1, _RIDGE)), k)

    def quadratic(point: np.ndarray) -> Quadratic:
        logits = point.reshape(k, q) @ inputs
        top = logits.max(axis=0)
        chances = np.exp(logits - top)
        total = chances.sum(axis=0)
        chances /= total
        value = observed.ravel() @ point - repeats @ (top + np.log(total)) - ridge @ point**2 / 2
        weighted = (chances[:, None] * rooted).reshape(k * q, n)
        own = (weighted @ rooted.T).reshape(k, q, q)
        curvature = np.diag(ridge) - weighted @ weighted.T
        curvature.reshape(k, q, k, q)[np.arange(k), :, np.arange(k)] += own
        return value, (observed - own[:, 0]).ravel() - ridge * point, curvature

    start = np.zeros((k, q))
    start[:, 0] = np.log(counts)
    return _maximum(quadratic, start.ravel())


def _maximum(quadratic: Callable[[np.ndarray], Quadratic], start: np.ndarray) -> float:
    """The maximum of a concave function, by Newton's method with step halving."""
    point, (value, slope, curvature) = start, quadratic(start)
    step = np.linalg.solve(curvature, slope)
    for _ in range(40):
        if step @ slope < 0.3:
            return value + float(step @ slope) / 2
        trial = quadratic(point + step)
        if trial[0] >= value:
            point, (value, slope, curvature) = point + step, trial
            step = np.linalg.solve(curvature, slope)
        else:
            step /= 2
    return value
