"""Where the compiled search reads the penalised values of families.

Linear families are fitted on the spot, with all their neighbours. Under any other score the
search looks in a `FamilyStore`. A value that it cannot find there reads as NaN and is noted as
wanted: the search then returns to Python, which fits what is wanted, and tries the step again.
"""

from typing import NamedTuple

import numpy as np

from botorch_causal.scores.store import probe
from botorch_causal.search.bits import flip
from botorch_causal.search.cholesky import Regressions
from botorch_causal.search.loops import Record, inner

TALLY = np.dtype([("wanted", np.int64), ("fits", np.int64), ("work", np.int64)])
"""Values wanted now; linear fits so far; and passes over `d` numbers, which stand in for time."""

SMALL_BATCH = 32
"""Up to this many wanted families are all different."""


class Memo(NamedTuple):
    """The arrays that values are read from."""

    linear: bool
    speculate: bool  # whether to want values that an earlier answer may make needless
    tolerance: float  # gains under this are rounding error
    tally: Record  # a TALLY
    fits: Regressions
    parent_words: np.ndarray  # d: toggling a parent XORs its word into the family's key
    slots: np.ndarray  # the store's hash table
    keys: np.ndarray  # the key in each of the store's rows
    values: np.ndarray  # the penalised value in each of the store's rows, or NaN
    wanted_keys: np.ndarray  # w
    wanted_nodes: np.ndarray  # w
    wanted_parents: np.ndarray  # w x words


@inner
def stored_value(
    memo: Memo, node: int, key: int, parents: np.ndarray, row: int, other: int
) -> float:
    """The value of `parents[row]` with `other` toggled, or as it is if `other` is the node."""
    if other != node:
        key ^= memo.parent_words[other]
    found = memo.slots[probe(memo.slots, memo.keys, key)]
    if found >= 0 and not np.isnan(memo.values[found]):
        return memo.values[found]
    # What does not fit is wanted again on the next try.
    index, is_new = memo.tally.wanted, memo.tally.wanted < len(memo.wanted_keys)
    for earlier in range(index if index < SMALL_BATCH else 0):
        is_new &= memo.wanted_keys[earlier] != key
    if is_new:
        memo.wanted_keys[index], memo.wanted_nodes[index] = key, node
        for word in range(parents.shape[1]):
            memo.wanted_parents[index, word] = parents[row, word]
        if other != node:
            flip(memo.wanted_parents, index, other)
        memo.tally.wanted += 1
    return np.nan
