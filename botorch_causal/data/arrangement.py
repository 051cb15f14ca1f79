"""Recognising a table that was sorted, stacked from blocks or laid out by a design."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from botorch_causal.data.table import Table

_ABRUPT = 9  # In median sizes of a change, or six standard deviations.


class Arrangement(NamedTuple):
    """What explains the order of a table's rows.

    Attributes:
        is_sorted: Whether anything does.
        keys: `d` booleans, true for columns that the rows are sorted by or that run in cycles.
        cells: `n` codes, equal for rows with the same group, interventions and keys.
        fine_keys: The keys that `cells` leaves out, as they would leave rows on their own.
    """

    is_sorted: bool
    keys: np.ndarray
    cells: np.ndarray
    fine_keys: list[int]


def find_arrangement(table: Table, ranks: np.ndarray) -> Arrangement:
    """The arrangement of `table`, whose columns have the `n x d` `ranks`."""
    cells = np.zeros(table.n_rows, dtype=np.int64) if table.groups is None else table.groups
    if table.intervened is not None:
        for was_set in table.intervened.T[table.intervened.any(axis=0)]:
            cells = _split(cells, was_set)
    in_blocks = cells.any() and (np.diff(cells) == 0).mean() > 0.5
    tied = np.diff(cells) == 0 if in_blocks else np.ones(table.n_rows - 1, dtype=bool)
    keys = _sort_keys(ranks, table.levels > 0, tied)
    keys += [column for column, x in enumerate(ranks.T) if _cycles(x) and column not in keys]

    fine_keys = []
    for key in keys:
        if 2 * (finer := _split(cells, ranks[:, key])).max() < table.n_rows:
            cells = finer
        else:
            fine_keys.append(key)
    is_sorted = bool(keys or in_blocks or _jumps(ranks))
    return Arrangement(is_sorted, np.isin(np.arange(table.n_columns), keys), cells, fine_keys)


def _sort_keys(ranks: np.ndarray, discrete: np.ndarray, tied: np.ndarray) -> list[int]:
    """The columns that the rows are sorted by, within the runs of rows that are `tied`."""
    keys: list[int] = []
    steps = np.diff(ranks, axis=0)
    # Among few tied rows a column is in order by chance, and its order no longer matters.
    while tied.mean() > 0.1:
        within, runs = steps[tied], np.append(0, np.cumsum(~tied))
        found = (within >= 0).all(axis=0) | (within <= 0).all(axis=0)
        for column in np.flatnonzero(discrete & ~found):  # Categories may come in any order.
            n_runs = runs[-1] + np.count_nonzero(within[:, column])
            found[column] = _split(runs, ranks[:, column]).max() == n_runs
        found[keys] = False
        if not found.any():
            break
        keys += np.flatnonzero(found).tolist()
        tied = tied & ~steps[:, found].any(axis=1)
    return keys


def _cycles(column: np.ndarray) -> bool:
    """Whether the column repeats itself exactly, as a design's factor or a month does."""
    returns = np.flatnonzero((column[1:] == column[0]) & (column[:-1] != column[0])) + 1
    period = returns[0] if len(returns) else len(column)
    return 2 * period <= len(column) and np.array_equal(column[period:], column[:-period])


def _jumps(ranks: np.ndarray) -> bool:
    """Whether some column changes its level at a stroke, as where two batches meet."""
    width, sums = int(np.sqrt(len(ranks))), ranks.cumsum(axis=0)
    change = np.abs(sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width])
    usual = np.median(change, axis=0)
    return bool(((change.max(axis=0) > _ABRUPT * usual) & (usual > 0)).any())


def _split(cells: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Codes for the combinations of `cells` and the values of `column`."""
    codes = pd.factorize(column)[0]
    return pd.factorize(cells * (codes.max() + 1) + codes)[0]
