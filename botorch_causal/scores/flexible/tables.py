"""Probability tables for the proxy, since a regression misjudges families of categories."""

import numpy as np

from botorch_causal.data import Table
from botorch_causal.scores.discrete import DiscreteBIC
from botorch_causal.scores.families import Families
from botorch_causal.scores.flexible.column import MOST_INDICATORS
from botorch_causal.scores.flexible.levels import CELL_PRICE


class Tables:
    """Counts the families that are made of categories, and of numbers with two or three values.

    Args:
        table: The data.
        most_cells: If those columns have more cells than this, counting is too slow to be done.
    """

    def __init__(self, table: Table, most_cells: int) -> None:
        self._counted = table.labelled & ~table.ordered & (table.levels <= MOST_INDICATORS)
        self._counted |= np.isin(table.levels, (2, 3))
        size = np.count_nonzero(self._counted)
        if size < 2 or size * table.n_rows > most_cells or table.groups is not None:
            self._counted[:] = False
            return
        self._place = np.cumsum(self._counted) - 1
        self._score = DiscreteBIC(edge_discount=0).fit(
            table.reordered(np.flatnonzero(self._counted))
        )
        self._sizes = (table.row_counts() * (table.levels - 1))[self._counted]
        self._alone = self._score.compute([(node, ()) for node in range(size)])

    def corrected(self, families: Families, values: np.ndarray) -> np.ndarray:
        """A regression's `values`, or the table's where all columns have few values and it wins."""
        owner = np.arange(len(families)).repeat(families.sizes)
        strangers = np.bincount(owner, ~self._counted[families.parents], len(families))
        if not (chosen := self._counted[families.nodes] & (strangers == 0)).any():
            return values
        batch, score = families[chosen], self._score
        batch = Families(self._place[batch.nodes], batch.starts, self._place[batch.parents])
        alone, size = self._alone[batch.nodes], self._sizes[batch.nodes]
        prices = CELL_PRICE * (score.penalty.of(batch) - score.penalty.child[batch.nodes])
        # A regression's gain has no bound, but a category has only its entropy to lose.
        bounded = -np.expm1(-values[chosen] / size) * np.minimum(size, -alone)
        values[chosen] = np.maximum(score.compute(batch) - alone - prices, bounded)
        return values
