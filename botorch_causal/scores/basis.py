"""Scores that regress on features of each column: indicators of categories, and splines."""

from collections.abc import Sequence

import numpy as np

from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.families import Family, pack
from botorch_causal.scores.features import clip_outliers, indicators, natural_spline
from botorch_causal.scores.gram import log_determinants, standardise
from botorch_causal.scores.ordinal import find_categories
from botorch_causal.scores.penalty import Penalty

_CHUNK_ROWS = 4096
_MAX_BYTES = 2e9
# Keeps nested categories, such as town and country, from being singular.
_INDICATOR_NOISE = 1e-6


class MixedBIC(Score):
    """Linear BIC for categorical and continuous columns together: the degenerate Gaussian score.

    A category with `k` levels becomes `k - 1` indicators, and the local value is `-n ln` of the
    determinant of the node's residual covariance. Fits read one correlation matrix, so their cost
    is independent of `n`. An edge costs `discount (k_i k_j / 4) ln n`, with `k = 2` for a number.

    Args:
        discount: The price of an edge between numbers or binary columns, in units of `ln n`.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = MixedBIC().fit({"x": np.where(x > 0, "wet", "dry"), "y": x + noise})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(0 * x_to_y))
        True
        >>> bool(np.isclose(score(x_to_y), score(x_to_y.T)))
        True
    """

    equivalent = order_free = True
    n_basis = 1

    def __init__(self, discount: float = 2.0) -> None:
        self.discount = discount

    def _expand(self, column: np.ndarray) -> np.ndarray:
        """At most `n_basis` features of a continuous column."""
        return standardise(column[:, None])

    def _prepare(self, table: Table) -> Penalty:
        self.categorical = find_categories(table)
        self.widths = np.where(self.categorical, table.levels - 1, self.n_basis)
        self.offsets = np.cumsum(self.widths) - self.widths
        groups, self.group = table.row_groups()
        if (needed := 8 * len(groups) * int(self.widths.sum()) ** 2) > _MAX_BYTES:
            raise ValueError(
                f"This score would need {needed / 1e9:.1f} GB for this table, and the "
                f"limit is {_MAX_BYTES / 1e9:.0f} GB. Leave columns out, merge rare categories, "
                "or use the 'linear' score."
            )
        self.counts = table.row_counts()
        self.grams = np.stack([self._correlations(table.values[rows]) for rows in groups])

        # The widest parents must leave most rows free. Rare levels are shrunk and take none.
        rows = self.counts.min()
        taken = np.cumsum(np.sort(np.minimum(self.widths, 2 * np.sqrt(rows)))[::-1])
        self.max_parents = min(self.max_parents, max(1, int(np.sum(taken <= rows / 4))))
        # One size for both ends of an edge, so that the penalty favours neither direction.
        sizes = np.where(self.categorical, table.levels / 2, np.sqrt((self.n_basis + 1) / 2))
        return Penalty(self.discount * self.log_size * sizes, sizes)

    def _correlations(self, values: np.ndarray) -> np.ndarray:
        """The features' correlation matrix. Features that these rows lack correlate with none."""
        n, size = len(values), self.widths.sum()
        blocks = [
            indicators(column) if is_category else self._expand(column)
            for column, is_category in zip(values.T, self.categorical, strict=True)
        ]
        means = [block.mean(axis=0) for block in blocks]
        gram = np.zeros((size, size))
        for start in range(0, n, _CHUNK_ROWS):
            chunk = np.zeros((min(_CHUNK_ROWS, n - start), size), order="F")
            for block, mean, at in zip(blocks, means, self.offsets, strict=True):
                chunk[:, at : at + len(mean)] = block[start : start + _CHUNK_ROWS] - mean
            gram += chunk.T @ chunk
        # A Gaussian likelihood takes one row shared by two rare levels for overwhelming evidence,
        # so an indicator gets noise up to the variance of a level with sqrt(n) / 2 rows.
        noisy = np.maximum(gram.diagonal() * (1 + _INDICATOR_NOISE), np.sqrt(n) / 2)
        scale = np.sqrt(np.where(np.repeat(self.categorical, self.widths), noisy, n))
        gram /= scale
        gram /= scale[:, None]
        np.fill_diagonal(gram, 1)
        return gram

    def _fit(
        self, packed: tuple[np.ndarray, ...], predicted: np.ndarray, predictors: np.ndarray
    ) -> np.ndarray:
        """`-n ln det` of each family's residual covariance, given each column's two widths."""
        _, residual = log_determinants(
            self.grams, self.group, self.offsets, predicted, predictors, *packed
        )
        return -self.counts[packed[0]] * residual

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        return self._fit(pack(families), self.widths, self.widths)


class BasisBIC(MixedBIC):
    """BIC for additive non-linear models, with or without categorical columns.

    A continuous node is regressed on a natural cubic spline in each continuous parent, after far
    outliers have been clipped. Between a category and a number the score measures how much the
    indicators and the spline's features share, which is the same both ways: a regression would
    direct such an edge by its strength, not by its cause. Fits cost the same at any `n`.

    Args:
        discount: An edge between numbers costs `discount (n_basis + 1) / 2` times `ln n`, and one
            between categories what it does in `MixedBIC`.
        n_basis: Features of each continuous column, the straight line included.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = BasisBIC().fit({"x": x, "y": x**2 + noise / 2})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(x_to_y.T))
        True
    """

    equivalent = False
    order_free = True

    def __init__(self, discount: float = 2.0, n_basis: int = 5) -> None:
        self.discount = discount
        self.n_basis = n_basis

    def _expand(self, column: np.ndarray) -> np.ndarray:
        return natural_spline(clip_outliers(column, reach=1.0), self.n_basis)

    def _prepare(self, table: Table) -> Penalty:
        if self.n_basis < 1:
            raise ValueError(f"n_basis must be at least 1, not {self.n_basis}")
        return super()._prepare(table)

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        packed, every = pack(families), self.widths
        splines = np.where(self.categorical, 0, every)
        values = self._fit(packed, np.where(self.categorical, every, 1), splines)
        if self.categorical.any():
            # What the categorical parents add, for all of the node's features.
            values += self._fit(packed, every, every) - self._fit(packed, every, splines)
        return values
