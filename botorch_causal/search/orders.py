"""Order-based local search over any score."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from botorch_causal.data import Constraints
from botorch_causal.scores import LinearBIC, Score
from botorch_causal.search.chain import Chain, Solution
from botorch_causal.search.sources import LinearSource, LocalValues, Source, correlations
from botorch_causal.search.starts import (
    correlation_orders,
    from_dag,
    from_order,
    least_variance_first,
)


class SearchResult(NamedTuple):
    """The best DAG so far, its score, and the fits made outside the score's own cache."""

    adjacency: np.ndarray
    score: float
    n_compiled_fits: int


class OrderOptimizer:
    """Maximises a score by moving nodes through a causal order.

    A move takes a node out of the order, tries it at every position, and updates parent sets one
    parent at a time. When no move helps, a few adjacent nodes are thrown to random positions and
    the search descends again. One compiled search serves every score.

    Args:
        score: A fitted score.
        constraints: The legal DAGs; by default all that the score can fit.
        n_starts: Orders to descend from, besides any DAGs given to `run`. Linear scores take the
            first few from the correlations; the others are random.
        patience: Perturbations in a row that may fail before the search ends. The defaults of
            this and `n_starts` depend on the number of nodes and on whether fits are costly.
        max_moves: Ends a chain after this many moves, converged or not.
        n_threads: Linear scores run two chains, side by side if this is over 1. The result is
            the same either way.
        seed: The source of all randomness.
        lookup: Fits families in place of `score.lookup`, as an `Evaluator`'s does.
    """

    def __init__(
        self,
        score: Score,
        constraints: Constraints | None = None,
        *,
        n_starts: int | None = None,
        patience: int | None = None,
        max_moves: float = np.inf,
        n_threads: int = 2,
        seed: int = 0,
        lookup: Callable | None = None,
    ) -> None:
        self.score = score
        self.constraints = constraints or Constraints.free(score.n_nodes, score.max_parents)
        default_starts, default_patience = _default_effort(score)
        self.n_starts = default_starts if n_starts is None else n_starts
        self.patience = default_patience if patience is None else patience
        self.max_moves, self.n_threads = max_moves, n_threads
        self.seed, self.lookup = seed, lookup

    def run(
        self, starts: Sequence[np.ndarray] = (), local: LocalValues | None = None
    ) -> SearchResult:
        """Search to the end.

        Args:
            starts: Legal `d x d` DAGs to start from. The result is no worse than any of them.
            local: Local values to use in place of the score's own, such as a posterior draw.
        """
        return deque(self.steps(starts, local), maxlen=1)[0]

    def steps(
        self, starts: Sequence[np.ndarray] = (), local: LocalValues | None = None
    ) -> Iterator[SearchResult]:
        """`run`, yielding the best so far every few milliseconds or batch of fits."""
        chains = self._chains([from_dag(start) for start in starts], local)
        running = [chain.run(self.patience, self.max_moves) for chain in chains]
        with ThreadPoolExecutor(len(chains)) as pool:
            while running:
                each = pool.map if min(len(running), self.n_threads) > 1 else map
                alive = list(each(lambda run: next(run, False), running))
                running = [run for run, going in zip(running, alive, strict=True) if going]
                best = max((chain.best for chain in chains), key=lambda found: found.score)
                n_fits = sum(chain.source.n_compiled_fits for chain in chains)
                yield SearchResult(best.adjacency, best.score, n_fits)

    def _chains(self, starts: list[Solution], local: LocalValues | None) -> list[Chain]:
        score, rng = self.score, np.random.default_rng(self.seed)
        orders: list[np.ndarray] = []
        sources: list[Source]
        if local is None and score.linear:
            assert isinstance(score, LinearBIC)
            correlation = correlations(score)
            sources = [LinearSource(score, correlation) for _ in range(2)]
            if not score.additive:
                scale = np.sqrt(score.variances[0])
                orders.append(least_variance_first(correlation[0] * np.outer(scale, scale)))
            if self.n_starts:
                orders += correlation_orders(correlation[0])
        else:
            sources = [Source(score, local, self.lookup)]
        orders += [rng.permutation(score.n_nodes) for _ in range(self.n_starts)]
        starts += [from_order(order, self.constraints) for order in orders[: self.n_starts]]
        if not starts:
            raise ValueError("the search needs a start: give a DAG, or n_starts of 1 or more")
        return [
            Chain(source, self.constraints, share, int(rng.integers(1 << 62)))
            for index, source in enumerate(sources)
            if (share := starts[index :: len(sources)])
        ]


def _default_effort(score: Score) -> tuple[int, int]:
    """Starts and patience."""
    d = score.n_nodes
    if score.costly:
        return 1, d
    return 4, min(3 * d + 20, 100_000 // d)
