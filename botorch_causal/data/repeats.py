"""Finding records that a join has repeated, and telling them from natural repeats."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from botorch_causal.data.limits import MIN_ROWS
from botorch_causal.data.table import Table

_KEY_CANDIDATES = 8
_PILES = 3
_SAME_QUANTITY = 0.99


def repeated_records(table: Table) -> Iterator[tuple[np.ndarray, int, float]]:
    """Sets of columns that may repeat together: whole rows, then all but a few columns.

    Yields:
        The columns, how many pairs of them are at risk, and the inflation for such a pair.
    """
    d = table.n_columns
    distinct = np.array([len(pd.unique(column)) for column in table.values.T])
    if distinct.max() < table.n_rows:
        yield np.arange(d), d * (d - 1) // 2, _copies(table.values, np.arange(d))

    # A join that adds varying columns shows in measurements that repeat only in step. Settings
    # of a designed experiment have few values, and do not count.
    repeating = np.flatnonzero((table.levels == 0) & (distinct < 0.75 * table.n_rows))
    finest = repeating[np.argsort(-distinct[repeating], kind="stable")[:_KEY_CANDIDATES]]
    for pair in combinations(finest, 2):
        record, keys = pd.factorize(_fingerprints(table.values, np.array(pair)))
        telling = 2 * distinct > len(keys)
        if not telling[list(pair)].all():
            continue
        first = np.unique(record, return_index=True)[1]
        # Two rounded columns confuse a few records, so nearly all rows agreeing is enough.
        carried = np.array([(x == x[first][record]).mean() > 0.9 for x in table.values.T])
        if 2 * carried.sum() >= d:
            columns = np.flatnonzero(carried & telling)
            ranks = pd.DataFrame(table.values[np.ix_(first, columns)]).rank()
            unlike = np.abs(np.corrcoef(ranks, rowvar=False)) < _SAME_QUANTITY
            yield np.flatnonzero(carried), int(unlike.sum()) // 2, _copies(table.values, columns)
            return


def _copies(values: np.ndarray, columns: np.ndarray) -> float:
    """How often the average row occurs in `columns`, leaving out repeats that come naturally.

    This is the design effect of identical rows (Kish, 1965). Values that are likely enough to
    be drawn twice also turn up with one cell changed, while a copied record has no such neighbour.
    """
    record, prints = pd.factorize(_fingerprints(values, columns))
    if len(prints) == len(values) or len(prints) < MIN_ROWS:
        return 1.0
    counts, first = np.bincount(record), np.unique(record, return_index=True)[1]
    for column in columns:
        rest = prints - _cell_hashes(values[first, column], column)
        counts[pd.Index(rest).duplicated(keep=False)] = 1
    # A join repeats many records. A few large piles are floors, ceilings or blank rows.
    counts = np.minimum(counts, np.sort(counts)[-_PILES - 1])
    return 1 + float(counts @ (counts - 1)) / len(values)


def _fingerprints(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A hash of each row. It is a sum, so that one cell's share can be taken out again."""
    prints = np.zeros(len(values), dtype=np.uint64)
    for column in columns:
        prints += _cell_hashes(values[:, column], column)
    return prints


def _cell_hashes(cells: np.ndarray, column: int) -> np.ndarray:
    return pd.util.hash_array(pd.util.hash_array(cells) + np.uint64(column))
