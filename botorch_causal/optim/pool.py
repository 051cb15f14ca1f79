"""The families that a guided search chooses from, and their values under its proxy."""

from collections.abc import Iterator, Sequence

import numpy as np

from botorch_causal.data import Constraints
from botorch_causal.deadline import check_deadline
from botorch_causal.scores import Families, Family, FamilyStore, Score
from botorch_causal.scores.families import of_graphs
from botorch_causal.search.listed import ListedSearch

_MOST_ADDITIONS = 16
_ROUNDS = 12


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
        >>> list(of_graphs(best))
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

    def explore(self, order: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Maximise the proxy from an order and the pool, and yield the best DAG after each round.

        A family is within reach if moving one node in the order would bring it into the DAG. A
        round searches the promising relatives of those that are, and all that ever were. The
        latter join the pool.
        """
        proxy, d = self.proxy, len(order)
        seen = FamilyPool(proxy, self.constraints)
        relatives: dict[int, np.ndarray] = {}
        reach, record = seen.admit(self.families).tolist(), -np.inf
        for patience, n_rounds in ((0, _ROUNDS), (d, _ROUNDS), (thorough(d), _ROUNDS // 4)):
            for _ in range(n_rounds):
                new = [row for row in reach if row not in relatives]
                for row, family in zip(new, seen.store.families(np.array(new, int)), strict=True):
                    relatives[row] = seen.admit(self._promising(family))
                rows = np.unique(np.concatenate([list(relatives), *map(relatives.get, reach)]))
                families = seen.store.families(rows)
                values = seen.store.values[rows] - proxy.penalty.of(families)
                search = ListedSearch(families, values, self.constraints.required)
                order, chosen, total = search.improve(order, patience, int(rng.integers(1 << 31)))
                yield families[chosen].masks(d).T
                reach = rows[search.within_reach(order)].tolist()
                if total <= record + search.tolerance:
                    break
                record = total
        self.admit(seen.store.families(np.array([*relatives, *reach])))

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
