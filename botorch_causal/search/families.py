"""The search's state, and the moves that improve one parent set."""

from typing import NamedTuple

import numpy as np

from botorch_causal.search.bits import flip, has
from botorch_causal.search.cholesky import fit
from botorch_causal.search.loops import inlined, inner, pasted, trailing_zeros, variable
from botorch_causal.search.memo import Memo, stored_value

NOBODY = -1


class Ordering(NamedTuple):
    """An order of the nodes, a DAG that follows it, and the rules that the DAG obeys.

    Families are kept in `3d + 2` rows. Row u is node u's family. Row d + u is what u would have
    once a moving node had passed it, and row 2d + u what it has in the best DAG so far. Row 3d is
    the moving node's family at its best position, and the last is spare.
    """

    memo: Memo
    allowed: np.ndarray  # d x words: each node's possible parents
    required: np.ndarray  # d x words
    max_parents: int
    order: np.ndarray  # d
    parents: np.ndarray  # rows x words
    promising: np.ndarray  # rows x words: the parents that might improve each family
    sizes: np.ndarray  # rows
    keys: np.ndarray  # rows
    values: np.ndarray  # rows: NaN while one that is needed is wanted
    earlier: np.ndarray  # 1 x words: the nodes that a family may now have as parents
    changed: np.ndarray  # d: whose row d + u is in use
    active: np.ndarray  # d: who is worth trying to move


@inner
def copy_family(state: Ordering, row: int, into: int) -> None:
    parents, promising = state.parents, state.promising
    for word in range(parents.shape[1]):
        parents[into, word], promising[into, word] = parents[row, word], promising[row, word]
    state.sizes[into], state.keys[into] = state.sizes[row], state.keys[row]
    state.values[into] = state.values[row]


@inlined
def toggle(state: Ordering, row: int, other: int) -> None:
    flip(state.parents, row, other)
    state.sizes[row] += 1 if has(state.parents, row, other) else -1
    state.keys[row] ^= state.memo.parent_words[other]


@inner
def refit(state: Ordering, row: int, node: int) -> None:
    """Improve the family of `node` that is in `row`, a parent at a time.

    If the family is full, also try to replace each of its parents.
    """
    d, values, only = len(state.order), state.values, variable(0)
    trial, left_out, complete = row, variable(NOBODY), True
    while left_out < d:
        _climb(state, trial, node)
        complete &= not np.isnan(values[trial])
        if left_out != NOBODY:
            flip(state.earlier, only, left_out)
            if complete and values[trial] > values[row] + state.memo.tolerance:
                copy_family(state, trial, row)
                left_out = NOBODY
        elif not complete or state.sizes[row] < state.max_parents:
            return
        left_out += 1
        while left_out < d and (
            not has(state.parents, row, left_out) or has(state.required, node, left_out)
        ):
            left_out += 1
        if left_out < d:
            trial = 3 * d + 1
            copy_family(state, row, trial)
            toggle(state, trial, left_out)
            flip(state.earlier, only, left_out)
    if not complete:
        values[row] = np.nan


@pasted
def _climb(state: Ordering, row: int, node: int) -> None:
    """Add or drop the best parent for as long as that pays."""
    memo, fits, parents = state.memo, state.memo.fits, state.parents
    reached = -np.inf
    while True:
        key = state.keys[row]
        slot = key & (len(fits.keys) - 1)
        if not memo.linear:
            own = stored_value(memo, node, key, parents, row, node)
        else:
            if fits.keys[slot] != key:
                fits.keys[slot] = key
                memo.tally.work += fit(fits, node, parents, row, slot)
                memo.tally.fits += 1
            own = fits.values[slot]
        best, chosen, complete = 0.0, NOBODY, not np.isnan(own)
        is_full = state.sizes[row] >= state.max_parents
        for word in range(parents.shape[1]):
            gainful = fits.gainful[slot, word] if memo.linear else -1
            state.promising[row, word] = state.allowed[node, word] & (-1 if is_full else gainful)
            toggles = gainful & (parents[row, word] if is_full else state.earlier[0, word])
            toggles &= state.allowed[node, word] & ~state.required[node, word]
            while toggles:
                other = 64 * word + trailing_zeros(toggles)
                toggles &= toggles - 1
                if memo.linear:
                    merit = fits.merits[slot, other]
                else:
                    merit = stored_value(memo, node, key, parents, row, other) - own
                    complete &= not np.isnan(merit)
                if merit > best:
                    best, chosen = merit, other
        state.values[row] = own if complete else np.nan
        # Rounding may have promised a gain that is not there.
        if not complete or chosen == NOBODY or own <= reached:
            return
        reached = own
        toggle(state, row, chosen)
