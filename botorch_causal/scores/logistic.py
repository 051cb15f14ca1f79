"""BIC for binary data, with a logistic regression at each node."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.counting import Patterns, label, tally
from botorch_causal.scores.families import Family, pack
from botorch_causal.scores.gram import factorise
from botorch_causal.scores.penalty import Penalty

# Keeps weights finite where the parents separate the classes, and is negligible elsewhere.
_RIDGE = 1e-3
_TOLERANCE = 1e-9


class LogisticBIC(Score):
    """`2 ln L - 0.001 |w|^2 - discount |G| ln n`, from logistic regressions with an intercept.

    A parent costs one weight, where `DiscreteBIC` doubles the table, so nodes can have many.

    Args:
        discount: The price of an edge in units of `ln n`; 1 is the textbook BIC.
    """

    def __init__(self, discount: float = 2.0) -> None:
        self.discount = discount

    def _prepare(self, table: Table) -> Penalty:
        unsuitable = (table.levels == 0) | (table.levels > 2)
        if faulty := [table.names[i] for i in np.flatnonzero(unsuitable)]:
            raise ValueError(
                f"LogisticBIC needs binary columns, but these have more than two values: {faulty}. "
                "Leave them out, or use scoring='auto'."
            )
        self._limit_parents_by_rows()
        self.patterns = Patterns.of(table)
        return Penalty.per_edge(np.full(table.n_columns, self.discount * np.log(table.n_rows)))

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        return _logistic_scores(self.patterns, pack(families))


@njit(cache=True, nogil=True)
def _logistic_scores(
    patterns: Patterns,
    packed: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> np.ndarray:
    """The local value of each packed family, fitted on one row for each pattern of parents."""
    (codes, levels, weights, group), (nodes, starts, parents) = patterns, packed
    values = np.empty(len(nodes))
    keys = np.empty(codes.shape[1], np.uint32)
    for family in range(len(nodes)):
        node, members = nodes[family], parents[starts[family] : starts[family + 1]]
        weight = weights[group[node]]
        n_keys = label(keys, codes, levels, members)
        trials = tally(keys, n_keys, weight)
        successes = np.zeros(n_keys, np.int32)
        example = np.zeros(n_keys, np.int64)
        for row in range(len(keys)):
            successes[keys[row]] += weight[row] * codes[node, row]
            example[keys[row]] = row
        design = np.ones((n_keys, len(members) + 1))
        for key in range(n_keys):
            for i in range(len(members)):
                design[key, i + 1] = codes[members[i], example[key]]
        values[family] = 2 * _maximise(design, trials, successes)
    return values


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _maximise(design: np.ndarray, trials: np.ndarray, successes: np.ndarray) -> float:
    """The highest penalised log likelihood, by Newton steps that are halved if they lose."""
    ones, total = successes.sum(), trials.sum()
    if ones == 0 or ones == total:
        return 0.0
    size = design.shape[1]
    weights, step, best = np.zeros(size), np.zeros(size), -np.inf
    weights[0] = math.log(ones / (total - ones))
    for _ in range(200):
        value, gradient, curvature = 0.0, np.zeros(size), np.zeros((size, size))
        for i in range(1, size):
            value -= _RIDGE * weights[i] ** 2 / 2
            gradient[i], curvature[i, i] = -_RIDGE * weights[i], _RIDGE
        for row in range(len(design)):
            if trials[row] == 0:
                continue
            logit = 0.0
            for i in range(size):
                logit += design[row, i] * weights[i]
            odds = math.exp(-abs(logit))
            chance = (1 if logit > 0 else odds) / (1 + odds)
            value += successes[row] * logit - trials[row] * (max(logit, 0) + math.log1p(odds))
            spread = trials[row] * odds / (1 + odds) ** 2
            for i in range(size):
                if design[row, i]:
                    gradient[i] += successes[row] - trials[row] * chance
                    for j in range(i + 1):
                        curvature[i, j] += spread * design[row, j]
        if value < best - _TOLERANCE:
            for i in range(size):
                step[i] /= 2
                weights[i] -= step[i]
            continue
        best, step = value, gradient
        if _solve(curvature, step) < _TOLERANCE:
            break
        for i in range(size):
            weights[i] += step[i]
    return best


@njit(cache=True, nogil=True)
def _solve(matrix: np.ndarray, vector: np.ndarray) -> float:
    """Overwrite `vector` with `matrix^-1 vector`, and return their inner product."""
    factorise(matrix)
    product = 0.0
    for i in range(len(vector)):
        for j in range(i):
            vector[i] -= matrix[i, j] * vector[j]
        vector[i] /= matrix[i, i]
        product += vector[i] ** 2
    for i in range(len(vector) - 1, -1, -1):
        for j in range(i + 1, len(vector)):
            vector[i] -= matrix[j, i] * vector[j]
        vector[i] /= matrix[i, i]
    return product
