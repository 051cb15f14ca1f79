"""A test for dependence that no linear model explains, whatever its noise.

With non-Gaussian noise a linear model bends too: a cause regressed on its effect is curved, and so
are two effects of one cause. But in a causal order every linear residual is independent of the
columns before it. So the test looks for that order, from the last column back, and counts only the
curves that remain in it.
"""

from itertools import accumulate

import numpy as np
from scipy.linalg import orth
from scipy.stats import chi2, mode, rankdata

from botorch_causal.data import Table
from botorch_causal.scores.features import clip_outliers, indicators
from botorch_causal.scores.gram import standardise

_MAX_ROWS = 2000
_MAX_ORDERED = 50  # Wider tables are ordered only round their most suspect pairs.
_NEIGHBOURS = 24
_SUSPECTS = 6
_CURVES = 6
_FALSE_ALARMS = 1e-3
_PILE_SHARE = 0.25
_LEAST_SHARE = 0.03  # A curve that explains less is not worth a slower, weaker score.


def find_curve(table: Table) -> tuple[int, int] | None:
    """Two continuous columns with clearly non-linear dependence, or None if there are none."""
    values = table.values[_sample_rows(table)]
    n = len(values)
    commonest, counts = mode(values, axis=0)
    # A pile of rows at one value, such as zero, bends every line through that column. The
    # non-linear scores assume additive noise, which it lacks, and would misdirect its edges.
    piled = (table.levels == 0) & (counts > _PILE_SHARE * n)
    columns = np.flatnonzero((table.levels == 0) & ~piled)
    if len(columns) < 2 or n < 30:
        return None
    x = standardise(values[:, columns])
    pair = _strongest_curve(x, np.empty((n, 0)))
    if pair is not None and len(columns) < table.n_columns:
        # Groups with different means bend a pooled regression, so it must bend within them too.
        marks = [indicators(column) for column in values[:, table.levels > 0].T]
        marks += [values[:, piled], (values == commonest)[:, piled]]
        groups = standardise(np.hstack(marks, dtype=np.float64))
        relevance = np.abs(x.T @ groups).max(axis=0)
        pair = _strongest_curve(x, orth(groups[:, np.argsort(-relevance)[: n // 10]]))
    return None if pair is None else (int(columns[pair[0]]), int(columns[pair[1]]))


def _sample_rows(table: Table) -> np.ndarray:
    """Rows from the commonest experimental condition, as a mixture of conditions is not linear."""
    rows = np.arange(table.n_rows)
    if table.intervened is not None:
        packed = np.ascontiguousarray(np.packbits(table.intervened, axis=1))
        conditions = packed.view(f"V{packed.shape[1]}").ravel()
        _, condition, counts = np.unique(conditions, return_inverse=True, return_counts=True)
        rows = rows[condition == condition[np.argmax(counts[condition])]]
    return np.random.default_rng(0).permutation(rows)[:_MAX_ROWS]


def _curves(x: np.ndarray, given: np.ndarray) -> np.ndarray:
    """`_CURVES x n x d` orthonormal functions of each column, uncorrelated with `given`.

    They are a clipped line and polynomials of the ranks, so that no outlier has much leverage.
    """
    ranks = (2 * rankdata(x, axis=0) - 1) / len(x) - 1
    lines = np.apply_along_axis(clip_outliers, 0, x, reach=0.25)
    basis: list[np.ndarray] = []
    for term in (lines, *accumulate([ranks] * (_CURVES - 1), np.multiply)):
        term = term - term.mean(axis=0) - given @ (given.T @ term)
        for earlier in basis:
            term -= earlier * (np.einsum("nd,nd->d", earlier, term) / len(x))
        basis.append(term / np.maximum(term.std(axis=0), 1e-6))
    return np.array(basis, dtype=np.float32)


def _overlaps(targets: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """`[k, j, i]` is the correlation of target `i` with curve `k` of column `j`."""
    return curves.transpose(0, 2, 1) @ standardise(targets).astype(np.float32) / len(targets)


def _product_shares(residual: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """For each of `n x k` lines, the most of `residual` that its product with another explains."""
    overlaps = (lines.T * standardise(residual).astype(np.float32)) @ lines
    squares = np.square(lines)
    return (overlaps**2 / np.maximum(squares.T @ squares, 1e-6)).max(axis=0) / len(lines)


def _strongest_curve(x: np.ndarray, given: np.ndarray) -> tuple[int, int] | None:
    """The pair that bends most in a causal order, if enough. `given` has orthonormal columns."""
    n, d = x.shape
    curves = _curves(x, given)
    x = standardise(x - given @ (given.T @ x))
    least = _LEAST_SHARE + chi2.isf(_FALSE_ALARMS / d**2, _CURVES) / (n - given.shape[1])
    if d <= min(_MAX_ORDERED, n // 10):
        bends = _bends_in_order(x, curves)
        cause, effect = np.unravel_index(np.argmax(bends), bends.shape)
        return (int(cause), int(effect)) if bends[cause, effect] > least else None
    correlation = x.T @ x / n
    for pair in _suspects(x, curves, correlation, least):
        near = _neighbourhood(pair, correlation, min(_NEIGHBOURS, n // 10))
        if _bends_in_order(x[:, near], curves[:, :, near])[:2, :2].max() > least:
            return pair
    return None


def _bends_in_order(x: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """`[j, i]` is the share of `i`'s linear residual that is a curve in `j`, and should not be."""
    n, d = x.shape
    bends, left = np.zeros((d, d)), np.arange(d)
    root = np.asarray(np.linalg.qr(x, mode="r"))
    while len(left) > 1:
        inverse = np.linalg.pinv(root[:, left], rtol=1e-12)
        precision = inverse @ inverse.T
        residuals = x[:, left] @ precision
        overlaps = _overlaps(np.hstack([residuals, np.abs(residuals)]), curves[:, :, left])
        shares = np.square(overlaps).sum(axis=0) * np.tile(1 - np.eye(len(left)), 2)
        mean, spread = np.hsplit(shares, 2)
        last = np.argmin((mean + spread).max(axis=0))
        others = np.delete(left, last)
        products = _product_shares(residuals[:, last], curves[0][:, others])
        bends[others, left[last]] = np.maximum(np.delete(mean[:, last], last), products)

        # Given y = x^2 + noise the mean of x is flat, so x can come last. If it truly is, then
        # shuffling its noise among the rows leaves the others' curves in it as they are.
        noise = residuals[:, [last]] / precision[last, last]
        change = np.roll(noise, 1) - noise
        shuffled = _curves(x[:, left[[last]]] + change, np.empty((n, 0)))
        expected = np.square(_overlaps(residuals + change * precision[last], shuffled)).sum(axis=0)
        excess = mean[last] - 2 * expected[0]
        # A straight line with uneven spread fails that check too, and is no curve.
        bends[left[last], left] = excess * (2 * mean[last] > spread[:, last])
        left = others
    return bends


def _suspects(
    x: np.ndarray, curves: np.ndarray, correlation: np.ndarray, least: float
) -> list[tuple[int, int]]:
    """The pairs that, taken alone, bend most and are not linear either way round."""
    overlaps = _overlaps(x, curves)
    overlaps -= overlaps.diagonal(axis1=1, axis2=2)[:, :, None] * correlation
    bends = np.square(overlaps).sum(axis=0) / np.maximum(1 - correlation**2, 1e-6)
    np.fill_diagonal(bends, 0)
    top = np.argsort(-bends, axis=None)[: 20 * _SUSPECTS]
    found = {}
    for j, i in zip(*np.unravel_index(top[bends.flat[top] > least], bends.shape), strict=True):
        pair = sorted([int(j), int(i)])
        found[pair[0], pair[1]] = _bends_in_order(x[:, pair], curves[:, :, pair]).max()
    return sorted((p for p in found if found[p] > least), key=lambda p: -found[p])[:_SUSPECTS]


def _neighbourhood(pair: tuple[int, int], correlation: np.ndarray, size: int) -> list[int]:
    """The pair, then the columns that forward selection picks to predict each in turn."""
    near = list(pair)
    while len(near) < min(size, len(correlation)):
        weights = np.linalg.lstsq(correlation[np.ix_(near, near)], correlation[near])[0]
        unexplained = 1 - np.einsum("kd,kd->d", weights, correlation[near])
        # A column's weight on a member is large just if it would help to predict that member.
        precision = np.diag(np.linalg.pinv(correlation[np.ix_(near, near)]))[:2, None]
        gain = (weights[:2] ** 2 / precision).sum(axis=0) / np.maximum(unexplained, 1e-12)
        gain[near] = -1
        near.append(int(np.argmax(gain)))
    return near
