"""A table as the default score and its proxy read it."""

from typing import Any

import numpy as np

from botorch_causal.data import Table
from botorch_causal.scores.flexible.column import Column
from botorch_causal.scores.flexible.wild import tamed

_MOST_CELLS_KEPT = 4_000_000


class Columns:
    """A table without its wild rows, whose columns are prepared when they are first read.

    Attributes:
        edge_price: The prior's price of an edge. It grows with the number of pairs, so that the
            expected number of chance edges does not.
        row_sets: The distinct sets of rows that nodes are scored on, as indices.
        row_set_of: Which of them each node uses.
    """

    def __init__(self, table: Table) -> None:
        self.edge_price = float(np.log(table.n_rows) + 2 * np.log(table.n_columns))
        self._groups, self._ordered = table.groups, ~table.labelled | table.ordered
        self._values, kept = tamed(table)
        sets, self.row_set_of = table.row_groups()
        everything = np.arange(table.n_rows)
        self.row_sets = [everything[rows][kept[rows]] for rows in sets]
        self._recent: dict[tuple[int, int | None], Column] = {}

    def column(self, row_set: int, index: int | None) -> Column:
        """A column on one set of rows, or the groups if `index` is None."""
        rows, key = self.row_sets[row_set], (row_set, index)
        if (column := self._recent.pop(key, None)) is None:
            if index is None:
                assert self._groups is not None
                column = Column(self._groups[rows], ordered=False)
            else:
                column = Column(self._values[rows, index], self._ordered[index], seed=index + 1)
        self._recent[key] = column
        # A prepared cell takes some 200 bytes.
        if len(self._recent) > max(12, _MOST_CELLS_KEPT // len(rows)):
            self._recent.pop(list(self._recent)[0], None)  # noqa: RUF015 (threads may add keys)
        return column

    def adjusted_for(self, row_set: int) -> list[Column]:
        """The groups, which act as a parent of every node, if there are any."""
        return [] if self._groups is None else [self.column(row_set, None)]

    @property
    def groups_are_small(self) -> bool:
        """Whether there are too many groups for each to have its own feature."""
        return any(groups.wide for groups in self.adjusted_for(0))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_recent": {}}
