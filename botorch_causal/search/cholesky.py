"""A linear family and all its one-parent neighbours, from an incremental Cholesky factor."""

from typing import NamedTuple

import numpy as np

from botorch_causal.search.bits import has, n_words
from botorch_causal.search.loops import inner, trailing_zeros, variable

# Residual variances of a correlation matrix are rounding error below this.
_SINGULAR = 1e-15
# So are changes to a residual variance below this share of it.
_LEAST_MERIT = 1e-7


class Regressions(NamedTuple):
    """What linear fits read, the factor of the last parent set, and recent fits by their keys.

    The parents are the factor's pivots. A pivot's own column is of no more use, so from its row
    on it holds the inverse of the pivots' triangle, and in `residual` minus its precision. One
    formula then gives the change in the error both for adding a parent and for dropping one.
    """

    correlation: np.ndarray  # groups x d x d
    group: np.ndarray  # d: the group of rows that each node is scored on
    counts: np.ndarray  # d: rows
    price: np.ndarray  # d: the penalty of an edge into each node
    pooled: np.ndarray  # d: variance over the pooled noise variance; 0 if variances are unequal
    held: np.ndarray  # the factor's group, and its number of pivots
    pivots: np.ndarray  # k
    factor: np.ndarray  # (k + 1) x d: each column's loading on each orthogonalised pivot
    residual: np.ndarray  # (k + 1) x d: each column's variance given the first pivots
    keys: np.ndarray  # slots, a power of two: whose fit each slot holds
    values: np.ndarray  # slots: penalised
    merits: np.ndarray  # slots x d: roughly what toggling each parent gains, over the row count
    gainful: np.ndarray  # slots x words: the toggles that gain

    @classmethod
    def allocate(
        cls, correlation: np.ndarray, group: np.ndarray, counts: np.ndarray, n_slots: int
    ) -> "Regressions":
        d = len(group)
        factor, residual = np.zeros((2, d + 1, d))  # Only the rows that get used take memory.
        residual[0] = 1
        return cls(
            correlation,
            group,
            counts,
            price=np.zeros(d),
            pooled=np.zeros(d),
            held=np.zeros(2, dtype=np.int64),
            pivots=np.zeros(d, dtype=np.int64),
            factor=factor,
            residual=residual,
            keys=np.zeros(n_slots, dtype=np.int64),
            values=np.zeros(n_slots),
            merits=np.zeros((n_slots, d), dtype=np.float32),
            gainful=np.zeros((n_slots, n_words(d)), dtype=np.int64),
        )


@inner
def fit(fits: Regressions, node: int, parents: np.ndarray, row: int, slot: int) -> int:
    """Fill a slot for `node` with the set `parents[row]`, and count the passes over `d` values."""
    factor, residual, pivots, held = fits.factor, fits.residual, fits.pivots, fits.held
    d, group, gainful = len(pivots), fits.group[node], fits.gainful[slot]
    # Keep the leading pivots that are still parents. Until the end, `gainful` marks the others.
    k = word = n_passes = variable(0)
    while word < len(gainful):
        gainful[word] = parents[row, word]
        word += 1
    while held[0] == group and k < held[1] and has(parents, row, pivots[k]):
        gainful[pivots[k] >> 6] ^= 1 << (pivots[k] & 63)
        k += 1
    # Take the pivots out of each other parent, and last out of the node itself.
    while True:
        while word and not gainful[word - 1]:
            word -= 1
        column = 64 * (word - 1) + trailing_zeros(gainful[word - 1]) if word else node
        new, before, correlation = factor[k], residual[k], fits.correlation[group, column]
        spread = before[column] if before[column] > _SINGULAR else _SINGULAR
        scale = 1 / np.sqrt(spread) if spread > _SINGULAR or column == node else 0.0
        for u in range(d):
            new[u] = correlation[u] * scale
        for j in range(k):
            loading, old = factor[j, column] * scale, factor[j]
            for u in range(d):
                new[u] -= loading * old[u]
        n_passes += k + 2
        if column == node:
            break
        after = residual[k + 1]
        for u in range(d):
            after[u] = before[u] - new[u] * new[u]
        new[column] += scale
        after[column] = -scale * scale if scale else -1.0
        gainful[word - 1] &= gainful[word - 1] - 1
        pivots[k] = column
        k += 1
    held[0], held[1] = group, k

    # BIC's local term, up to a constant. A fixed pooled variance makes BIC-EV a sum too.
    price, pooled = fits.price[node] / fits.counts[node], fits.pooled[node]
    misfit = spread * pooled if pooled else np.log(spread)
    fits.values[slot] = -fits.counts[node] * (misfit + price * k)
    # The shares of the error that a parent must explain to stay, and to come.
    to_stay = price / misfit if pooled else np.expm1(price)
    to_come = to_stay if pooled else to_stay / (1 + to_stay)
    merits, new[node] = fits.merits[slot], 0
    for u in range(d):
        change = new[u] * new[u] / before[u] if abs(before[u]) > _SINGULAR else 0.0
        merits[u] = change + (to_stay if before[u] < -0.5 else -to_come)
    for word in range(len(gainful)):
        bits, part = 0, merits[64 * word :]
        for u in range(64 if len(part) > 64 else len(part)):
            bits |= (part[u] > _LEAST_MERIT) << u
        gainful[word] = bits
    return n_passes
