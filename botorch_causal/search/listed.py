"""Order search over an explicit list of families, whose values cost nothing to read."""

from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
import numpy as np

from botorch_causal.compiled import jit
from botorch_causal.deadline import check_deadline
from botorch_causal.graphs import topological_order
from botorch_causal.scores import Families

_MODULUS = 2**31 - 1  # Of Lehmer's generator.
_RIVAL_PATIENCE = 6


class _Lists(NamedTuple):
    """Families node by node, the best first."""

    first: np.ndarray  # d + 1: where each node's families begin
    starts: np.ndarray  # m + 1: where each family's parents begin
    parents: np.ndarray
    values: np.ndarray  # m
    nodes: np.ndarray  # m
    first_use: np.ndarray  # d + 1: where each node's `uses` begin
    uses: np.ndarray  # the families that have it as a parent, in order
    precedes: np.ndarray  # d x d: whether the row must come before the column


class Found(NamedTuple):
    """An order, the row of each node's family, and the sum of their values."""

    order: np.ndarray
    rows: np.ndarray
    total: float


class ListedSearch:
    """Finds the best DAG that is made of the given families.

    Args:
        families: `m` legal families. Each node's family of required parents must be among them.
        values: Their `m` penalised values; NaN leaves a family out.
        required: `d x d` booleans, true for the edges that every DAG has.

    Attributes:
        tolerance: Differences between totals under this are rounding error.

    Example:
        >>> families = Families.of([(0, ()), (1, ()), (0, (1,)), (1, (0,))])
        >>> search = ListedSearch(families, np.array([0.0, 0, 5, 3]), np.zeros((2, 2), bool))
        >>> search.improve(np.arange(2)).rows
        array([2, 1])
    """

    def __init__(self, families: Families, values: np.ndarray, required: np.ndarray) -> None:
        d, given = len(required), np.flatnonzero(~np.isnan(values))
        self._rows = given[np.lexsort((-values[given], families.nodes[given]))]
        ranked = families[self._rows]
        everyone, by_parent = np.arange(d + 1), np.argsort(ranked.parents, kind="stable")
        self._lists = _Lists(
            ranked.nodes.searchsorted(everyone),
            ranked.starts,
            ranked.parents,
            values[self._rows],
            ranked.nodes,
            ranked.parents[by_parent].searchsorted(everyone),
            np.arange(len(ranked)).repeat(ranked.sizes)[by_parent],
            required.copy(),
        )
        self._required = required
        self.tolerance = 1e-10 * float(np.abs(self._lists.values).max())

    def improve(
        self,
        order: np.ndarray,
        patience: int = 0,
        seed: int = 0,
        pair: tuple[int, int] | None = None,
    ) -> Found:
        """Descend from an order, then perturb it until `patience` tries in a row have failed.

        Args:
            order: `d` nodes, with required parents before their children.
            patience: Perturbations that may fail.
            seed: The source of all randomness.
            pair: Two nodes that must come in this order, with no required path against it. The
                search then starts at these two and stays near them.
        """
        lists, d = self._lists, len(order)
        position, chosen, active = np.argsort(order), np.empty(d, np.int64), np.zeros(d, bool)
        focus = np.arange(d) if pair is None else np.array(pair)
        active[focus] = True
        if pair:
            lists.precedes[pair] = True
        _walk(lists, position, chosen, active, focus, patience, self.tolerance, seed % _MODULUS)
        if pair:
            lists.precedes[pair] = self._required[pair]
        return Found(np.argsort(position), self._rows[chosen], float(lists.values[chosen].sum()))

    def rivals(self, order: np.ndarray, dag: np.ndarray) -> Iterator[tuple[tuple[int, int], Found]]:
        """For each edge of a DAG, the best DAG in which its target comes before its source.

        Args:
            order: The best order, from which each search starts.
            dag: `d x d` booleans. Edges that the required ones force are passed over.
        """
        forced = nx.DiGraph(np.argwhere(self._required).tolist())
        rank = np.argsort(topological_order(dag))
        cheapest: dict[int, Found] = {}
        for source, target in sorted(
            np.argwhere(dag).tolist(), key=lambda e: rank[e[::-1]].tolist()
        ):
            if source in forced and target in forced and nx.has_path(forced, source, target):
                continue
            check_deadline()
            # Turning an edge round may be free once those above it have been, as in a chain.
            starts = [
                order,
                *(cheapest[node].order for node in (source, target) if node in cheapest),
            ]
            tries = (
                self.improve(start, _RIVAL_PATIENCE, source, (target, source)) for start in starts
            )
            rival = max(tries, key=lambda found: found.total)
            if target not in cheapest or rival.total > cheapest[target].total:
                cheapest[target] = rival
            yield (source, target), rival

    def within_reach(self, order: np.ndarray) -> np.ndarray:
        """The rows of the families that would be chosen after moving any one node."""
        d, seen = len(order), np.zeros(len(self._rows), dtype=bool)
        position, gains, others = np.argsort(order), np.zeros(d + 1), np.zeros(d, np.int64)
        chosen = np.array(
            [_best(self._lists, position, self._lists.first[u], -1) for u in range(d)]
        )
        for node in range(d):
            _gains(self._lists, position, chosen, node, gains, others, seen)
            seen[others] = True
        return self._rows[seen]


@jit(_nrt=False)
def _best(lists: _Lists, position: np.ndarray, family: int, banned: int) -> int:
    """The first family from this one on whose parents precede its node, and are not `banned`."""
    node = lists.nodes[family]
    while family < lists.first[node + 1] - 1:
        fits = True
        for member in range(lists.starts[family], lists.starts[family + 1]):
            parent = lists.parents[member]
            if parent == banned or position[parent] > position[node]:
                fits = False
                break
        if fits:
            break
        family += 1
    return family


@jit(_nrt=False)
def _gains(
    lists: _Lists,
    position: np.ndarray,
    chosen: np.ndarray,
    node: int,
    gains: np.ndarray,
    others: np.ndarray,
    seen: np.ndarray,
) -> None:
    """Set `gains[p]` to the total with `node` moved to position `p`, up to a constant.

    `others[u]` becomes the family that `u` would have once the node had passed it, and the node's
    own best families are marked in `seen`.
    """
    d, here = len(position), position[node]
    for u in range(d):
        gains[u], others[u] = 0.0, chosen[u]
    for use in range(lists.first_use[node], lists.first_use[node + 1]):
        family = lists.uses[use]
        child = lists.nodes[family]
        if position[child] > here:
            if family == chosen[child]:
                others[child] = _best(lists, position, family, node)
                gains[position[child]] -= lists.values[family] - lists.values[others[child]]
        elif family < others[child]:
            fits = True
            for member in range(lists.starts[family], lists.starts[family + 1]):
                parent = lists.parents[member]
                if parent != node and position[parent] > position[child]:
                    fits = False
                    break
            if fits:
                others[child] = family
                gains[position[child] + 1] -= lists.values[family] - lists.values[chosen[child]]
    for place in range(d - 1):
        gains[place + 1] += gains[place]
    end = d
    for family in range(lists.first[node], lists.first[node + 1]):
        begin = 0
        for member in range(lists.starts[family], lists.starts[family + 1]):
            place = position[lists.parents[member]]
            place += place < here
            if place > begin:
                begin = place
                if begin >= end:
                    break
        if begin < end:
            seen[family] = True
            for place in range(begin, end):
                gains[place] += lists.values[family]
            end = begin
            if not end:
                break


@jit
def _walk(
    lists: _Lists,
    position: np.ndarray,
    chosen: np.ndarray,
    active: np.ndarray,
    focus: np.ndarray,
    patience: int,
    tolerance: float,
    noise: int,
) -> None:
    """Iterated local search, in place. Perturbations begin at one of the nodes in `focus`."""
    d, nobody = len(position), np.int64(-1)
    gains, seen = np.empty(d + 1), np.empty(len(lists.values), np.bool_)
    others, kept = np.empty(d, np.int64), np.empty(2 * d, np.int64)
    for u in range(d):
        chosen[u] = _best(lists, position, lists.first[u], nobody)
    record, failures, kicks, node = -np.inf, 0, 0, focus[0]
    while True:
        noise = (noise * 48271 + 11) % _MODULUS
        for _ in range(0 if kicks else d):
            if active[node]:
                break
            node = node + 1 if node < d - 1 else 0
        if not kicks and not active[node]:  # A descent has ended: keep it, or go back.
            total = 0.0
            for u in range(d):
                total += lists.values[chosen[u]]
            failures = 0 if total > record + tolerance else failures + 1
            for u in range(d):
                if total >= record - tolerance:
                    kept[u], kept[d + u] = position[u], chosen[u]
                else:
                    position[u], chosen[u] = kept[u], kept[d + u]
            record = total if total > record else record
            if failures >= patience:
                return
            kicks, node = 2 + noise % 3, focus[noise // 3 % len(focus)]
            continue

        here, low, high = position[node], 0, d - 1
        for u in range(d):
            place = position[u] - (position[u] > here)
            if lists.precedes[u, node] and place >= low:
                low = place + 1
            if lists.precedes[node, u] and place < high:
                high = place
        if low > high:  # Another node must make room first.
            active[node], kicks = False, 0
            continue
        _gains(lists, position, chosen, node, gains, others, seen)
        # A kick goes to a random place. So do ties, and the search drifts among equivalent DAGs.
        goal = start = low + noise % (high - low + 1)
        for step in range(0 if kicks else high - low + 1):
            place = start + step if start + step <= high else start + step - (high - low + 1)
            if gains[place] > gains[goal] + tolerance:
                goal = place
        wake = kicks > 0 or not low <= here <= high or gains[goal] > gains[here] + tolerance
        for u in range(d):
            shift = np.int64(goal <= position[u] < here) - np.int64(here < position[u] <= goal)
            position[u] += shift
            others[u] = others[u] if shift else chosen[u]
        position[node], active[node] = goal, kicks > 0
        others[node] = _best(lists, position, lists.first[node], nobody)

        mover, best_luck = node, 0
        for u in range(d):
            before, chosen[u] = chosen[u], others[u]
            if not wake or (before == chosen[u] and u != mover):
                continue
            for side in range(2):
                family = chosen[u] if side else before
                for member in range(lists.starts[family], lists.starts[family + 1]):
                    parent = lists.parents[member]
                    active[parent] = active[u] = True
                    # The next node to be thrown is a neighbour: mistakes involve adjacent nodes.
                    neighbour = parent if u == mover else u
                    if kicks and noise * (neighbour + 7) % 1009 >= best_luck:
                        node, best_luck = neighbour, noise * (neighbour + 7) % 1009
        kicks -= kicks > 0
