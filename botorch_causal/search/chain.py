"""One chain of the order search: drives the compiled walk and feeds it values."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from botorch_causal.data import Constraints
from botorch_causal.search import walk
from botorch_causal.search.moves import Families, Ordering, Rules
from botorch_causal.search.sources import Source


class Solution(NamedTuple):
    """An order, a DAG that follows it, and its score (-inf while it has none)."""

    order: np.ndarray
    adjacency: np.ndarray
    score: float = -np.inf


class Chain:
    """Descends from each start, then perturbs the best result until that stops paying.

    Attributes:
        best: The best solution so far.
    """

    def __init__(
        self, source: Source, constraints: Constraints, starts: Sequence[Solution], seed: int
    ) -> None:
        self.source, self.starts, self.best = source, starts, starts[0]
        d = constraints.n_nodes
        allowed, required = constraints.allowed.T.copy(), constraints.required.T.copy()
        self._rules = Rules(allowed, required, int(constraints.max_parents))
        order, position, kept_order = np.zeros((3, d), dtype=np.int64)
        changed, active = np.zeros((2, d), dtype=bool)
        self._walk = walk.Walk(
            Ordering(order, position, Families.allocate(2 * d + 1, d), changed, active),
            kept_order,
            Families.allocate(d, d),
            np.zeros(1),
            np.zeros(walk.N_COUNTERS, dtype=np.int64),
        )
        self._walk.counters[walk.SEED] = seed
        self._steps_a_slice = min(max(20, 10_000_000 // d**2), 10_000)
        self._max_moves = np.inf

    def run(self, patience: int, max_moves: float) -> Iterator[bool]:
        """Search, yielding often enough for the caller to watch the clock."""
        self._max_moves = max_moves
        for start in self.starts:
            yield from self._settle(start, patience=0)
        if patience:
            yield from self._settle(self.best, patience)

    def _settle(self, solution: Solution, patience: int) -> Iterator[bool]:
        """Fit parents to the order, then improve both, until the score stands still."""
        stages = [(0, self._steps_a_slice)]
        if not self.source.score.additive:
            # Moves made under an anchor that is far off would only scramble a good order.
            stages.insert(0, (0, 0))
        if patience:
            stages.append((patience, self._steps_a_slice))
        for stage_patience, n_steps in stages:
            while True:
                self._load(solution)
                yield from self._advance(stage_patience, n_steps)
                before, solution = solution.score, self._note_current()
                gain = solution.score - before
                if gain <= 1e-10 * abs(solution.score) or (
                    stage_patience and self.source.score.additive
                ):
                    break

    def _load(self, solution: Solution) -> None:
        if not self.source.score.additive:
            self.source.anchor(solution.adjacency)
        state, memo, d = self._walk.current, self.source.memo, len(solution.order)
        state.order[:] = solution.order
        state.position[solution.order] = np.arange(d)
        state.active[:] = True
        parents = state.families.parents[:d]
        parents[:] = solution.adjacency.T
        state.families.keys[:d] = memo.node_words
        children, members = np.nonzero(parents)
        np.bitwise_xor.at(state.families.keys, children, memo.parent_words[members])
        state.families.values[:] = np.nan
        self._walk.kept.keys[:] = 0
        self._walk.record[0] = -np.inf
        self._walk.counters[[walk.KICKS_LEFT, walk.DESCENT_STEPS]] = 0

    def _advance(self, patience: int, n_steps: int) -> Iterator[bool]:
        values = self._walk.current.families.values[: len(self.best.order)]
        noted = -np.inf
        for turn in count():
            n_steps = int(min(n_steps, self._max_moves - self._walk.counters[walk.STEP]))
            status = walk.advance(self.source.memo, self._rules, self._walk, patience, n_steps)
            if status == walk.FINISHED or (status == walk.PAUSED and not n_steps):
                return
            # An interrupted run keeps what it has found, even midway through a descent.
            if status == walk.PAUSED and self._walk.record[0] > noted:
                noted = self._walk.record[0]
                self._note(self._walk.kept_order, self._walk.kept.parents)
            is_due = status == walk.PAUSED or self.source.score.costly or turn % 16 == 0
            if is_due and values.sum() > noted:
                noted = values.sum()
                self._note_current()
            yield True
            if status == walk.WANTS_VALUES:
                self.source.supply()

    def _note_current(self) -> Solution:
        state = self._walk.current
        return self._note(state.order, state.families.parents[: len(state.order)])

    def _note(self, order: np.ndarray, parents: np.ndarray) -> Solution:
        adjacency = parents.T.copy()
        solution = Solution(order.copy(), adjacency, self.source.total(adjacency))
        if solution.score > self.best.score:
            self.best = solution
        return solution
