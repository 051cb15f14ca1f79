"""Bayesian optimisation of a costly score, a family at a time, from a proxy's best graph."""

from collections.abc import Iterator, Sequence

import numpy as np

from botorch_causal.deadline import check_deadline
from botorch_causal.graphs import topological_order
from botorch_causal.optim.pool import FamilyPool, thorough
from botorch_causal.scores import Families, Family, Score
from botorch_causal.scores.families import of_graphs
from botorch_causal.search.anchors import AnchoredRegression
from botorch_causal.search.listed import Found, ListedSearch

_N_PROBES = 6


class GuidedLoop:
    """Asks for the families that could plausibly improve the graph, until there are none.

    A fitted family counts at its value, a pending one at the surrogate's mean, and any other at
    the mean plus one deviation, and then two to four. The loop asks for the unfitted families of
    the DAG that is best by those counts. It also stops when the score's `patience` runs out. The
    less the proxy explains, the wider the bound and the longer that patience.

    Args:
        score: Gives the penalty. It must be a sum over nodes, and need not hold any data.
        pool: The families to begin with, and the proxy.
        starts: Legal `d x d` DAGs that are fitted first, such as the proxy's best.
        seed: The source of all randomness.

    Attributes:
        best: The best DAG of fitted families, or None until the first have been told.
        best_score: Its score.
        pending: The families that were asked for and not yet told.
        surrogate: The latest `AnchoredRegression`.

    Example:
        >>> from botorch_causal.data import Constraints
        >>> from botorch_causal.scores import FlexibleBIC, ProxyBIC
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> table = {"x": x, "y": x**2 + noise}
        >>> score = FlexibleBIC().fit(table)
        >>> pool = FamilyPool(ProxyBIC().fit(table), Constraints.free(2))
        >>> loop = GuidedLoop(score, pool, [np.zeros((2, 2), bool)])
        >>> while families := loop.ask():
        ...     loop.tell(families, score.lookup(families))
        >>> loop.best.astype(int)
        array([[0, 1],
               [0, 0]])
    """

    def __init__(
        self, score: Score, pool: FamilyPool, starts: Sequence[np.ndarray], seed: int = 0
    ) -> None:
        self.score, self.pool, self._rng = score, pool, np.random.default_rng(seed)
        self.best: np.ndarray | None = None
        self.best_score, self.pending = -np.inf, set[Family]()
        self._orders = [topological_order(start) for start in starts]
        self._known, self._score_at_gain = np.zeros(0), -np.inf
        self._additions: dict[int, tuple[Family, np.ndarray]] = {}
        self._challenged: set[tuple[int, int]] = set()
        self._beaten = np.zeros_like(starts[0], dtype=bool)  # Edges whose rivals need no more fits.
        self._n_told = self._n_told_at_gain = self._n_told_at_refresh = self._level = 0
        first = list(of_graphs(np.stack(starts)))
        # The surrogate must see what a parent is worth that the proxy passed over.
        for index in self._rng.permutation(len(first))[:_N_PROBES]:
            if larger := pool.additions(*first[index]):
                first.append(larger[int(self._rng.integers(len(larger)))])
        self._first = list(dict.fromkeys([*first, *of_graphs(pool.constraints.required)]))
        self._first_rows = pool.admit(self._first)

    def ask(self) -> list[Family]:
        """The next families to fit. If there are none and none is pending, the search is over."""
        if not self._refresh():
            return self._asked(self._first)
        d, doubt = self.score.n_nodes, 1 - self.surrogate.skill
        n_idle = self.score.patience * (d + 4) + 10 * (d * doubt) ** 2
        if self._n_told - self._n_told_at_gain <= n_idle:
            for self._level in range(self._level, len(self._widths)):  # noqa: B020
                search = self._optimistic(self._widths[self._level], self._values_of(self.pending))
                for patience in (0, thorough(d) if self._level else d):
                    hope = search.improve(self._found.order, patience, self._seed())
                    if wanted := self._asked(self.pool.store.families(hope.rows)):
                        return wanted
                if not self.pending and hope.total > self.best_score + search.tolerance:
                    self._orders, self._n_told_at_refresh = [hope.order], -1
                    return self.ask()
        # What each edge is worth will be asked in any case, and may show that it is worth nothing.
        kept = self.pool.store.families(self._found.rows)
        return self._asked([less for family in kept for less in self.pool.removals(*family)])

    def ask_rivals(self, margin: float) -> list[Family]:
        """The families of the best DAGs in which an edge of `best` is reversed.

        Each edge's first rival is asked for, and later ones if they are expected within `margin`.
        """
        if not self._refresh():
            return self._asked(self._first)
        assert self.best is not None
        search, rows = self._optimistic(0, self._values_of(self.pending)), set()
        for edge, rival in search.rivals(self._found.order, self.best & ~self._beaten):
            unfitted = rival.rows[np.isnan(self._known[rival.rows])]
            if edge not in self._challenged or rival.total > self.best_score - margin:
                rows.update(unfitted.tolist())
            self._beaten[edge] = rows.isdisjoint(unfitted.tolist())
            self._challenged.add(edge)
        return self._asked(self.pool.store.families(np.array(sorted(rows), dtype=int)))

    def ahead(self, n: int, started: Sequence[Family], values: np.ndarray) -> list[Family]:
        """Up to `n` families that later asks are likely to want. The loop does not change.

        Args:
            n: How many.
            started: Families that are being fitted, or were fitted but not told.
            values: Their values, NaN where they are not in yet.
        """
        if self.best is None:
            return []
        settled, found = self._values_of(started, values), list[Family]()
        for width in self._widths[self._level :]:
            while len(found) < n:
                hope = self._optimistic(width, settled).improve(self._found.order, 20, len(found))
                if not len(rows := hope.rows[np.isnan(settled[hope.rows])]):
                    break
                settled[rows] = self._mean[rows]
                found += self.pool.store.families(rows)
        return found[:n]

    def tell(self, families: Sequence[Family], values: np.ndarray) -> None:
        """Hand back the local values of legal families, asked for or not."""
        rows = self.pool.admit(families)
        self._pad()
        self._known[rows] = values
        self._n_told += len(rows)
        self.pending.difference_update(families)

    def fitted(self) -> tuple[Families, np.ndarray]:
        """The families that were told, and their values."""
        rows = np.flatnonzero(~np.isnan(self._known))
        return self.pool.store.families(rows), self._known[rows]

    @property
    def _widths(self) -> tuple[float, float]:
        """In deviations. The less the proxy explains, the more of the errors are surprises."""
        return 1, min(2 + 4 * (1 - self.surrogate.skill), 4)

    def _asked(self, families: Sequence[Family]) -> list[Family]:
        """Those of the families that are neither fitted nor pending, which now become pending."""
        rows = self.pool.admit(families)
        self._pad()
        unfitted = self.pool.store.families(rows[np.isnan(self._known[rows])])
        wanted = [family for family in dict.fromkeys(unfitted) if family not in self.pending]
        self.pending.update(wanted)
        return wanted

    def _refresh(self) -> bool:
        """Learn from what was told, and grow the pool. False until the first families are in."""
        check_deadline()
        self._pad()
        if np.isnan(self._known[self._first_rows]).any():
            return False
        if self._n_told == self._n_told_at_refresh:
            return True
        self._n_told_at_refresh, pool, d = self._n_told, self.pool, self.score.n_nodes
        rows = np.flatnonzero(~np.isnan(self._known))
        families, values = self.fitted()
        self.surrogate = AnchoredRegression(families, pool.store.values[rows], values, d)
        values = values - self.score.penalty.of(families)
        search = ListedSearch(families, values, pool.constraints.required)
        tries = (search.improve(order, 20 + d, self._seed()) for order in self._orders)
        order, chosen, total = max(tries, key=lambda found: found.total)
        if total > self._score_at_gain + self.surrogate.scale or self.best is None:
            self._score_at_gain, self._beaten[:] = total, False
            self._n_told_at_gain, self._level = self._n_told, 0
        self._found, self._orders = Found(order, rows[chosen], total), [order]
        self.best, self.best_score = families[chosen].masks(d).T, total

        near = [
            batch for row in rows[search.within_reach(order)].tolist() for batch in self._near(row)
        ]
        if near:
            pool.admit(Families.concatenate(near))
        self._pad()
        self._families = pool.families
        self._prices = self.score.penalty.of(self._families)
        self._mean, self._deviation = self.surrogate.predict(self._families, pool.store.values)
        return True

    def _near(self, row: int) -> Iterator[Families]:
        """New relatives of a fitted family that could be better than it, or lead to better ones."""
        pool, penalty = self.pool, self.score.penalty
        if row not in self._additions:
            check_deadline()
            (family,) = alone = pool.store.families(np.array([row]))
            larger = pool.additions(*family)
            gains = pool.proxy.compute(larger) - pool.store.values[row]
            prices = penalty.of(larger) - penalty.of(alone)
            self._additions[row] = family, np.array([gains, prices], dtype=np.float32)
            yield Families.of(pool.relatives(*family))
        family, (gains, prices) = self._additions[row]
        mean, deviation = self.surrogate.change(gains, 1)
        if (hopeful := mean + self._widths[-1] * deviation > prices).any():
            prices[hopeful] = np.inf  # They are in the pool from now on.
            yield pool.additions(*family)[hopeful]

    def _values_of(
        self, started: Sequence[Family] | set[Family], values: np.ndarray | None = None
    ) -> np.ndarray:
        """For each family of the last refresh: its value, its mean if it is started, or NaN."""
        settled = self._known[: len(self._mean)].copy()
        rows = self.pool.store.find(list(started))
        listed = (rows >= 0) & (rows < len(settled))
        guesses = self._mean[rows[listed]]
        settled[rows[listed]] = (
            guesses
            if values is None
            else np.where(np.isnan(values[listed]), guesses, values[listed])
        )
        return settled

    def _optimistic(self, width: float, settled: np.ndarray) -> ListedSearch:
        values = np.where(np.isnan(settled), self._mean + width * self._deviation, settled)
        return ListedSearch(self._families, values - self._prices, self.pool.constraints.required)

    def _pad(self) -> None:
        self._known = np.append(
            self._known, np.full(len(self.pool.store) - len(self._known), np.nan)
        )

    def _seed(self) -> int:
        return int(self._rng.integers(1 << 31))
