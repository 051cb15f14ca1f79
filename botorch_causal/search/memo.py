"""Where the compiled search reads the penalised values of families.

A family's key is the XOR of random words for its node and parents, so that toggling a parent
costs one XOR. Linear families are fitted on the spot, a row of neighbours at a time. Under any
other score a value that is not in the table reads as NaN and is noted as wanted: the search
then returns to Python, which fits what is wanted, and tries the same step again.
"""

from typing import NamedTuple

import numpy as np

from botorch_causal.search.cholesky import Regressions, fill_row
from botorch_causal.search.loops import entry_point, inlined, inner

N_WANTED, N_ROWS_FILLED = range(2)


class Memo(NamedTuple):
    """The arrays behind `value_of`. A key of 0 marks an empty slot."""

    linear: bool
    speculate: bool  # whether to want values that an earlier answer may make needless
    tolerance: float  # gains under this are rounding error
    node_words: np.ndarray  # d
    parent_words: np.ndarray  # d
    counters: np.ndarray
    keys: np.ndarray  # slots; a power of two, or that many for each node if linear
    values: np.ndarray  # slots x d if linear, else slots x 1
    wanted_keys: np.ndarray  # w
    wanted_nodes: np.ndarray  # w
    wanted_parents: np.ndarray  # w x d
    fits: Regressions
    ways: int  # linear slots for each node


@inlined
def open_family(memo: Memo, node: int, key: int, parents: np.ndarray) -> int:
    """Make a family's neighbours readable, until the next is opened. Returns its slot."""
    if not memo.linear:
        return 0
    slot = node * memo.ways + (key & (memo.ways - 1))
    if memo.keys[slot] != key:
        fill_row(memo.fits, node, parents, memo.values[slot])
        memo.keys[slot] = key
        memo.counters[N_ROWS_FILLED] += 1
    return slot


@inlined
def value_of(memo: Memo, slot: int, node: int, key: int, parents: np.ndarray, other: int) -> float:
    """The open family's value with the parent `other` toggled; as it is if `other == node`."""
    if memo.linear:
        return memo.values[slot, other]
    if other != node:
        key ^= memo.parent_words[other]
    slot = _find(memo.keys, key)
    if memo.keys[slot]:
        return memo.values[slot, 0]
    _want(memo, node, key, parents, other)
    return np.nan


@inlined
def cannot_beat(memo: Memo, slot: int, other: int, value: float) -> bool:
    """Whether a toggle is known, at no cost, to be no better than `value`."""
    return memo.linear and memo.values[slot, other] <= value


@inlined
def _find(keys: np.ndarray, key: int) -> int:
    slot = key & (len(keys) - 1)
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@inner
def _want(memo: Memo, node: int, key: int, parents: np.ndarray, other: int) -> None:
    index = memo.counters[N_WANTED]
    if index < len(memo.wanted_keys):  # What does not fit is wanted again on the next try.
        memo.wanted_keys[index], memo.wanted_nodes[index] = key, node
        for u in range(len(parents)):
            memo.wanted_parents[index, u] = parents[u] != (u == other and u != node)
        memo.counters[N_WANTED] += 1


@entry_point
def store(keys: np.ndarray, values: np.ndarray, new_keys: np.ndarray, new: np.ndarray) -> None:
    """Put values into a table that has room for them."""
    for index in range(len(new_keys)):
        slot = _find(keys, new_keys[index])
        keys[slot], values[slot, 0] = new_keys[index], new[index]
