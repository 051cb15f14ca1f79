"""Models of a continuous column given its parents."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from botorch_causal.scores.flexible.column import Column
from botorch_causal.scores.flexible.kernel import kernel_log_likelihood
from botorch_causal.scores.flexible.shape import gaussian_log_likelihood, log_likelihood
from botorch_causal.scores.flexible.terms import (
    BEND,
    BLOCK_PRICE,
    LINE,
    PRODUCT,
    Design,
    Terms,
    evidence,
)

_WARP_KNOTS = np.array([-np.inf, -1.9, -1.2, -0.6, 0, 0.6, 1.2, 1.9, np.inf])
_WIDEST_LOG_SCALE = 6
_JOINT_SHARE = 0.1  # Of the residual variance. Weaker interactions leave a GP nothing to find.


class NumberTarget:
    """A continuous column, as `mean(parents) + spread(parents) * noise` on one of three scales.

    The scales are the values as given, their normal scores, and a learnt monotone warp.
    """

    def __init__(self, column: Column) -> None:
        # A rank stands for an interval. Without that, equal ranks would make an exact fit.
        n, shifts = column.n_rows, np.random.default_rng(0).uniform(0, 0.3, column.n_rows)
        scores = ndtri((np.arange(n) + 0.5 + shifts - shifts[::-1]) / n)[
            np.argsort(column.by_level)
        ]
        self._forms = np.stack([scores / scores.std(), column.untied])
        self._marginal = log_likelihood(column.untied)
        # Across many orders of magnitude, the bulk is a single point on the scale of the values.
        self._has_scale = np.ptp(np.quantile(column.untied, [0.25, 0.75])) > 1e-2

    def gains(self, parents: list[Column]) -> tuple[float, float, float, float]:
        """Twice the log-likelihood gained over the column alone, less the models' prices.

        Returns:
            The best of all models, of straight lines in normal scores, of those on the values,
            and of those on the normal scores.
        """
        terms, (scores, values) = Terms(parents, self._forms), self._forms
        if not len(terms.gram):  # There are too few rows for the parents' categories.
            return 0.0, 0.0, 0.0, 0.0
        straight, on_scores = _fit(terms.on_scores, scores)
        on_values = (
            _fit(terms.on_values, values, parents)[1] - self._marginal if self._has_scale else 0.0
        )
        best = max(on_scores, on_values)
        if warp := _warp(terms.on_scores, scores):
            best = max(best, _fit(terms.on_scores, warp[0])[1] + warp[1])
        return best, straight, on_values, on_scores


def _fit(design: Design, target: np.ndarray, parents: Sequence[Column] = ()) -> tuple[float, float]:
    """The priced log-likelihoods of straight lines with Gaussian noise, and of the best model.

    If the `parents` are given, and are numbers that interact strongly, a GP competes.
    """
    components = design.project(target)
    line, choice = (design.choose(target, components, upto) for upto in (LINE, PRODUCT))
    residual = target - design.expand(components * line.terms)
    straight = gaussian_log_likelihood(residual) - line.price
    if 10 * line.terms.sum() > len(target):  # So close a fit gives its residuals a shape.
        return straight, straight
    best = log_likelihood(residual) - line.price
    if choice.highest > LINE:
        curved = target - design.expand(components * choice.terms)
        if (value := log_likelihood(curved) - choice.price) > best:
            best, residual = value, curved
        else:
            choice = line
    joint = components[choice.terms & (design.terms.kinds[design.block] == PRODUCT)]
    interact = joint @ joint > _JOINT_SHARE * residual @ residual
    if interact and parents and all(parent.ordered for parent in parents):
        inputs = np.stack([parent.features[0] for parent in parents])
        best = max(best, kernel_log_likelihood(inputs, target, residual.var(), best) - BLOCK_PRICE)

    basis = np.vstack([design.basis(choice.terms), np.ones(len(target))])
    if np.mean(np.square(np.square(residual))) > 3.5 * residual.var() ** 2:
        residual = _reweighted(basis, _reweighted(basis, residual, 1.0), 1.0)
        best = max(best, log_likelihood(residual) - choice.price)
    return straight, max(best, _with_spread(design.terms.on_scores, basis, residual) - choice.price)


def _with_spread(design: Design, basis: np.ndarray, residual: np.ndarray) -> float:
    """The priced log-likelihood where the log of the spread is a smooth function of the parents."""
    pull = _pull_on_scale(residual)
    components = design.project(pull)
    choice = design.choose(pull, components, BEND, lines_pay=True)
    if not choice.terms.any():
        return -np.inf
    features = design.basis(choice.terms)
    log_scale = components[choice.terms] @ features
    for _ in range(2):
        scale = np.exp(log_scale.clip(-_WIDEST_LOG_SCALE, _WIDEST_LOG_SCALE))
        residual = _reweighted(basis, residual, scale)
        log_scale += features @ _pull_on_scale(residual / scale) @ features
    log_scale = log_scale.clip(-_WIDEST_LOG_SCALE, _WIDEST_LOG_SCALE)
    return log_likelihood(residual / np.exp(log_scale)) - 2 * log_scale.sum() - choice.price


def _pull_on_scale(residual: np.ndarray) -> np.ndarray:
    """The step in each row's log scale that its residual asks for. Far ones count as nearer."""
    size = np.abs(residual) + 1e-150
    size = np.minimum(size, 4 * size.mean())
    return size / size.mean() - 1


def _reweighted(basis: np.ndarray, residual: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """The residuals after a step of Student's t regression on `q x n` features."""
    relative = np.abs(residual / scale) + 1e-150
    weighted = basis / (scale**2 * (1 + (relative / (3 * relative.mean())) ** 2))
    return residual - np.linalg.solve(weighted @ basis.T, weighted @ residual) @ basis


def _warp(design: Design, scores: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The likeliest piecewise linear map of the scores, if it earns its price.

    Returns:
        The mapped scores, and twice their log-Jacobian less that price.
    """
    n = len(scores)
    pieces = scores.clip(_WARP_KNOTS[:-1, None], _WARP_KNOTS[1:, None])
    counts = np.bincount(_WARP_KNOTS.searchsorted(scores) - 1, minlength=len(pieces))
    pieces, counts = (pieces - pieces.mean(axis=1, keepdims=True))[counts > 0], counts[counts > 0]
    components = design.project(pieces)
    explained = components[:, design.choose(scores, components.sum(axis=0)).terms]
    left = pieces @ pieces.T - explained @ explained.T + 1e-9 * np.eye(len(pieces))
    variance = left.sum() / n
    # The log-likelihood, counts . ln(slopes) - slopes' left slopes / 2, is concave.
    slopes = np.full(len(counts), variance**-0.5)
    for _ in range(6):
        step = np.linalg.solve(left + np.diag(counts / slopes**2), counts / slopes - left @ slopes)
        slopes = np.maximum(slopes + step, slopes / 4)
    jacobian = 2 * counts @ np.log(slopes)
    gain = jacobian - n * np.log(slopes @ left @ slopes / n / variance)
    worth = float(evidence(gain, len(counts) - 1)) - BLOCK_PRICE
    return (slopes @ pieces, jacobian - gain + worth) if worth > 0 else None
