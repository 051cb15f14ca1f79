"""The search under a linear score: anneal from independent starts until they agree."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from botorch_causal.data import Constraints
from botorch_causal.scores import LinearBIC
from botorch_causal.search import walk
from botorch_causal.search.chain import Chain, Job, Solution, best_of
from botorch_causal.search.sources import LinearSource
from botorch_causal.search.starts import from_order, least_explained_first


class Cooling(NamedTuple):
    """A fall in heat. The heats and the depth are in units of an edge's price."""

    hot: float
    cold: float
    depth: float  # the most that a moving node may lose on its way


# Dense graphs settle at a heat of about one edge. These figures come from simulated tables.
_FIRST = Cooling(1.0, 0.4, 5)
_AGAIN = Cooling(1.0, 0.4, 3)
_LAST = Cooling(0.5, 0.1, 6)
_DESCENT_DEPTH = 8
_SWEEPS = 10  # moves of each node in one cooling
_HOT_DISCOUNT = 0.6
_MOST_EFFORT = 16
_SAME_SCORE = 0.01
_AGREEING_STARTS = 3, 8  # Most of the starts must reach the best score, within these limits.


class LinearSearch:
    """Two chains that take starts in rounds, with twice the effort after each disagreement.

    Args:
        score: A fitted score that declares itself `linear`.
        constraints: The legal DAGs.
        rng: The source of all randomness.
        max_moves: As in `Chain`.
        n_threads: The chains run side by side if this is over 1.
    """

    def __init__(
        self,
        score: LinearBIC,
        constraints: Constraints,
        rng: np.random.Generator,
        max_moves: float,
        n_threads: int,
    ) -> None:
        self._constraints, self._rng, self._n_threads = constraints, rng, n_threads
        self._correlation = score.roots @ score.roots.swapaxes(1, 2)
        self.chains = [
            Annealer(LinearSource(score, self._correlation), constraints, rng, max_moves)
            for _ in range(2)
        ]

    def run(
        self, given: Sequence[Solution], n_starts: int | None, patience: int | None
    ) -> Iterator[None]:
        """Search from the `given` solutions, then from `n_starts` orders or until they agree."""
        if given:
            own = self.chains[0].patience(effort=1) if patience is None else patience
            yield from self.chains[0].search(given, own)
        if n_starts != 0:
            yield from self._rounds(n_starts, patience)

    def _rounds(self, n_starts: int | None, patience: int | None) -> Iterator[None]:
        chains, d = self.chains, self._constraints.n_nodes
        # A pass over `d` numbers takes about as long as `d + 25` would without its overhead.
        budget = np.inf if n_starts else max(2e10, 4000 * d * d) / (d + 25)
        for chain in chains:
            chain.max_work = budget
        guess, effort = least_explained_first(self._correlation[0]), 1
        ends: list[float] = []
        while len(ends) != n_starts and chains[0].has_moves_left:
            before = max(chain.work for chain in chains)
            orders = [guess] if n_starts == len(ends) + 1 else [guess, self._rng.permutation(d)]
            found = yield from self._together(
                [
                    chain.attempt(from_order(order, self._constraints), effort, patience)
                    for chain, order in zip(chains, orders, strict=False)
                ]
            )
            ends += [solution.score for solution in found]
            best = best_of(chain.best for chain in chains)
            n_agreeing = sum(end > best.score - _SAME_SCORE for end in ends)
            if n_agreeing >= np.clip(len(ends) / 2 + 1, *_AGREEING_STARTS):
                if n_starts is None:
                    return
            elif len(ends) > len(chains):
                if n_agreeing < 2:  # A score that no other start has reached can often be raised.
                    yield from self._together([c.improve(best, effort, patience) for c in chains])
                effort = min(2 * effort, _MOST_EFFORT)
            if 2 * max(chain.work for chain in chains) - before > budget:
                return

    def _together(self, jobs: list[Job]) -> Generator[None, None, list[Solution]]:
        """Run the chains' jobs in step, so that no thread is at work while the caller is."""
        found: dict[int, Solution] = {}

        def resume(index: int) -> None:
            try:
                next(jobs[index])
            except StopIteration as end:
                found[index] = end.value

        with ThreadPoolExecutor(len(jobs)) as pool:
            while running := [index for index in range(len(jobs)) if index not in found]:
                # Ctrl-C reaches only the calling thread, so the first call compiles there.
                threaded = self._n_threads > 1 and walk.advance.signatures
                list((pool.map if threaded else map)(resume, running))
                yield
        return [found[index] for index in range(len(jobs))]


class Annealer(Chain):
    """A chain that also heats its solutions, which only the cheapest fits can afford."""

    source: LinearSource

    def attempt(self, start: Solution, effort: int, patience: int | None) -> Job:
        """Cool from a start, and `improve` the result."""
        found = yield from self._anneal(start, _FIRST, 1.2 * _SWEEPS * effort**0.6)
        return (yield from self.improve(found, effort, patience))

    def improve(self, best: Solution, effort: int, patience: int | None) -> Job:
        """Heat and cool `effort - 1` times, each from the best so far, and then perturb."""
        for _ in range(effort - 1):
            best = best_of([(yield from self._anneal(best, _AGAIN, _SWEEPS)), best])
        patience = self.patience(effort) if patience is None else patience
        # Where parents cannot be added freely, a good position may lie beyond any loss.
        depth = np.inf if self._is_constrained else _DESCENT_DEPTH * self._unit
        return (yield from self.descend(best, patience, depth))

    def patience(self, effort: int) -> int:
        return round((self.source.score.n_nodes / 2 + 10) * effort**0.8)

    @property
    def _is_constrained(self) -> bool:
        rules, score, d = self.constraints, self.source.score, self.constraints.n_nodes
        return rules.allowed.sum() < d * (d - 1) or rules.max_parents < score.max_parents

    @property
    def _unit(self) -> float:
        """An edge's price, unless the user has made edges very cheap."""
        return max(self.source.score.penalty.child.mean(), self.source.score.log_size)

    def _anneal(self, solution: Solution, cooling: Cooling, n_sweeps: float) -> Job:
        price, d = self.source.score.penalty.child, len(solution.order)
        # Cheaper edges let in parents that pay only together. Under `2 ln d` chance would pay too.
        self.source.charge(np.clip(2 * np.log(d), _HOT_DISCOUNT * price, price))
        solution = yield from self._cool(solution, cooling, round(n_sweeps * d))
        self.source.charge(price)
        solution = yield from self._cool(solution, _LAST, round(n_sweeps * d / 3))
        return (yield from self.descend(solution, 0, _DESCENT_DEPTH * self._unit))

    def _cool(self, solution: Solution, cooling: Cooling, n_steps: int) -> Job:
        hot, cold, depth = (self._unit * each for each in cooling)
        return self.run(
            solution,
            hot_steps=n_steps,
            heat=hot,
            cooling=(hot - cold) / n_steps,
            depth=depth,
            patience=walk.NO_DESCENT,
        )
