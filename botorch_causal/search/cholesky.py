"""A linear family and all its one-parent neighbours, from an incremental Cholesky factor."""

from typing import NamedTuple

import numpy as np

from botorch_causal.search.loops import inlined, inner

# Residual variances of a correlation matrix are rounding error below this.
_SINGULAR = 1e-15


class Regressions(NamedTuple):
    """What linear fits read, and the factor of the parent set that was fitted last."""

    correlation: np.ndarray  # groups x d x d
    group: np.ndarray  # d: the group of rows that each node is scored on
    counts: np.ndarray  # d: rows
    price: np.ndarray  # d: the penalty of an edge into each node
    pooled: np.ndarray  # d: variance over the pooled noise variance; 0 if variances are unequal
    held: np.ndarray  # the factor's group, and its number of pivots
    pivots: np.ndarray  # k
    is_pivot: np.ndarray  # d
    factor: np.ndarray  # k x d: each column's loading on each orthogonalised pivot
    inverse: np.ndarray  # k x k: the inverse of the pivots' own triangle
    residual: np.ndarray  # (k + 1) x d: each column's variance given the first pivots
    scratch: np.ndarray  # d

    @classmethod
    def allocate(
        cls,
        correlation: np.ndarray,
        group: np.ndarray,
        counts: np.ndarray,
        price: np.ndarray,
    ) -> "Regressions":
        d = len(group)
        return cls(
            correlation,
            group,
            counts,
            price,
            pooled=np.zeros(d),
            held=np.zeros(2, dtype=np.int64),
            pivots=np.zeros(d, dtype=np.int64),
            is_pivot=np.zeros(d, dtype=bool),
            factor=np.zeros((d, d)),
            inverse=np.zeros((d, d)),
            residual=np.ones((d + 1, d)),
            scratch=np.zeros(d),
        )


@inner
def fill_row(fits: Regressions, node: int, parents: np.ndarray, row: np.ndarray) -> None:
    """Set `row[u]` to the penalised value with parent `u` toggled, and `row[node]` to its own.

    An addition that does not pay gets -inf, which spares most of the logarithms.
    """
    d, group = len(parents), fits.group[node]
    k = _factorise(fits, group, parents)
    factor, covariance = fits.factor, fits.scratch
    for u in range(d):
        covariance[u] = fits.correlation[group, node, u]
    for j in range(k):
        loading = factor[j, node]
        for u in range(d):
            covariance[u] -= loading * factor[j, u]
    error = max(covariance[node], _SINGULAR)
    price = fits.price[node] / fits.counts[node]
    pooled = fits.pooled[node]
    worthwhile = price / pooled if pooled else error * (1 - np.exp(-price))
    for u in range(d):
        row[u] = -np.inf
        spread = fits.residual[k, u]
        if covariance[u] ** 2 > worthwhile * spread and spread > _SINGULAR:
            row[u] = _value(fits, node, error - covariance[u] ** 2 / spread, k + 1)
    for m in range(k):
        weight, precision = 0.0, 0.0
        for j in range(m, k):
            weight += fits.inverse[j, m] * factor[j, node]
            precision += fits.inverse[j, m] ** 2
        explained = weight**2 / precision if precision else 0.0
        row[fits.pivots[m]] = _value(fits, node, error + explained, k - 1)
    row[node] = _value(fits, node, error, k)


@inlined
def _value(fits: Regressions, node: int, error: float, n_parents: int) -> float:
    """BIC's local term, up to a constant. A fixed pooled variance makes BIC-EV a sum too."""
    error = max(error, _SINGULAR)
    misfit = error * fits.pooled[node] if fits.pooled[node] else np.log(error)
    return -fits.counts[node] * misfit - fits.price[node] * n_parents


@inlined
def _factorise(fits: Regressions, group: int, parents: np.ndarray) -> int:
    """Keep the leading pivots that are still parents, append the others, and count them."""
    d, k = len(parents), 0
    factor, inverse = fits.factor, fits.inverse
    while fits.held[0] == group and k < fits.held[1] and parents[fits.pivots[k]]:
        k += 1
    for j in range(k, fits.held[1]):
        fits.is_pivot[fits.pivots[j]] = False
    for pivot in range(d):
        if not parents[pivot] or fits.is_pivot[pivot]:
            continue
        spread = fits.residual[k, pivot]
        scale = 1 / np.sqrt(spread) if spread > _SINGULAR else 0.0
        new, new_inverse = factor[k], inverse[k]
        for u in range(d):
            new[u] = fits.correlation[group, pivot, u] * scale
        for m in range(k):
            new_inverse[m] = 0.0
        new_inverse[k] = scale
        for j in range(k):
            loading, old = factor[j, pivot] * scale, factor[j]
            for u in range(d):
                new[u] -= loading * old[u]
            for m in range(j + 1):
                new_inverse[m] -= loading * inverse[j, m]
        before, after = fits.residual[k], fits.residual[k + 1]
        for u in range(d):
            after[u] = before[u] - new[u] * new[u]
        fits.pivots[k], fits.is_pivot[pivot] = pivot, True
        k += 1
    fits.held[0], fits.held[1] = group, k
    return k
