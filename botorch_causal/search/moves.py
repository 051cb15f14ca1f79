"""The search's two moves: improve one parent set, and move one node in the order."""

from typing import NamedTuple

import numpy as np

from botorch_causal.search.loops import inlined, inner
from botorch_causal.search.memo import N_WANTED, Memo, cannot_beat, open_family, value_of

ANYWHERE = NOBODY = -1


class Rules(NamedTuple):
    """`Constraints` with a row for each child."""

    allowed: np.ndarray
    required: np.ndarray
    max_parents: int


class Families(NamedTuple):
    """Parent sets, a row each."""

    parents: np.ndarray  # m x d
    keys: np.ndarray  # m
    values: np.ndarray  # m

    @classmethod
    def allocate(cls, n_rows: int, n_nodes: int) -> "Families":
        parents = np.zeros((n_rows, n_nodes), dtype=bool)
        return cls(parents, np.zeros(n_rows, dtype=np.int64), np.full(n_rows, np.nan))


class Ordering(NamedTuple):
    """An order of the nodes, and a DAG that follows it.

    Rows 0 to d - 1 of `families` are the DAG. Row d + u is what node u would have once the moving
    node had passed it, and row 2d the moving node's family at its best position.
    """

    order: np.ndarray  # d
    position: np.ndarray  # d
    families: Families
    changed: np.ndarray  # d: whose trial row differs from its family
    active: np.ndarray  # d: who is worth trying to move


@inlined
def scramble(number: int) -> int:
    """A random-looking non-negative function of `number` (SplitMix64's finaliser)."""
    bits = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def copy_family(source: Families, row: int, target: Families, into: int) -> None:
    for u in range(source.parents.shape[1]):
        target.parents[into, u] = source.parents[row, u]
    target.keys[into], target.values[into] = source.keys[row], source.values[row]


@inlined
def _toggle(memo: Memo, families: Families, row: int, other: int) -> None:
    families.parents[row, other] = not families.parents[row, other]
    families.keys[row] ^= memo.parent_words[other]


@inner
def climb(
    memo: Memo,
    rules: Rules,
    families: Families,
    position: np.ndarray,
    row: int,
    node: int,
    limit: int,
    exception: int,
) -> None:
    """Add or drop the best parent of `node`, in `row`, for as long as that pays.

    Candidates stand before position `limit`, except that the opposite holds for `exception`.
    A full parent set may also exchange one parent. The value is NaN if one is wanted.
    """
    parents, d = families.parents[row], len(position)
    reached = -np.inf
    while True:
        slot = open_family(memo, node, families.keys[row], parents)
        own = value_of(memo, slot, node, families.keys[row], parents, node)
        families.values[row] = own
        if own <= reached:  # Rounding promised a gain that is not there.
            return
        reached = own
        size = 0
        for u in range(d):
            size += parents[u]
        room = size < rules.max_parents
        best, added, dropped, complete = own + memo.tolerance, NOBODY, NOBODY, own == own
        # The first pass toggles one parent. The others each drop `left_out` and add a parent.
        for left_out in range(NOBODY, 0 if room else d):
            if left_out != NOBODY:
                if not parents[left_out] or rules.required[node, left_out]:
                    continue
                _toggle(memo, families, row, left_out)
                slot = open_family(memo, node, families.keys[row], parents)
            for u in range(d):
                if cannot_beat(memo, slot, u, best) or u == left_out:
                    continue
                if parents[u]:
                    if left_out != NOBODY or rules.required[node, u]:
                        continue
                elif (
                    (position[u] < limit) == (u == exception)
                    or not rules.allowed[node, u]
                    or not (room or left_out != NOBODY)
                ):
                    continue
                value = value_of(memo, slot, node, families.keys[row], parents, u)
                complete &= value == value
                if value > best:
                    best, added, dropped = value, u, left_out
            if left_out != NOBODY:
                _toggle(memo, families, row, left_out)
        if not complete:
            families.values[row] = np.nan
        if not complete or added == NOBODY:
            return
        _toggle(memo, families, row, added)
        if dropped != NOBODY:
            _toggle(memo, families, row, dropped)


@inlined
def _worth_adding(memo: Memo, rules: Rules, families: Families, row: int, node: int, u: int) -> int:
    """1 if `u` may improve the family in `row`, 0 if not, and -1 if a value is wanted."""
    if not rules.allowed[node, u]:
        return 0
    parents, key = families.parents[row], families.keys[row]
    if rules.max_parents < len(parents) - 1:
        size = 0
        for other in range(len(parents)):
            size += parents[other]
        if size >= rules.max_parents:
            return 1
    value = value_of(memo, open_family(memo, node, key, parents), node, key, parents, u)
    return -1 if value != value else int(value > families.values[row] + memo.tolerance)


@inner
def move(memo: Memo, rules: Rules, state: Ordering, node: int, target: int, noise: int) -> bool:
    """Move `node` by adjacent swaps towards position `target`, or to its best position.

    Ties between positions are broken by `noise`, so the search drifts across equivalent DAGs.
    Returns False, with nothing changed, if values are wanted.
    """
    families, order, position = state.families, state.order, state.position
    d, start = len(order), position[node]
    moving, at_best = d + node, 2 * d
    tolerance = memo.tolerance
    for u in range(d):
        tolerance += 1e-12 * abs(families.values[u])
    best_gain, best_position, best_luck = 0.0, start, scramble(noise + start)
    copy_family(families, node, families, at_best)
    for step in (-1, 1):
        end = target if target != ANYWHERE else (0 if step < 0 else d - 1)
        copy_family(families, node, families, moving)
        others_gain, stalled, saved = 0.0, False, np.int64(0)
        for place in range(start + step, end + step, step):
            other = order[place]
            if rules.required[node, other] or rules.required[other, node]:
                break
            state.changed[other] = False
            # Of the two that swap, one may lose a parent and the other gain one.
            for child, row, parent in ((node, moving, other), (other, other, node)):
                is_mover = child == node
                if is_mover and stalled:
                    continue
                loses = is_mover == (step < 0)
                if loses:
                    verdict = int(families.parents[row, parent])
                else:
                    verdict = _worth_adding(memo, rules, families, row, child, parent)
                if verdict > 0:
                    if not is_mover:
                        copy_family(families, other, families, d + other)
                        state.changed[other] = True
                    trial = d + child
                    if loses:
                        _toggle(memo, families, trial, parent)
                    limit = place + 1 if is_mover and step > 0 else place
                    exception = NOBODY if is_mover else node
                    climb(memo, rules, families, position, trial, child, limit, exception)
                    if not is_mover:
                        others_gain += families.values[trial] - families.values[other]
                if is_mover:
                    stalled = np.isnan(families.values[moving])
                    stalled |= verdict < 0 and not memo.speculate
            gain = others_gain + families.values[moving] - families.values[node]
            if target == ANYWHERE:
                if not gain >= best_gain - tolerance:
                    continue
                luck = scramble(noise + place)
                if gain <= best_gain + tolerance and luck < best_luck:
                    continue
                best_gain, best_luck = max(gain, best_gain), luck
            best_position = place
            if saved != families.keys[moving]:
                copy_family(families, moving, families, at_best)
                saved = families.keys[moving]
    if memo.counters[N_WANTED]:
        return False
    _commit(state, node, best_position, target != ANYWHERE or best_gain > tolerance)
    return True


@inlined
def _commit(state: Ordering, node: int, destination: int, wake: bool) -> None:
    """Make the move. If `wake`, nodes whose edges it touches become worth trying again."""
    families, order, d = state.families, state.order, len(state.order)
    start = state.position[node]
    step = 1 if destination > start else -1
    for place in range(start, destination + step, step):
        arrived = place == destination
        child = node if arrived else order[place + step]
        order[place], state.position[child] = child, place
        trial = 2 * d if arrived else d + child
        if (arrived or state.changed[child]) and families.keys[trial] != families.keys[child]:
            if wake:
                state.active[child] = True
                for u in range(d):
                    state.active[u] |= families.parents[child, u] != families.parents[trial, u]
            copy_family(families, trial, families, child)
