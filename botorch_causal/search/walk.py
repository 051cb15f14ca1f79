"""Iterated local search: descend, perturb, descend again, and keep the better order."""

from typing import NamedTuple

import numpy as np

from botorch_causal.search.loops import entry_point, inlined
from botorch_causal.search.memo import N_WANTED, Memo
from botorch_causal.search.moves import (
    ANYWHERE,
    NOBODY,
    Families,
    Ordering,
    Rules,
    climb,
    copy_family,
    move,
    scramble,
)

FINISHED, PAUSED, WANTS_VALUES = range(3)
SEED, STEP, KICKS_LEFT, KICKED, FAILURES, DESCENT_STEPS, N_COUNTERS = range(7)

# Rounding in a nearly singular table could otherwise keep a descent going for ever.
_MOST_STEPS_A_NODE = 200


class Walk(NamedTuple):
    """All the state of a search, so that it can stop and go on between any two steps."""

    current: Ordering
    kept_order: np.ndarray
    kept: Families
    record: np.ndarray  # the best total so far
    counters: np.ndarray


@entry_point
def advance(memo: Memo, rules: Rules, walk: Walk, patience: int, n_steps: int) -> int:
    """Take up to `n_steps` steps, or until `patience` perturbations in a row have failed."""
    state, counters = walk.current, walk.counters
    families, d = state.families, len(state.order)
    for node in range(d):
        if np.isnan(families.values[node]):
            climb(memo, rules, families, state.position, node, node, state.position[node], NOBODY)
    if memo.counters[N_WANTED]:
        return WANTS_VALUES
    for _ in range(n_steps):
        # Randomness is a function of the step, so a step that is tried again is the same step.
        noise = scramble(counters[SEED] + counters[STEP])
        kicking = counters[KICKS_LEFT] > 0
        if kicking:
            node = _neighbour(families, counters[KICKED], noise)
        else:
            node = _next_active(state.active, noise)
        if node == NOBODY or counters[DESCENT_STEPS] > _MOST_STEPS_A_NODE * d:
            _keep_the_better(walk, memo.tolerance)
            if counters[FAILURES] >= patience:
                return FINISHED
            counters[KICKS_LEFT] = 2 + scramble(noise) % 2
            counters[KICKED], counters[DESCENT_STEPS] = noise % d, 0
        elif not move(
            memo, rules, state, node, scramble(noise) % d if kicking else ANYWHERE, noise
        ):
            _want_an_even_number(memo, rules, state, node, noise)
            return WANTS_VALUES
        elif kicking:
            counters[KICKS_LEFT] -= 1
            counters[KICKED] = node
        else:
            state.active[node] = False
            counters[DESCENT_STEPS] += 1
        counters[STEP] += 1
    return PAUSED


@inlined
def _want_an_even_number(memo: Memo, rules: Rules, state: Ordering, node: int, noise: int) -> None:
    """Fill an odd batch with a fit that a later move wants, so that a second worker never idles.

    `move` changes nothing while values are wanted.
    """
    needed = memo.counters[N_WANTED]
    if memo.speculate or needed > 32:
        return
    odd = False
    for index in range(needed):
        odd ^= _is_first(memo.wanted_keys, index)
    for other in range(len(state.order)):
        if odd and state.active[other] and other != node:
            move(memo, rules, state, other, ANYWHERE, noise)
            for index in range(needed, memo.counters[N_WANTED]):
                if _is_first(memo.wanted_keys, index):
                    memo.counters[N_WANTED] = index + 1
                    return
            memo.counters[N_WANTED] = needed


@inlined
def _is_first(keys: np.ndarray, index: int) -> bool:
    first = True
    for earlier in range(index):
        first &= keys[earlier] != keys[index]
    return first


@inlined
def _next_active(active: np.ndarray, noise: int) -> int:
    chosen, count = NOBODY, 0
    for node in range(len(active)):
        count += active[node]
    skip = noise % max(count, 1)
    for node in range(len(active)):
        if active[node] and skip >= 0:
            chosen, skip = node, skip - 1
    return chosen


@inlined
def _neighbour(families: Families, node: int, noise: int) -> int:
    """A random node adjacent to `node`: mistakes in an order involve adjacent nodes."""
    chosen, best_luck = node, 0
    for other in range(families.parents.shape[1]):
        if families.parents[node, other] or families.parents[other, node]:
            luck = scramble(noise - other - 1)
            if luck > best_luck:
                chosen, best_luck = other, luck
    return chosen


@inlined
def _keep_the_better(walk: Walk, tolerance: float) -> None:
    """End a descent: keep its order if it is no worse than the best, and go back otherwise."""
    state, d = walk.current, len(walk.kept_order)
    total = 0.0
    for node in range(d):
        total += state.families.values[node]
        tolerance += 1e-12 * abs(state.families.values[node])
    walk.counters[FAILURES] = (
        0 if total > walk.record[0] + tolerance else walk.counters[FAILURES] + 1
    )
    keep = total >= walk.record[0] - tolerance
    walk.record[0] = max(total, walk.record[0])
    for node in range(d):
        state.active[node] = False
        if keep:
            walk.kept_order[node] = state.order[node]
        else:
            state.order[node], state.position[walk.kept_order[node]] = walk.kept_order[node], node
        if state.families.keys[node] != walk.kept.keys[node]:
            if keep:
                copy_family(state.families, node, walk.kept, node)
            else:
                copy_family(walk.kept, node, state.families, node)
