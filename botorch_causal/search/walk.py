"""The compiled search: cool, descend, perturb, descend again, and keep the better order."""

import numpy as np

from botorch_causal.search.bits import flip, has
from botorch_causal.search.families import NOBODY, Ordering, copy_family, refit
from botorch_causal.search.loops import Record, by_reference, entry_point, inner, variable
from botorch_causal.search.memo import SMALL_BATCH
from botorch_causal.search.moves import ANYWHERE, move, scramble

FINISHED, PAUSED, WANTS_VALUES = range(3)
NO_DESCENT = -1

PROGRESS = np.dtype(
    [
        ("seed", np.int64),
        ("step", np.int64),
        ("last_step", np.int64),  # the walk ends here, converged or not
        ("hot_steps", np.int64),  # steps left at a heat
        ("heat", np.float64),
        ("cooling", np.float64),  # the heat lost at each step
        ("depth", np.float64),  # the most that a moving node may lose on its way
        ("patience", np.int64),  # perturbations in a row that may fail, or NO_DESCENT
        ("failures", np.int64),
        ("kicks_left", np.int64),
        ("kicked", np.int64),
        ("descent_steps", np.int64),
        ("record", np.float64),  # the best total at the end of a descent
    ]
)
"""What a walk is to do and how far it has come, so that it can pause between any two steps."""

# Rounding in a nearly singular table could otherwise keep a descent going for ever.
_MOST_STEPS_A_NODE = 200


@entry_point
def advance(ordering: Ordering, kept_order: np.ndarray, walk: Record, pause_at: int) -> int:
    """Take steps until the walk is finished, or wants values, or its work reaches `pause_at`."""
    state = by_reference(ordering)
    d, tally = len(kept_order), state.memo.tally
    for word in range(state.earlier.shape[1]):
        state.earlier[0, word] = 0
    for node in state.order:
        if np.isnan(state.values[node]):
            refit(state, node, node)
        flip(state.earlier, variable(0), node)
    if tally.wanted:
        return WANTS_VALUES
    tolerance = state.memo.tolerance
    for node in range(d):
        tolerance += 1e-12 * abs(state.values[node])
    while tally.work < pause_at:
        # Randomness is a function of the step, so a step that is tried again is the same step.
        noise = scramble(walk.seed + walk.step)
        target, heat = variable(ANYWHERE), tolerance / 10
        if walk.step >= walk.last_step or (walk.patience == NO_DESCENT and not walk.hot_steps):
            return FINISHED
        if walk.hot_steps:
            node, heat = walk.step % d, walk.heat
        elif walk.kicks_left:
            node, target = _neighbour(state, walk.kicked, noise), scramble(noise) % d
        else:
            node = _next_active(state.active, noise)
            if node == NOBODY or walk.descent_steps > _MOST_STEPS_A_NODE * d:
                _keep_the_better(state, kept_order, walk, tolerance)
                if walk.failures >= walk.patience:
                    return FINISHED
                walk.kicks_left, walk.kicked = 2 + scramble(noise) % 2, noise % d
                walk.descent_steps, walk.step = 0, walk.step + 1
                continue
        depth = walk.depth * (3 if walk.kicks_left else 1)
        if not move(state, node, target, heat, depth, noise):
            # Fill an odd batch with a fit that a later move wants, so that no worker of two idles.
            needed = tally.wanted
            if needed % 2 and needed < SMALL_BATCH and not state.memo.speculate:
                for other in range(d):
                    if tally.wanted == needed and state.active[other]:
                        move(state, other, variable(ANYWHERE), heat, depth, noise)
                tally.wanted = needed + (tally.wanted > needed)
            return WANTS_VALUES
        if walk.hot_steps:
            walk.hot_steps, walk.heat = walk.hot_steps - 1, heat - walk.cooling
        elif walk.kicks_left:
            walk.kicks_left, walk.kicked = walk.kicks_left - 1, node
        else:
            state.active[node] = False
            walk.descent_steps += 1
        walk.step += 1
        tally.work += 4
    return PAUSED


@inner
def _next_active(active: np.ndarray, noise: int) -> int:
    """A random one of the active nodes."""
    count = 0
    for node in range(len(active)):
        count += active[node]
    skip = noise % count if count else 0
    for node in range(len(active)):
        skip -= active[node]
        if skip < 0:
            return node
    return NOBODY


@inner
def _neighbour(state: Ordering, node: int, noise: int) -> int:
    """A random node adjacent to `node`: mistakes in an order involve adjacent nodes."""
    chosen, best_luck = node, 0
    for other in range(len(state.order)):
        if has(state.parents, node, other) or has(state.parents, other, node):
            luck = scramble(noise - other - 1)
            if luck > best_luck:
                chosen, best_luck = other, luck
    return chosen


@inner
def _keep_the_better(
    state: Ordering, kept_order: np.ndarray, walk: Record, tolerance: float
) -> None:
    """End a descent: keep its order if it is no worse than the best, and go back otherwise."""
    d, total = len(kept_order), 0.0
    for node in range(d):
        total += state.values[node]
    walk.failures = 0 if total > walk.record + tolerance else walk.failures + 1
    keep = total >= walk.record - tolerance
    walk.record = total if total > walk.record else walk.record
    for node in range(d):
        state.active[node] = False
        kept_order[node] = state.order[node] = state.order[node] if keep else kept_order[node]
        if state.keys[node] != state.keys[2 * d + node]:
            copy_family(state, node if keep else 2 * d + node, 2 * d + node if keep else node)
