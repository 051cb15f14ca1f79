"""The families that a guided search chooses from, and their values under its proxy."""

from collections.abc import Iterator, Sequence

import numpy as np

from botorch_causal.data import Constraints
from botorch_causal.deadline import check_deadline
from botorch_causal.scores import Families, Family, FamilyStore, Score
from botorch_causal.scores.families import of_graphs
from botorch_causal.search.listed import Found, ListedSearch

_MOST_ADDITIONS = 24
_IDLE_ROUNDS = 6


class FamilyPool:
    """Legal families, which grow in number round those that a search finds useful.

    Args:
        proxy: A fitted cheap score.
        constraints: The legal DAGs.

    Attributes:
        store: The families, with the proxy's values. Row `i` is node `i`'s required parents.

    Example:
        >>> from botorch_causal.scores import ProxyBIC
        >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
        >>> proxy = ProxyBIC().fit({"a": a, "b": b, "y": a + b + noise})
        >>> pool = FamilyPool(proxy, Constraints.free(3))
        >>> *_, best = pool.explore(np.arange(3), np.random.default_rng(0))
        >>> list(pool.store.families(best.rows))
        [(0, ()), (1, ()), (2, (0, 1))]
    """

    def __init__(self, proxy: Score, constraints: Constraints) -> None:
        self.proxy, self.constraints = proxy, constraints
        self.store = FamilyStore(constraints.n_nodes)
        self.admit(of_graphs(constraints.required))

    def admit(self, families: Sequence[Family]) -> np.ndarray:
        """Add legal families if they are new, and return the row of each."""
        self.store.fill(families, lambda new: [(new, self.proxy.compute(new))])
        return self.store.find(families)

    @property
    def families(self) -> Families:
        """All the families, by row."""
        return self.store.families(np.arange(len(self.store)))

    def dag(self, found: Found) -> np.ndarray:
        """What a search over the pool found, as `d x d` booleans."""
        return self.store.masks(found.rows).T

    def removals(self, node: int, parents: tuple[int, ...]) -> list[Family]:
        """The legal families with one parent fewer."""
        optional = (u for u in parents if not self.constraints.required[u, node])
        return [(node, tuple(p for p in parents if p != u)) for u in optional]

    def additions(self, node: int, parents: tuple[int, ...]) -> Families:
        """The legal families with one parent more."""
        free = self.constraints.allowed[:, node] & (len(parents) < self.constraints.max_parents)
        free[list(parents)] = False
        sets = np.empty((np.count_nonzero(free), len(parents) + 1), dtype=np.int64)
        sets[:, :-1], sets[:, -1] = parents, np.flatnonzero(free)
        sets.sort(axis=1)
        starts = np.arange(len(sets) + 1) * sets.shape[1]
        return Families(np.full(len(sets), node), starts, sets.ravel())

    def relatives(self, node: int, parents: tuple[int, ...]) -> list[Family]:
        """The removals, and the families with two more parents that may matter only together."""
        allowed, found = self.constraints.allowed[:, node], self.removals(node, parents)
        for pair in self.proxy.joint_parents(node):
            members = tuple(sorted({*parents, *pair}))
            if allowed[list(pair)].all() and len(members) <= self.constraints.max_parents:
                found.append((node, members))
        return found

    def explore(self, order: np.ndarray, rng: np.random.Generator) -> Iterator[Found]:
        """Maximise the proxy, starting from an order, and yield the best DAG after each round.

        A round adds the promising relatives of every family that one move in the order would use.
        """
        proxy, d = self.proxy, len(order)
        grown: set[int] = set()
        new, patience, record, idle = list(range(d)), 0, -np.inf, 0
        while True:
            grown.update(new)
            fresh = [self._promising(family) for family in self.store.families(np.array(new, int))]
            if fresh:
                self.admit(Families.concatenate(fresh))
            families = self.families
            values = self.store.values - proxy.penalty.of(families)
            search = ListedSearch(families, values, self.constraints.required)
            yield (found := search.improve(order, patience, int(rng.integers(1 << 31))))
            idle = 0 if found.total > record + search.tolerance else idle + 1
            order, record = found.order, found.total
            new = [row for row in search.within_reach(order).tolist() if row not in grown]
            if patience and idle and (not new or idle >= _IDLE_ROUNDS):
                return
            if not new or idle >= _IDLE_ROUNDS // 2:
                patience = thorough(d)

    def _promising(self, family: Family) -> Families:
        check_deadline()
        larger, alone = self.additions(*family), Families.of([family])
        both = Families.concatenate([alone, larger])
        values = self.proxy.compute(both) - self.proxy.penalty.of(both)
        best = np.argsort(-values[1:], kind="stable")[:_MOST_ADDITIONS]
        better = larger[best[values[1:][best] > values[0]]]
        return Families.concatenate([better, Families.of(self.relatives(*family))])


def thorough(n_nodes: int) -> int:
    """The patience of a search whose end is taken for the optimum."""
    return 100 + 5 * n_nodes
