"""Models of a discrete column given its parents."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit, logit, xlogy

from botorch_causal.scores.flexible.column import Column
from botorch_causal.scores.flexible.terms import LINE, PRODUCT, Choice, Design, Terms

_MOST_WEIGHTS = 300
_FEW_LEVELS = 10
_RIDGE = 0.05  # Keeps the weights finite where the levels can be told apart without error.
CELL_PRICE = 0.7

Quadratic = tuple[float, np.ndarray, np.ndarray]
"""A function's value, its gradient and its negated Hessian."""


class LevelTarget:
    """A column of categories, or of numbers with heavy ties such as counts, floors and ratings.

    Its models are an ordered logit, a multinomial logit and a full probability table.
    """

    def __init__(self, column: Column) -> None:
        self._column, self._codes = column, column.bins
        self._marginal = _log_likelihood(np.bincount(column.bins))
        self._models: list[tuple[np.ndarray, Callable]] = []
        if column.ordered:
            self._models.append((column.normal_scores[None], _ordered_logit))
        if not column.wide and (not column.ordered or 2 < column.n_levels <= _FEW_LEVELS):
            self._models.append((Column(self._codes, ordered=False).features, _multinomial))

    def gains(self, parents: list[Column]) -> tuple[float, float, float, float]:
        """As `NumberTarget.gains`. Levels have no scale, so the last two are the first."""
        straight = best = 0.0
        cells = np.arange(len(self._codes))
        if all(parent.discrete for parent in parents):
            best = max(best, self._table_gain(_cells([parent.bins for parent in parents])))
            if not any(parent.wide for parent in parents):  # Equal rows are fitted as one.
                cells = _cells([self._column.codes, *(parent.codes for parent in parents)])
        if not self._models:
            return best, straight, best, best
        rows = np.empty(cells.max() + 1, dtype=np.int64)
        rows[cells] = np.arange(len(cells))
        by_level = np.argsort(self._codes[rows], kind="stable")
        rows, repeats = rows[by_level], np.bincount(cells)[by_level].astype(float)
        terms = Terms(parents, self._models[0][0], rows, repeats)

        def gain(design: Design, fit: Callable, n_targets: int, choice: Choice) -> float:
            if not 0 < n_targets * choice.terms.sum() <= _MOST_WEIGHTS:
                return 0.0
            features = design.basis(choice.terms) * np.sqrt(len(cells) / repeats)
            return 2 * fit(features, self._codes[rows], repeats) - self._marginal - choice.price

        for targets, fit in self._models if len(terms.gram) else ():
            design, scaled = terms.on_scores, targets[:, rows] * terms.root_repeats
            components = design.project(scaled)
            lines, choice = (design.choose(scaled, components, upto) for upto in (LINE, PRODUCT))
            straight = max(straight, gain(design, fit, len(targets), lines))
            if choice.highest > LINE:
                best = max(best, gain(design, fit, len(targets), choice))
        best = max(best, straight)
        return best, straight, best, best

    def _table_gain(self, cells: np.ndarray) -> float:
        margins, joint = np.bincount(cells), np.bincount(_cells([cells, self._codes]))
        gain = _log_likelihood(joint) - _log_likelihood(margins) - self._marginal
        n_weights = self._codes.max() * (len(margins) - 1)
        return gain - n_weights * CELL_PRICE * np.log(len(cells))


def _cells(columns: list[np.ndarray]) -> np.ndarray:
    """A code for each row's combination of codes."""
    cells = np.zeros(len(columns[0]), dtype=np.int64)
    for codes in columns:
        cells = pd.factorize(cells * (codes.max() + 1) + codes)[0]
    return cells


def _log_likelihood(counts: np.ndarray) -> float:
    return 2 * float(xlogy(counts, counts / counts.sum()).sum())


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


def _ordered_logit(features: np.ndarray, codes: np.ndarray, repeats: np.ndarray) -> float:
    """The log-likelihood of a proportional odds model on `q x n` features, sorted by their code."""
    counts, lengths = np.bincount(codes, repeats), np.bincount(codes)
    q, starts = len(features), np.cumsum(lengths) - lengths
    cuts = np.arange(q, q + len(counts) - 1)

    def quadratic(point: np.ndarray) -> Quadratic:
        weights, edges = point[:q], np.concatenate([[-np.inf], point[q:], [np.inf]])
        if (np.diff(edges) <= 0).any():
            return -np.inf, point, point
        shift = weights @ features
        high = expit(edges[1:].repeat(lengths) - shift)
        low = expit(edges[:-1].repeat(lengths) - shift)
        # The chance of a level is high (1 - low) (1 - exp(-width)), whose log splits in three.
        odds = 1 / np.expm1(np.minimum(np.diff(edges), 500))
        value = repeats @ np.log(high * (1 - low) + 1e-300) - counts @ np.log1p(odds)
        up, down = repeats * (1 - high), repeats * low
        above, below = up * high, down * (1 - low)
        sums = np.add.reduceat(np.stack([up, down, above, below]), starts, axis=1)
        pull, bend = counts * odds, counts * odds * (1 + odds)
        slope = np.concatenate(
            [
                features @ (down - up) - _RIDGE * weights,
                (sums[0] + pull)[:-1] - (sums[1] + pull)[1:],
            ]
        )
        upper, lower = features * above, features * below
        curvature = _RIDGE * np.eye(len(point))
        curvature[:q, :q] += (upper + lower) @ features.T
        cross = np.add.reduceat(upper, starts, axis=1)[:, :-1]
        cross += np.add.reduceat(lower, starts, axis=1)[:, 1:]
        curvature[:q, q:], curvature[q:, :q] = -cross, -cross.T
        curvature[cuts, cuts] += (sums[2] + bend)[:-1] + (sums[3] + bend)[1:]
        curvature[cuts[1:], cuts[:-1]] = curvature[cuts[:-1], cuts[1:]] = -bend[1:-1]
        return value - _RIDGE * weights @ weights / 2, slope, curvature

    return _maximum(quadratic, np.append(np.zeros(q), logit(counts.cumsum()[:-1] / counts.sum())))


def _multinomial(features: np.ndarray, codes: np.ndarray, repeats: np.ndarray) -> float:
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
