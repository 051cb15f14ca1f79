"""BIC for binary data, with a logistic regression at each node."""

import math
from collections.abc import Sequence

import numpy as np

from botorch_causal.compiled import ANY_ORDER, jit
from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.counting import Patterns, label, tally
from botorch_causal.scores.families import Family, pack
from botorch_causal.scores.gram import factorise
from botorch_causal.scores.ordinal import refuse_columns
from botorch_causal.scores.penalty import Penalty

# Keeps weights finite where the parents separate the classes, and is negligible elsewhere.
_RIDGE = 1e-3
# Newton's own estimate of the gain still to come is added once it is this small.
_TOLERANCE = 1e-5


class LogisticBIC(Score):
    """`2 ln L - 0.001 |w|^2 - discount |G| ln n`, from logistic regressions with an intercept.

    A parent costs one weight, where `DiscreteBIC` doubles the table, so nodes can have many.

    Args:
        discount: The price of an edge in units of `ln n`; 1 is the textbook BIC.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = LogisticBIC().fit({"x": x > 0, "y": x + noise > 0})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(0 * x_to_y))
        True
    """

    order_free = True

    def __init__(self, discount: float = 2.0) -> None:
        self.discount = discount

    def _prepare(self, table: Table) -> Penalty:
        finding = "This score needs binary columns, but these have more than two values"
        refuse_columns(table, (table.levels == 0) | (table.levels > 2), finding)
        self._limit_parents_by_rows()
        self.patterns = Patterns.of(table)
        return Penalty.per_edge(np.full(table.n_columns, self.discount * self.log_size))

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        return _logistic_scores(self.patterns, pack(families))


@jit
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
        seen = np.flatnonzero(trials)
        example = example[seen]
        design = np.ones((len(members) + 1, len(seen)))
        for i in range(len(members)):
            feature, column = design[i + 1], codes[members[i]]
            for key in range(len(seen)):
                feature[key] = column[example[key]]
        values[family] = 2 * _maximise(design, trials[seen], successes[seen])
    return values


@jit(fastmath=ANY_ORDER, error_model="numpy")
def _maximise(design: np.ndarray, trials: np.ndarray, successes: np.ndarray) -> float:
    """The highest penalised log likelihood, by Newton steps that are halved if they lose.

    `design` is `features x patterns`, so that the inner loops run on vectors.
    """
    ones, total = successes.sum(), trials.sum()
    if ones == 0 or ones == total:
        return 0.0
    size, m = design.shape
    observed = np.array([_dot(design[i], successes) for i in range(size)])
    weights, step, best = np.zeros(size), np.zeros(size), -np.inf
    weights[0] = math.log(ones / (total - ones))
    odds, expected, spread, weighted = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    curvature = np.empty((size, size))
    for _ in range(200):
        value = _dot(weights, observed) - _RIDGE * _dot(weights[1:], weights[1:]) / 2
        value -= _log_partition(design, weights, trials, odds)
        if not value >= best:  # Also if the odds overflowed.
            step /= 2
            weights -= step
            continue
        best = value
        for row in range(m):
            failure = 1 / (1 + odds[row])
            expected[row] = trials[row] * (odds[row] * failure)
            spread[row] = expected[row] * failure
        for i in range(size):
            feature, ridge = design[i], _RIDGE if i else 0.0
            step[i] = observed[i] - _dot(feature, expected) - ridge * weights[i]
            for row in range(m):
                weighted[row] = feature[row] * spread[row]
            for j in range(i + 1):
                curvature[i, j] = _dot(weighted, design[j])
            curvature[i, i] += ridge
        remaining = _solve(curvature, step) / 2
        if remaining < _TOLERANCE:
            return best + remaining
        weights += step
    return best


@jit(fastmath=ANY_ORDER)
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@jit
def _log_partition(
    design: np.ndarray, weights: np.ndarray, trials: np.ndarray, odds: np.ndarray
) -> float:
    """Overwrite `odds` with each pattern's, and return `sum trials ln(1 + odds)`.

    Both are built from products, since an `exp` and a `log` a pattern would take most of a fit.
    """
    odds[:] = 1.0
    for i in range(len(weights)):
        feature, factor = design[i], math.exp(weights[i])
        for row in range(len(odds)):
            odds[row] *= factor if feature[row] else 1.0
    total, product = 0.0, 1.0
    for row in range(len(odds)):
        term, count = 1 + odds[row], trials[row]
        if count > 3 or term > 1e30:
            total += count * math.log(term)
            continue
        product *= term * (term if count > 1 else 1.0) * (term if count > 2 else 1.0)
        if product > 1e200:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@jit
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
