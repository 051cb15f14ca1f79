"""Scores that regress on features of each column: indicators of categories, and splines."""

from collections.abc import Sequence

import numpy as np

from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.families import Family, pack
from botorch_causal.scores.features import indicators, natural_spline, tame
from botorch_causal.scores.gram import correlations, log_determinants
from botorch_causal.scores.penalty import Penalty


class MixedBIC(Score):
    """BIC for categorical and continuous columns together: the degenerate Gaussian score.

    A category with `k` levels becomes `k - 1` indicators, and the local value is `-n ln` of the
    determinant of the node's residual covariance. Fits read one correlation matrix, so their cost
    is independent of `n`. An edge costs `discount (k_i k_j / 4) ln n`, with `k = 2` for a number.

    Args:
        discount: The price of an edge between numbers or binary columns, in units of `ln n`.
    """

    equivalent = True

    def __init__(self, discount: float = 2.0) -> None:
        self.discount = discount

    def _expand(self, column: np.ndarray) -> np.ndarray:
        """The `n x k` features of a continuous column. The first is the one to predict."""
        return column[:, None]

    def _sizes(self, widths: np.ndarray) -> np.ndarray:
        return (widths + 1) / 2

    def _prepare(self, table: Table) -> Penalty:
        categorical = table.levels > 0
        blocks = [
            indicators(column) if is_category else self._expand(column)
            for column, is_category in zip(table.values.T, categorical, strict=True)
        ]
        widths = np.array([block.shape[1] for block in blocks], dtype=np.int32)
        plain = np.where(categorical, widths, 1)
        self.offsets = np.cumsum(widths, dtype=np.int64) - widths
        self.widths = np.where(categorical[:, None], plain, widths)
        np.fill_diagonal(self.widths, plain)
        groups, self.group = table.row_groups()
        self.counts = table.row_counts()
        features, is_indicator = np.hstack(blocks), np.repeat(categorical, widths)
        self.grams = np.stack([_gram(features[rows], is_indicator) for rows in groups])
        # The widest parents must leave three quarters of the rows free.
        supported = np.sum(np.cumsum(np.sort(widths)[::-1]) <= self.counts.min() // 4)
        self.max_parents = min(self.max_parents, max(1, int(supported)))
        sizes = self._sizes(widths)
        return Penalty(self.discount * np.log(table.n_rows) * sizes, sizes)

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        nodes, starts, parents = pack(families)
        _, of_residual = log_determinants(
            self.grams, self.group, self.offsets, self.widths, nodes, starts, parents
        )
        return -self.counts[nodes] * of_residual


class BasisBIC(MixedBIC):
    """Additive splines."""

    equivalent = False

    def __init__(self, discount: float = 2.0, n_basis: int = 5) -> None:
        self.discount = discount
        self.n_basis = n_basis

    def _expand(self, column: np.ndarray) -> np.ndarray:
        return natural_spline(tame(column), self.n_basis)

    def _sizes(self, widths: np.ndarray) -> np.ndarray:
        return np.where(self.table.levels > 0, (widths + 1) / 2, np.sqrt((self.n_basis + 1) / 2))


def _gram(features: np.ndarray, is_indicator: np.ndarray) -> np.ndarray:
    """The features' correlations, with those of rare levels shrunk.

    A Gaussian likelihood takes one row shared by two rare levels for overwhelming evidence, so an
    indicator is given noise up to the variance of a level with `sqrt(n) / 2` rows.
    """
    gram = correlations(features)
    least = 0.5 / np.sqrt(len(features))
    signal = np.ones(len(gram))
    # The cap keeps nested categories, such as town and country, from being singular.
    signal[is_indicator] = np.minimum(features[:, is_indicator].var(axis=0) / least, 1 - 1e-6)
    gram *= np.sqrt(signal)
    gram *= np.sqrt(signal)[:, None]
    np.fill_diagonal(gram, 1)
    return gram
