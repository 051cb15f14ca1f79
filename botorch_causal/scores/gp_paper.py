"""The GP score as the DrBO paper defines it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import pdist, squareform

from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.families import Family
from botorch_causal.scores.penalty import Penalty

_LOG_LENGTH_BOUNDS = (0.0, np.log(1e5))
_MAX_ROWS = 10_000


class PaperGPScore(Score):
    """BIC-NV from the in-sample error of a GP, for reproducing the paper.

    The GP has zero mean, a unit-variance RBF kernel and one length scale, fitted by marginal
    likelihood in [1, 1e5] from 1. The local value is `-n ln(MSE + 1/n)`. Columns are used as
    given, so the score depends on their units, and with a tiny `alpha` it rewards false parents.
    Prefer `GPScore`. It takes at most 10,000 rows.

    Args:
        alpha: The fixed noise variance.
        median_scaling: Whether inputs are divided by their median non-zero pairwise distance.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = PaperGPScore().fit({"x": x, "y": x**2 + noise / 2})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(x_to_y.T))
        True
    """

    costly = order_free = True

    def __init__(self, alpha: float = 1.0, median_scaling: bool = False) -> None:
        self.alpha = alpha
        self.median_scaling = median_scaling

    def _prepare(self, table: Table) -> Penalty:
        self._require_numbers()
        if table.n_rows > _MAX_ROWS:
            raise ValueError(
                f"the paper's GP score takes at most {_MAX_ROWS:,} rows, not {table.n_rows:,}. "
                "Use the 'gp' score."
            )
        return Penalty.per_edge(np.full(table.n_columns, np.log(table.n_rows)))

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        values = []
        for node, parents in families:
            rows = self.table.values[self.table.rows(node)]
            target, n = rows[:, node], len(rows)
            error = self._in_sample_error(rows[:, parents], target) if parents else target.var()
            values.append(-n * np.log(error + 1 / n))
        return np.array(values)

    def _in_sample_error(self, inputs: np.ndarray, target: np.ndarray) -> float:
        distances = pdist(inputs)
        if self.median_scaling and distances.any():
            distances /= np.median(distances[distances > 0])
        squared = squareform(distances**2)
        # A GP that cannot be factorised predicts its prior mean, zero.
        errors: dict[float, float] = defaultdict(lambda: np.mean(target**2))

        def loss_and_slope(log_length: np.ndarray) -> tuple[float, float]:
            scaled = squared * np.exp(-2 * log_length[0])
            kernel = np.exp(-0.5 * scaled)
            scaled *= kernel  # The kernel's derivative; its diagonal is zero.
            np.fill_diagonal(kernel, 1 + self.alpha)
            root, failed = linalg.lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)
            if failed:
                return np.inf, 0.0
            weights = linalg.cho_solve((root, True), target, check_finite=False)
            errors[log_length[0]] = np.mean((self.alpha * weights) ** 2)
            loss = 0.5 * target @ weights + np.log(root.diagonal()).sum()
            half_inverse = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)[0]
            return loss, np.vdot(half_inverse.T, scaled) - 0.5 * weights @ scaled @ weights

        fitted = optimize.minimize(
            loss_and_slope, [0.0], jac=True, method="L-BFGS-B", bounds=[_LOG_LENGTH_BOUNDS]
        )
        return errors[fitted.x[0]]
