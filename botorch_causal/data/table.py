"""A user's table once it has been checked."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np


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
    """

    values: np.ndarray
    names: tuple[Hashable, ...]
    labelled: np.ndarray
    levels: np.ndarray
    intervened: np.ndarray | None
    positions: np.ndarray
    n_dropped: int = 0

    @property
    def n_rows(self) -> int:
        return self.values.shape[0]

    @property
    def n_columns(self) -> int:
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
        """The same table with its columns in the given order."""
        return Table(
            values=np.ascontiguousarray(self.values[:, order]),
            names=tuple(self.names[column] for column in order),
            labelled=self.labelled[order],
            levels=self.levels[order],
            intervened=None if self.intervened is None else self.intervened[:, order],
            positions=self.positions[order],
            n_dropped=self.n_dropped,
        )
