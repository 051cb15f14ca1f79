"""A user's table once it has been checked."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from botorch_causal.data.limits import MIN_ROWS


@dataclass(frozen=True, eq=False)
class Table:
    """Checked data, as scores read it. `check_table` makes one.

    Attributes:
        values: `n x d` float64. Numbers are as given; labels are codes 0, 1, ...
        names: The `d` column labels.
        labelled: `d` booleans, true where a column holds labels rather than numbers.
        levels: `d` counts of distinct values for the columns that can be read as categories
            (labels, or numbers with few distinct values), and 0 for continuous columns.
        intervened: `n x d` booleans, true where the experimenter set the value; None if the
            data is purely observational.
        positions: Where each column stands in the user's table.
        n_dropped: Rows left out because they had missing values.
        parentless: The columns that vary only because they were set, such as a randomised
            treatment. They are scored on all rows, so a search must give them no parents:
            see `Constraints.rooted`.
        ordered: `d` booleans, true where labels have an order, which their codes follow.
        groups: `n` codes 0, 1, ... for each row's batch, site or condition, or None.
        counted: Whether the rows were repeated by `sample_weight`, so that repeats are real.

    Example:
        >>> from botorch_causal.data import check_table
        >>> X = {"dose": range(20), "pulse": [60, 62, 71, 65] * 5}
        >>> table = check_table(X, interventions={"pulse": np.arange(20) < 4})
        >>> table.names, table.row_counts().tolist()
        (('dose', 'pulse'), [20, 16])
    """

    values: np.ndarray
    names: tuple[Hashable, ...]
    labelled: np.ndarray
    levels: np.ndarray
    intervened: np.ndarray | None
    positions: np.ndarray
    n_dropped: int = 0
    parentless: tuple[int, ...] = ()
    ordered: np.ndarray = field(kw_only=True)
    groups: np.ndarray | None = None
    counted: bool = False

    @property
    def n_rows(self) -> int:
        """The number of rows, `n`."""
        return self.values.shape[0]

    @property
    def n_columns(self) -> int:
        """The number of columns, `d`."""
        return self.values.shape[1]

    def rows(self, node: int) -> np.ndarray | slice:
        """An index of the rows on which `node` is scored: those where it was not set."""
        if self.intervened is None or not self.intervened[:, node].any():
            return slice(None)
        return np.flatnonzero(~self.intervened[:, node])

    def row_counts(self) -> np.ndarray:
        """For each node, the number of rows on which it is scored."""
        if self.intervened is None:
            return np.full(self.n_columns, self.n_rows)
        return self.n_rows - self.intervened.sum(axis=0)

    def row_groups(self) -> tuple[list[np.ndarray | slice], np.ndarray]:
        """The distinct row indices that nodes are scored on, and which one each node uses."""
        if self.intervened is None:
            return [slice(None)], np.zeros(self.n_columns, dtype=np.int64)
        _, first, group = np.unique(
            np.packbits(self.intervened.T, axis=1), axis=0, return_index=True, return_inverse=True
        )
        return [self.rows(node) for node in first], group.ravel().astype(np.int64)

    def reordered(self, order: np.ndarray) -> "Table":
        """The table with the columns at these positions, in this order."""
        return replace(
            self,
            values=np.ascontiguousarray(self.values[:, order]),
            names=tuple(self.names[column] for column in order),
            labelled=self.labelled[order],
            levels=self.levels[order],
            intervened=None if self.intervened is None else self.intervened[:, order],
            positions=self.positions[order],
            ordered=self.ordered[order],
            parentless=tuple(np.flatnonzero(np.isin(order, self.parentless)).tolist()),
        )

    def subset(self, rows: np.ndarray) -> "Table":
        """The given rows, unchecked: `levels` and codes stay, and a column may turn constant."""
        groups = None if self.groups is None else pd.factorize(self.groups[rows])[0]
        table = replace(self, values=self.values[rows], intervened=None, groups=groups)
        return table if self.intervened is None else table.with_interventions(self.intervened[rows])

    def centred_within_groups(self) -> "Table":
        """The table with each group's mean taken from its numbers, and with no `groups`.

        This adjusts for groups under a score that does not model them. Numeric columns become
        continuous, and labels stay as they are. Each group uses up one row's worth of evidence.
        """
        if self.groups is None:
            return self
        values, sizes = self.values.copy(order="K"), np.bincount(self.groups)
        for column in np.flatnonzero(~self.labelled):
            values[:, column] -= (np.bincount(self.groups, values[:, column]) / sizes)[self.groups]
        return replace(self, values=values, levels=self.levels * self.labelled, groups=None)

    def with_interventions(self, intervened: np.ndarray) -> "Table":
        """The same table with `n x d` booleans that say which values were set.

        A column whose other rows are too few to score, or constant, becomes `parentless`.
        """
        intervened = intervened.copy()
        parentless = set(self.parentless)
        for node in np.flatnonzero(intervened.any(axis=0)).tolist():
            natural = self.values[~intervened[:, node], node]
            if len(natural) < min(MIN_ROWS, self.n_rows / 2) or np.ptp(natural) == 0:
                intervened[:, node] = False
                parentless.add(node)
        return replace(
            self,
            intervened=intervened if intervened.any() else None,
            parentless=tuple(sorted(parentless)),
        )
