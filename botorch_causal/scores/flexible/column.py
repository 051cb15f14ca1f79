"""A column in the forms that the flexible models read."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from botorch_causal.scores.gram import standardise

FEW_LEVELS, MOST_INDICATORS = 10, 64
_MOST_BINS, _OUTERMOST_BIN = 24, 2.9
# Ties that hide this share of the ranks' variance, as ten equal levels do, make a column discrete.
_COARSE = 0.009


class Column:
    """One column of numbers or categories.

    Args:
        values: `n` numbers, or codes of categories.
        ordered: Whether the order of the values means anything.
        seed: Fixes how ties are spread.

    Attributes:
        codes: Each row's place among the `distinct` values.
        wide: Whether it has too many categories, or too few rows of each, to give each a feature.
        discrete: Whether it has categories, or ties too heavy to be spread out.
        piled: Whether many rows lie on a floor, such as zero, with many values above it.
        target: A place for the column's models as a node, so that they live as long as it does.
    """

    def __init__(self, values: np.ndarray, ordered: bool, seed: int = 0) -> None:
        self.distinct, codes, self.counts = np.unique(
            values, return_inverse=True, return_counts=True
        )
        self.codes, self.n_rows, self._seed = codes.astype(np.int32), len(values), seed
        self.n_levels = len(self.distinct)
        self.ordered = ordered or self.n_levels <= 2
        self.wide = not self.ordered and self.n_levels > np.clip(
            len(values) / 8, FEW_LEVELS, MOST_INDICATORS
        )
        shares = self.counts / self.n_rows
        self.ranks = np.cumsum(shares) - shares / 2
        self.discrete = not self.ordered or (shares**3).sum() - self.n_rows**-2 > _COARSE
        self.piled = ordered and self.n_levels > FEW_LEVELS and shares[0] > max(0.2, 2 * shares[1])
        self.target: Any = None

    @cached_property
    def features(self) -> np.ndarray:
        """`w x n` features of the column as a parent, each with mean 0 and variance 1.

        A category has orthogonal contrasts. A number has its value, its normal score, and then
        curves that are orthogonal to the value, the smoothest first.
        """
        if not self.ordered:
            return self._orthonormal(np.eye(self.n_levels)[:, np.argsort(-self.counts)[:-1]])
        # Halfway between rank and value, curves follow both a crowded bulk and a long tail.
        place = self.ranks + (self.distinct - self.distinct[0]) / (np.ptp(self.distinct) or 1)
        place = 2 * (place - place[0]) / (np.ptp(place) or 1) - 1
        degree = min(self.n_levels - 1, int(np.clip(0.9 * self.n_rows ** (1 / 3), 4, 14)))
        curves = np.polynomial.chebyshev.chebvander(place, max(degree, 1))[:, 2:]
        centred = self.distinct - np.average(self.distinct, weights=self.counts)
        basis = self._orthonormal(np.column_stack([centred, curves]))
        return np.insert(basis, 1, self.normal_scores, axis=0)

    def _orthonormal(self, by_level: np.ndarray) -> np.ndarray:
        if self.n_levels == 1:
            return np.zeros((1, self.n_rows))
        root = np.sqrt(self.counts / self.n_rows)[:, None]
        basis, triangle = np.linalg.qr(np.hstack([root, root * by_level]))
        return (basis * np.copysign(1, triangle.diagonal()) / root).T[1:].take(self.codes, axis=1)

    @property
    def step(self) -> np.ndarray:
        """Whether each row is above the lowest value, standardised."""
        return standardise((self.codes[:, None] > 0).astype(float))[:, 0]

    @property
    def standardised(self) -> np.ndarray:
        return standardise(self.distinct[self.codes, None])[:, 0]

    @cached_property
    def normal_scores(self) -> np.ndarray:
        return standardise(ndtri(self.ranks)[self.codes, None])[:, 0]

    @cached_property
    def untied(self) -> np.ndarray:
        """The values, each tie spread evenly over the interval that it was rounded from."""
        gaps = np.diff(self.distinct)
        widths = np.minimum(np.append(gaps, np.inf), np.insert(gaps, 0, np.inf))
        share = (self.earlier + 0.5) / self.counts[self.codes] - 0.5
        spread = self.distinct[self.codes] + widths[self.codes] * share
        return standardise(spread[:, None])[:, 0]

    @cached_property
    def by_level(self) -> np.ndarray:
        """The rows sorted by value, and ties in a fixed random order."""
        shuffled = np.random.default_rng(self._seed).permutation(self.n_rows)
        return shuffled[np.argsort(self.codes[shuffled], kind="stable")]

    @cached_property
    def earlier(self) -> np.ndarray:
        """For each row, how many of the same value come before it in `by_level`."""
        starts = np.cumsum(self.counts) - self.counts
        return np.argsort(self.by_level) - starts[self.codes]

    @cached_property
    def bins(self) -> np.ndarray:
        """The codes, with neighbours merged where an ordered column has many values."""
        if not self.ordered or self.n_levels <= _MOST_BINS:
            return self.codes
        # Bins of equal probit width keep the tails, which say most, apart.
        scores = ndtri(self.ranks).clip(-_OUTERMOST_BIN, _OUTERMOST_BIN)
        bins = np.floor(scores * _MOST_BINS / (2 * _OUTERMOST_BIN))
        return np.unique(bins, return_inverse=True)[1][self.codes]

    def running_means(self, values: np.ndarray) -> np.ndarray:
        """For each row of `m x n` centred values, their shrunk mean in its level's earlier rows.

        A row never sees itself, so these features can be made from the target.
        """
        ranked = values[:, self.by_level]
        before = np.cumsum(ranked, axis=1) - ranked
        before -= np.repeat(before[:, np.cumsum(self.counts) - self.counts], self.counts, axis=1)
        sums = np.empty_like(values)
        sums[:, self.by_level] = before
        return standardise((sums / (self.earlier + 1)).T).T
