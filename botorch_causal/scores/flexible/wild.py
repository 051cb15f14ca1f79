"""Keeping a few wild values, such as sentinels and blank rows, from making edges."""

import numpy as np
import pandas as pd
from scipy.special import chdtri, ndtri
from scipy.stats import rankdata

from botorch_causal.data import Table

_MOST_WILD = 0.05
_LEAST_CONDITION = 100
_WILD_GAP = 1.5


def tamed(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The `n x d` values with wild ones pulled in to the others, and `n` booleans: the rows to use.

    One wild value says nothing of an edge, but two in a row look like a strong dependence. So a
    row is left out if it has two, or if its normal scores are jointly far beyond chance. Rows are
    compared within their group and intervention, and at most one in twenty is left out.
    """
    values, wildness = np.array(table.values, order="F"), np.zeros(table.n_rows)
    conditions = _conditions(table)
    labels = table.labelled | (table.levels == 2)
    for condition in np.unique(conditions):
        rows, smooth = np.flatnonzero(conditions == condition), []
        for column in np.flatnonzero(~labels):
            cells = values[rows, column]
            ranked = np.sort(cells)
            values[rows, column] = _pulled_in(cells, -_last_tame(-ranked[::-1]), _last_tame(ranked))
            wildness[rows] += (values[rows, column] != cells) / 2
            if np.count_nonzero(np.diff(ranked)) > 20:
                smooth.append(column)
        wildness[rows] = np.maximum(wildness[rows], _remoteness(values[np.ix_(rows, smooth)]))
    wild = (wildness >= 1) & (wildness > np.quantile(wildness, 1 - _MOST_WILD, method="higher"))
    if wild.any():
        # Where most rows of one label are wild, that label has a large effect.
        for column in np.flatnonzero(labels):
            codes = pd.factorize(table.values[:, column])[0]
            n_wild = np.bincount(codes, wild)
            explained = ((n_wild >= 5) & (2 * n_wild > np.bincount(codes)))[codes]
            values[explained], wild[explained] = table.values[explained], False
    return values, ~wild


def _conditions(table: Table) -> np.ndarray:
    """A code for each row's group and intervention. Those with few rows share one."""
    codes = np.zeros(table.n_rows, dtype=np.int64) if table.groups is None else table.groups
    if table.intervened is not None:
        marks = np.column_stack([codes, np.packbits(table.intervened, axis=1)])
        codes = np.unique(marks, axis=0, return_inverse=True)[1].ravel()
    return np.where(np.bincount(codes)[codes] < _LEAST_CONDITION, -1, codes)


def _last_tame(ranked: np.ndarray) -> float:
    """The value before the first gap in the upper tail that is far wider than all below it."""
    tail = int(_MOST_WILD * len(ranked)) + 1
    if len(ranked) <= 2 * tail:
        return ranked[-1]
    below = ranked[-tail - 1 : -1]
    width = below - ranked[tail]
    wild = (np.diff(ranked[-tail - 1 :]) > _WILD_GAP * width) & (width > 0)
    return below[wild.argmax()] if wild.any() else ranked[-1]


def _pulled_in(cells: np.ndarray, low: float, high: float) -> np.ndarray:
    """The cells, with those out of range just outside it, still in their order."""
    result = cells.clip(low, high)
    if len(outside := np.flatnonzero(result != cells)):
        excess = (cells - result)[outside]
        steps = np.sign(excess) * rankdata(np.abs(excess), "dense") / len(outside)
        result[outside] += 0.1 * (high - low) * steps
    return result


def _remoteness(values: np.ndarray) -> np.ndarray:
    """Each row's squared Mahalanobis distance in normal scores, scaled so that chance reaches 1."""
    n, d = values.shape
    if not 2 <= d < n:
        return np.zeros(n)
    scores = ndtri(rankdata(values, axis=0) / (n + 1))
    correlation = scores.T @ scores / n + max(0.05, d / n) * np.eye(d)
    return (scores @ np.linalg.inv(correlation) * scores).sum(axis=1) / chdtri(d, 0.1 / n)
