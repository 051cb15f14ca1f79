"""The Bayesian Gaussian equivalent score."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.families import Family, pack
from botorch_causal.scores.gram import log_determinants, standardise
from botorch_causal.scores.penalty import Penalty

# The prior's scale matrix is this times the identity, which gives each column unit variance.
_SCALE = 0.5


class BGe(Score):
    """Twice the log marginal likelihood of a linear-Gaussian model of the standardised columns.

    The prior is normal-Wishart, with the weight of one row on a mean of zero, `d + 2` degrees of
    freedom and the scale matrix `I / 2`.

    Args:
        discount: The prior price of an edge in units of `ln n`; 0 is uniform over DAGs.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = BGe().fit({"x": x, "y": x + noise})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(0 * x_to_y))
        True
        >>> bool(np.isclose(score(x_to_y), score(x_to_y.T)))
        True
    """

    equivalent = order_free = True

    def __init__(self, discount: float = 1.0) -> None:
        self.discount = discount

    def _prepare(self, table: Table) -> Penalty:
        self._require_numbers()
        self._limit_parents_by_rows()
        groups, self.group = table.row_groups()
        self.counts, d = table.row_counts(), table.n_columns
        samples = (standardise(table.values[rows]) for rows in groups)
        self.scales = np.stack([x.T @ x + _SCALE * np.eye(d) for x in samples])
        return Penalty.per_edge(np.full(d, self.discount * self.log_size))

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        nodes, starts, parents = pack(families)
        widths = np.ones(self.n_nodes, dtype=np.int64)
        of_parents, of_residual = log_determinants(
            self.scales, self.group, np.arange(self.n_nodes), widths, widths, nodes, starts, parents
        )
        n, size = self.counts[nodes], np.diff(starts)
        freedom = size + 3
        return (
            2 * (gammaln((n + freedom) / 2) - gammaln(freedom / 2))
            - n * np.log(np.pi)
            - np.log(n + 1)
            + (freedom + size) * np.log(_SCALE)
            - (n + freedom) * of_residual
            - of_parents
        )
