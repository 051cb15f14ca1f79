"""One chain of the order search: drives the compiled walk and feeds it values."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from botorch_causal.data import Constraints
from botorch_causal.scores.families import of_graphs
from botorch_causal.search import walk
from botorch_causal.search.bits import n_words, pack, unpack
from botorch_causal.search.families import Ordering
from botorch_causal.search.sources import Source


class Solution(NamedTuple):
    """An order, a DAG that follows it, and its score (-inf while it has none)."""

    order: np.ndarray
    adjacency: np.ndarray
    score: float = -np.inf


Job = Generator[None, None, Solution]
"""Yields often enough for the caller to watch the clock, and returns what it has found."""


def best_of(solutions: Iterable[Solution]) -> Solution:
    return max(solutions, key=lambda solution: solution.score)


class Chain:
    """Improves one solution at a time, with its own random numbers.

    Args:
        source: Where values come from.
        constraints: The legal DAGs.
        rng: Gives the chain its seed.
        max_moves: After this many moves in all, the chain only fits parents to orders.

    Attributes:
        best: The best solution that the chain has seen, in the middle of a job too.
        max_work: Once `work` passes this, the chain perturbs no more.
    """

    def __init__(
        self,
        source: Source,
        constraints: Constraints,
        rng: np.random.Generator,
        max_moves: float = np.inf,
    ) -> None:
        self.source, self.constraints, d = source, constraints, constraints.n_nodes
        self.best = Solution(np.arange(d), constraints.required)
        self.max_work = np.inf
        n_rows, words = 3 * d + 2, n_words(d)
        self._state = Ordering(
            source.memo,
            allowed=pack(constraints.allowed.T & ~np.eye(d, dtype=bool)),
            required=pack(constraints.required.T),
            max_parents=int(constraints.max_parents),
            order=np.zeros(d, dtype=np.int64),
            parents=np.zeros((n_rows, words), dtype=np.int64),
            promising=np.zeros((n_rows, words), dtype=np.int64),
            sizes=np.zeros(n_rows, dtype=np.int64),
            keys=np.zeros(n_rows, dtype=np.int64),
            values=np.zeros(n_rows),
            earlier=np.zeros((1, words), dtype=np.int64),
            changed=np.zeros(d, dtype=bool),
            active=np.zeros(d, dtype=bool),
        )
        self._kept_order = np.zeros(d, dtype=np.int64)
        self._walk = np.zeros(1, walk.PROGRESS)[0]
        self._walk["seed"] = rng.integers(1 << 62)
        self._walk["last_step"] = min(max_moves, 1 << 62)
        # About 20 ms of linear fits, or more where scoring a DAG would take as long.
        self._slice = max(100_000_000 // (d + 25), 200 * d) if source.memo.linear else 4000
        self._pause_at = self._slice

    @property
    def work(self) -> int:
        """A repeatable stand-in for time: the passes over `d` numbers so far."""
        return int(self.source.memo.tally["work"])

    @property
    def has_moves_left(self) -> bool:
        return self._walk["step"] < self._walk["last_step"]

    def search(self, starts: Sequence[Solution], patience: int) -> Job:
        """Descend from each start, then perturb the best result until that stops paying."""
        self.best = starts[0]
        for start in starts:
            yield from self.descend(start)
        if patience:
            yield from self.descend(self.best, patience)
        return self.best

    def descend(self, solution: Solution, patience: int = 0, depth: float = np.inf) -> Job:
        """Improve a solution until `patience` perturbations in a row have failed."""
        if self.source.score.additive:
            return (yield from self.run(solution, patience=patience, depth=depth))
        # Moves made under an anchor that is far off would only scramble a good order.
        for stage in sorted({walk.NO_DESCENT, 0, patience}):
            while True:
                self.source.anchor(solution.adjacency)
                before = solution.score
                solution = yield from self.run(solution, patience=stage, depth=depth)
                if solution.score - before <= 1e-10 * abs(solution.score):
                    break
        return solution

    def run(self, solution: Solution, **plan: Any) -> Job:
        """Walk from a solution. The `plan` sets fields of `walk.PROGRESS`."""
        self._load(solution)
        blank = dict.fromkeys(("hot_steps", "kicks_left", "descent_steps", "failures"), 0)
        for field, value in (blank | {"record": -np.inf} | plan).items():
            self._walk[field] = value
        d, noted, turn = len(solution.order), -np.inf, 0
        while True:
            state = self._state._replace(memo=self.source.memo)
            status = walk.advance(state, self._kept_order, self._walk, self._pause_at)
            if status == walk.FINISHED:
                return self._note(state.order, state.parents[:d])
            # An interrupted run keeps what it has found, even midway through a descent.
            if status == walk.PAUSED or self.source.score.costly or turn % 16 == 0:
                if self._walk["record"] > noted:
                    noted = self._walk["record"]
                    self._note(self._kept_order, state.parents[2 * d : 3 * d])
                if state.values[:d].sum() > noted:
                    noted = state.values[:d].sum()
                    self._note(state.order, state.parents[:d])
            yield
            turn += 1
            if status == walk.WANTS_VALUES:
                self.source.supply()
            else:
                self._pause_at = self.work + self._slice
                if self.work > self.max_work:
                    self._walk["patience"] = min(self._walk["patience"], 0)

    def _load(self, solution: Solution) -> None:
        state, d = self._state, len(solution.order)
        families = of_graphs(solution.adjacency)
        state.order[:], state.active[:] = solution.order, True
        state.parents[:d], state.sizes[:d] = pack(solution.adjacency.T), families.sizes
        state.keys[:d], state.keys[d:] = self.source.store.keys_of(families), 0
        state.values[:] = np.nan

    def _note(self, order: np.ndarray, parents: np.ndarray) -> Solution:
        adjacency = unpack(parents, len(order)).T
        solution = Solution(order.copy(), adjacency, self.source.total(adjacency))
        self.best = best_of([self.best, solution])
        return solution
