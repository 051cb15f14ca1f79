"""BIC for linear-Gaussian models, with unequal or equal noise variances."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from botorch_causal.compiled import ANY_ORDER, jit
from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.families import Family, pack
from botorch_causal.scores.penalty import Array, Penalty, like, namespace

# A unit-variance column whose residual variance is under this is rounding error.
_SINGULAR = 1e-26


class LinearBIC(Score):
    """BIC-NV: `-n sum_i ln MSE_i - discount |G| ln n`, from regressions with an intercept.

    The local value is `-n ln MSE`. Fits read a triangular square root of the covariance matrix,
    so their cost is independent of `n` and they keep twice the digits that the matrix would.

    Args:
        discount: The price of an edge in units of `ln n`; 1 is the textbook BIC.

    Attributes:
        roots: `groups x d x min(n, d)`; row `j` is standardised column `j` in an orthonormal basis.
        variances: `groups x d` column variances. Without interventions there is one group.
        group: For each node, the group of rows that it is scored on.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = LinearBIC().fit({"x": x, "y": x + noise})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(0 * x_to_y))
        True
        >>> bool(np.isclose(score(x_to_y), score(x_to_y.T)))
        True
    """

    equivalent = linear = order_free = True

    def __init__(self, discount: float = 2.0) -> None:
        self.discount = discount

    def fit(self, X: Any) -> Self:
        super().fit(X)
        # The search prices edges by their child alone, which a subclass's penalty may not.
        by_child = not self.penalty.product and bool((self.penalty.parent == 1).all())
        self.linear = type(self).linear and by_child
        return self

    def _prepare(self, table: Table) -> Penalty:
        self._require_numbers()
        self._limit_parents_by_rows()
        groups, self.group = table.row_groups()
        d = table.n_columns
        self.counts = table.row_counts().astype(np.float64)
        self.roots = np.zeros((len(groups), d, min(d, table.n_rows)))
        self.variances = np.empty((len(groups), d))
        for index, rows in enumerate(groups):
            centred = table.values[rows] - table.values[rows].mean(axis=0)
            root = np.asarray(np.linalg.qr(centred, mode="r")).T
            length = np.linalg.norm(root, axis=1)
            # A parent can be constant on the rows that another node is scored on.
            length[np.ptp(centred, axis=0) == 0] = np.inf
            self.roots[index, :, : root.shape[1]] = root / length[:, None]
            self.variances[index] = np.where(np.isinf(length), 1, length**2 / len(centred))
        return Penalty.per_edge(np.full(d, self._edge_price()))

    def _edge_price(self) -> float:
        return self.discount * self.log_size

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        nodes, starts, parents = pack(families)
        unexplained = _unexplained_shares(self.roots, self.group, nodes, starts, parents)
        return -self.counts[nodes] * np.log(unexplained * self.variances[self.group[nodes], nodes])

    def weights(self, adjacency: np.ndarray) -> np.ndarray:
        """The `d x d` regression weights of a DAG's edges, in the columns' own units."""
        weights = np.zeros(adjacency.shape)
        for node, group in enumerate(self.group):
            parents = np.flatnonzero(adjacency[:, node])
            root, scale = self.roots[group], np.sqrt(self.variances[group])
            standardised = np.linalg.lstsq(root[parents].T, root[node])[0]
            weights[parents, node] = standardised * scale[node] / scale[parents]
        return weights


class EqualVarianceBIC(LinearBIC):
    """BIC-EV: `-n d ln(mean_i MSE_i) - discount |G| ln n`.

    It orients every edge, but is right only if all noises have one variance in the units given.

    Args:
        discount: The price of an edge in units of `ln n`. By default the price is `2 ln n`, or
            `4 ln d` if that is more, which chance rarely pays among all the pairs.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = EqualVarianceBIC().fit({"x": x, "y": x + noise})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(x_to_y.T))
        True
    """

    additive = equivalent = False
    linear = order_free = True

    def __init__(self, discount: float | None = None) -> None:
        self.discount = discount  # type: ignore[assignment]

    def _edge_price(self) -> float:
        if self.discount is None:
            return max(2 * self.log_size, 4 * np.log(self.n_nodes))
        return super()._edge_price()

    def pool(self, values: Array) -> Array:
        return -self.counts.sum() * self.log_pooled_variance(values)

    def log_pooled_variance(self, values: Array) -> Array:
        """`ln(mean_i MSE_i)` from `... x d` local values, each node weighted by its rows."""
        xp, counts = namespace(values), like(self.counts, values)
        log_errors = -values / counts
        top = xp.amax(log_errors, -1)
        return top + xp.log((xp.exp(log_errors - top[..., None]) * (counts / counts.sum())).sum(-1))


@jit(fastmath=ANY_ORDER)
def _unexplained_shares(
    roots: np.ndarray, group: np.ndarray, nodes: np.ndarray, starts: np.ndarray, parents: np.ndarray
) -> np.ndarray:
    """`1 - R^2` of each packed family, by modified Gram-Schmidt."""
    d = roots.shape[2]
    shares = np.empty(len(nodes))
    basis = np.empty((d + 1, d))
    for family in range(len(nodes)):
        root = roots[group[nodes[family]]]
        rank = 0
        for member in range(starts[family], starts[family + 1] + 1):
            column = parents[member] if member < starts[family + 1] else nodes[family]
            residual = basis[rank]
            for i in range(d):
                residual[i] = root[column, i]
            for earlier in range(rank):
                overlap = 0.0
                for i in range(d):
                    overlap += basis[earlier, i] * residual[i]
                for i in range(d):
                    residual[i] -= overlap * basis[earlier, i]
            share = 0.0
            for i in range(d):
                share += residual[i] * residual[i]
            if share > _SINGULAR:
                scale = share**-0.5
                for i in range(d):
                    residual[i] *= scale
                rank += 1
            shares[family] = max(share, _SINGULAR)
    return shares
