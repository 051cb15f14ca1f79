"""Counting the combinations of categories that occur in a table."""

from typing import NamedTuple

import numpy as np

from botorch_causal.compiled import jit
from botorch_causal.data import Table


class Patterns(NamedTuple):
    """The `m` distinct rows of a categorical table, and how often each occurs.

    Attributes:
        codes: `d x m` small integers, from 0 to one less than the column's levels.
        levels: `d` counts of the categories that occur.
        weights: `groups x m` counts, for each group of rows that nodes are scored on.
        group: For each node, its group.
    """

    codes: np.ndarray
    levels: np.ndarray
    weights: np.ndarray
    group: np.ndarray

    @classmethod
    def of(cls, table: Table) -> "Patterns":
        columns = [np.unique(column, return_inverse=True)[1] for column in table.values.T]
        levels = np.array([column.max() + 1 for column in columns], dtype=np.int64)
        codes = np.array(columns, dtype=np.min_scalar_type(levels.max() - 1))
        keys = np.empty(table.n_rows, dtype=np.uint32)
        label(keys, codes, levels, np.arange(table.n_columns))
        _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
        groups, group = table.row_groups()
        weights = [np.bincount(pattern[rows], minlength=len(first)) for rows in groups]
        return cls(codes.take(first, axis=1), levels, np.array(weights, dtype=np.int32), group)


@jit
def fits_densely(n_cells: int, n_rows: int) -> bool:
    """Whether a table with a cell for every combination is cheaper than hashing the rows."""
    return n_cells <= 4 * n_rows + 256


@jit
def label(keys: np.ndarray, codes: np.ndarray, levels: np.ndarray, columns: np.ndarray) -> int:
    """Give rows equal `keys` just if they agree on `columns`, and return a bound on the keys."""
    keys[:] = 0
    n_keys = 1
    for column in columns:
        n_keys = refine(keys, n_keys, codes[column], levels[column])
    return n_keys


@jit
def refine(keys: np.ndarray, n_keys: int, codes: np.ndarray, n_levels: int) -> int:
    """Split `keys` by one more column. The new bound is never over a few times the rows."""
    if fits_densely(n_keys * n_levels, len(keys)):
        for row in range(len(keys)):
            keys[row] = keys[row] * np.uint32(n_levels) + codes[row]
        return n_keys * n_levels
    # Number only the combinations that occur, through a hash table under half full.
    bits = int(np.log2(len(keys))) + 2
    held, numbers = np.full(1 << bits, -1), np.empty(1 << bits, np.uint32)
    n_keys = 0
    for row in range(len(keys)):
        pair = np.int64(keys[row]) * n_levels + np.int64(codes[row])
        slot = np.int64((np.uint64(pair) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits))
        while held[slot] != pair and held[slot] >= 0:
            slot = (slot + 1) & (len(held) - 1)
        if held[slot] < 0:
            held[slot], numbers[slot] = pair, n_keys
            n_keys += 1
        keys[row] = numbers[slot]
    return n_keys


@jit
def tally(keys: np.ndarray, n_keys: int, weights: np.ndarray) -> np.ndarray:
    """The total weight of each key."""
    counts = np.zeros(n_keys, np.int32)
    for row in range(len(keys)):
        counts[keys[row]] += weights[row]
    return counts
