"""Determinants of blocks of a Gram matrix, which Gaussian scores are made of."""

import numpy as np

from botorch_causal.compiled import ANY_ORDER, jit

# A unit-variance column whose residual variance is under this is rounding error.
_SINGULAR = 1e-12


def standardise(values: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1; constant ones become 0."""
    centred = values - values.mean(axis=0)
    centred /= np.where(np.ptp(values, axis=0) > 0, centred.std(axis=0), np.inf)
    return centred


@jit(fastmath=ANY_ORDER)
def factorise(matrix: np.ndarray) -> None:
    """Overwrite the lower triangle of `matrix` with its Cholesky factor.

    A column that the earlier ones determine gets the least diagonal and explains nothing later.
    """
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if i == j:
                matrix[i, i] = np.sqrt(max(rest, _SINGULAR))
            else:
                matrix[i, j] = rest / matrix[j, j] if matrix[j, j] ** 2 > 2 * _SINGULAR else 0.0


@jit
def log_determinants(
    grams: np.ndarray,
    group: np.ndarray,
    offsets: np.ndarray,
    predicted: np.ndarray,
    predictors: np.ndarray,
    nodes: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
) -> np.ndarray:
    """Log determinants of each packed family's parents, and of its node given them.

    Args:
        grams: `groups x D x D` Gram matrices of the features.
        group: For each of `d` nodes, the matrix that it is scored on.
        offsets: Where each column's features begin.
        predicted: How many of each column's features are read when it is the node.
        predictors: How many are read when it is a parent.
        nodes, starts, parents: `m` families, as `pack` gives them.

    Returns:
        `2 x m`: `ln |G_PP|` and `ln |G_YY - G_YP G_PP^-1 G_PY|`.
    """
    result = np.zeros((2, len(nodes)))
    features = np.empty(grams.shape[1], np.int64)
    for family in range(len(nodes)):
        node, size = nodes[family], 0
        for member in range(starts[family], starts[family + 1] + 1):
            column = parents[member] if member < starts[family + 1] else node
            for feature in range(predicted[node] if column == node else predictors[column]):
                features[size] = offsets[column] + feature
                size += 1
        block = np.empty((size, size))
        for i in range(size):
            for j in range(i + 1):
                block[i, j] = grams[group[node], features[i], features[j]]
        factorise(block)
        for i in range(size):
            result[int(i >= size - predicted[node]), family] += 2 * np.log(block[i, i])
    return result
