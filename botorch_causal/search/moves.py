"""Moving one node through the order."""

import numpy as np

from botorch_causal.search.bits import flip, has
from botorch_causal.search.families import Ordering, copy_family, refit, toggle
from botorch_causal.search.loops import inlined, inner, trailing_zeros, variable
from botorch_causal.search.memo import stored_value

ANYWHERE = -1


@inlined
def scramble(number: int) -> int:
    """A random-looking non-negative function of `number` (SplitMix64's finaliser)."""
    bits = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def _gumbel(number: int) -> float:
    """With this added to each, options are best in proportion to their exponentials."""
    return -np.log(-np.log((scramble(number) + 0.5) * 0.5**63))


@inner
def move(state: Ordering, node: int, target: int, heat: float, depth: float, noise: int) -> bool:
    """Move `node` by adjacent swaps, towards a position or to a good one.

    Args:
        state: What is changed.
        node: Who moves.
        target: The position, or `ANYWHERE`.
        heat: Without a target, DAGs are chosen in proportion to `exp(gain / heat)`. Even the least
            heat breaks ties, and so lets the search drift across equivalent DAGs.
        depth: The node goes no further once it has lost this much.
        noise: The source of randomness.

    Returns:
        False, with nothing changed, if values are wanted.
    """
    memo, order, values = state.memo, state.order, state.values
    parents, promising, earlier = state.parents, state.promising, state.earlier
    d, start, zero = len(order), variable(0), variable(0)
    while order[start] != node:
        start += 1
    # The best DAG is the same at all positions from `first` to `last`.
    first = last = start
    best_gain, best_luck, highest = 0.0, heat * _gumbel(noise + start), 0.0
    moving, at_best = d + node, 3 * d
    copy_family(state, node, at_best)
    step = -1
    while step <= 1:
        end = target if target != ANYWHERE else (0 if step < 0 else d - 1)
        for word in range(earlier.shape[1]):
            earlier[0, word] = 0
        for place in range(start + (step < 0)):
            flip(earlier, zero, order[place])
        copy_family(state, node, moving)
        others_gain, on_best, stalled, place = 0.0, last == start, False, start
        while (end - place) * step > 0:
            place += step
            other = order[place]
            flip(earlier, zero, other)
            # Of the two that swap, one may lose a parent and the other gain one.
            mine = has(parents if step < 0 else promising, moving, other) and not stalled
            theirs = state.changed[other] = has(promising if step < 0 else parents, other, node)
            if (mine or theirs or stalled) and (
                has(state.required, node, other) or has(state.required, other, node)
            ):
                break
            if not memo.linear and (theirs if step < 0 else mine):
                row, child, parent = (other, other, node) if step < 0 else (moving, node, other)
                if state.sizes[row] < state.max_parents:
                    value = stored_value(memo, child, state.keys[row], parents, row, parent)
                    if step < 0:
                        theirs = state.changed[other] = value > values[row]
                    else:
                        mine, stalled = value > values[row], np.isnan(value) and not memo.speculate
            if mine:
                if step < 0:
                    toggle(state, moving, other)
                refit(state, moving, node)
                stalled = np.isnan(values[moving])
            if theirs:
                copy_family(state, other, d + other)
                if step > 0:
                    toggle(state, d + other, node)
                refit(state, d + other, other)
                others_gain += values[d + other] - values[other]
            if mine or theirs:
                gain = others_gain + values[moving] - values[node]
                if gain < highest - depth:
                    break
                highest = gain if gain > highest else highest
                luck = gain + heat * _gumbel(noise + place)
                on_best = luck > best_luck or target != ANYWHERE
                if on_best:
                    best_gain, best_luck, first, last = gain, luck, place, place
                    copy_family(state, moving, at_best)
            if on_best:
                first, last = (place, last) if step < 0 else (first, place)
        step += 2
    if memo.tally.wanted:
        return False
    wake = target != ANYWHERE or best_gain > 10 * heat
    _commit(state, start, first + noise % (last - first + 1), wake)
    return True


@inner
def _commit(state: Ordering, start: int, destination: int, wake: bool) -> None:
    """Make the move. If `wake`, nodes whose edges it touches become worth trying again."""
    order, parents, d = state.order, state.parents, len(state.order)
    node, place, step = order[start], start, 1 if destination > start else -1
    while place != destination + step:
        arrived = place == destination
        child = order[place] = node if arrived else order[place + step]
        trial = 3 * d if arrived else d + child
        if (arrived or state.changed[child]) and state.keys[trial] != state.keys[child]:
            state.active[child] |= wake
            for word in range(parents.shape[1] if wake else 0):
                differ = parents[child, word] ^ parents[trial, word]
                while differ:
                    state.active[64 * word + trailing_zeros(differ)] = True
                    differ &= differ - 1
            copy_family(state, trial, child)
        place += step
