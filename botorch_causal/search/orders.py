"""Order-based local search over any score."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from botorch_causal.data import Constraints
from botorch_causal.scores import LinearBIC, Score
from botorch_causal.search.annealing import LinearSearch
from botorch_causal.search.chain import Chain, best_of
from botorch_causal.search.sources import LocalValues, Source
from botorch_causal.search.starts import from_dag, from_order


class SearchResult(NamedTuple):
    """What an order search has found so far.

    Attributes:
        adjacency: The best DAG, as `d x d` booleans, in which `[i, j]` is the edge `i -> j`.
        score: Its score; -inf until its families have been fitted.
        n_compiled_fits: Linear fits that the search made itself, outside the score's store.

    Example:
        >>> SearchResult(np.zeros((2, 2), dtype=bool), -1.5, 0).score
        -1.5
    """

    adjacency: np.ndarray
    score: float
    n_compiled_fits: int


class OrderOptimizer:
    """Maximises a score by moving nodes through a causal order.

    A move takes a node out of the order, tries it at other positions, and updates parent sets one
    parent at a time, as in FLOP (Wienöbst et al., 2025). When no move helps, a few adjacent nodes
    are thrown to random positions and the search descends again.

    Linear fits are so cheap that each start is also annealed first. More and longer starts follow
    until several end on the same best score, or until a fixed amount of work is spent: a few
    seconds' worth, or more beyond 2,000 nodes.

    Args:
        score: A fitted score.
        constraints: The legal DAGs; by default all that the score can fit.
        n_starts: Orders to start from, besides any DAGs given to `run`. The default is one if
            fits are costly, as many as agreement takes if they are linear, and otherwise four.
        patience: Perturbations in a row that may fail before a search from one start ends. The
            default grows with the number of nodes, and is lower if fits are costly.
        max_moves: Ends a chain after this many moves, converged or not.
        n_threads: Linear scores run two chains, side by side if this is over 1. The result is
            the same either way.
        seed: The source of all randomness.
        lookup: Fits families in place of `score.lookup`, as an `Evaluator`'s does.

    Example:
        >>> x, y, noise = np.random.default_rng(0).standard_normal((3, 200))
        >>> score = LinearBIC().fit(np.column_stack([x, y, x + y + noise]))
        >>> np.argwhere(OrderOptimizer(score).run().adjacency).tolist()
        [[0, 2], [1, 2]]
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
        self.n_starts, self.patience, self.max_moves = n_starts, patience, max_moves
        self.n_threads, self.seed, self.lookup = n_threads, seed, lookup

    def run(
        self, starts: Sequence[np.ndarray] = (), local: LocalValues | None = None
    ) -> SearchResult:
        """Search to the end.

        Args:
            starts: Legal `d x d` DAGs to start from. The result is no worse than any of them.
            local: Local values to use in place of the score's own, such as a posterior draw:
                a function from `m` nodes and `m x d` parent masks to `m` values.

        Returns:
            The best DAG found, with its score.
        """
        return deque(self.steps(starts, local), maxlen=1)[0]

    def steps(
        self, starts: Sequence[np.ndarray] = (), local: LocalValues | None = None
    ) -> Iterator[SearchResult]:
        """`run`, yielding the best so far every few milliseconds or batch of fits."""
        if self.n_starts == 0 and not len(starts):
            raise ValueError("the search needs a start: give a DAG, or n_starts of 1 or more")
        score, d, rng = self.score, self.score.n_nodes, np.random.default_rng(self.seed)
        solutions, patience = [from_dag(start) for start in starts], self.patience
        chains: Sequence[Chain]
        if local is None and score.linear:
            assert isinstance(score, LinearBIC)
            search = LinearSearch(score, self.constraints, rng, self.max_moves, self.n_threads)
            chains, job = search.chains, search.run(solutions, self.n_starts, patience)
        else:
            n_starts = (1 if score.costly else 4) if self.n_starts is None else self.n_starts
            if patience is None:
                patience = d if score.costly else min(3 * d + 20, 100_000 // d)
            solutions += [from_order(rng.permutation(d), self.constraints) for _ in range(n_starts)]
            chain = Chain(Source(score, local, self.lookup), self.constraints, rng, self.max_moves)
            chains, job = [chain], chain.search(solutions, patience)
        for _ in job:
            yield _result(chains)
        yield _result(chains)


def _result(chains: Sequence[Chain]) -> SearchResult:
    best = best_of(chain.best for chain in chains)
    n_fits = sum(int(chain.source.memo.tally["fits"]) for chain in chains)
    # Each fit of a family also gives its value with any one parent toggled.
    return SearchResult(best.adjacency, best.score, n_fits * len(best.order))
