"""The two ways in which a score feeds the search's memo."""

from collections.abc import Callable

import numpy as np

from botorch_causal.scores import EqualVarianceBIC, LinearBIC, Score
from botorch_causal.scores.families import from_masks
from botorch_causal.search.cholesky import Regressions
from botorch_causal.search.memo import N_ROWS_FILLED, N_WANTED, Memo, store

LocalValues = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The local values of `m` nodes with the parents marked in `m x d` booleans."""

_LINEAR_MEMO_BYTES = 8 << 20
_MOST_WANTED = 4096


def correlations(score: LinearBIC) -> np.ndarray:
    """`groups x d x d`."""
    return score.roots @ score.roots.swapaxes(1, 2)


class Source:
    """Fits, in Python, the families that the search wants.

    Args:
        score: Gives the penalty and how local values combine.
        local: Stands in for the score's own local values, as a posterior draw does.
    """

    def __init__(
        self, score: Score, local: LocalValues | None = None, lookup: Callable | None = None
    ) -> None:
        self.score, fit = score, lookup or score.lookup
        self.local = local or (lambda nodes, masks: fit(from_masks(nodes, masks)))
        self.memo = self._allocate()._replace(speculate=local is not None or not score.costly)
        self._n_stored = 0

    def _allocate(self) -> Memo:
        d = self.score.n_nodes
        words = np.random.default_rng(0).integers(1, 1 << 63, (2, d))
        none = np.zeros(0)
        return Memo(
            linear=False,
            speculate=False,
            tolerance=0.0,
            node_words=words[0],
            parent_words=words[1],
            counters=np.zeros(2, dtype=np.int64),
            keys=np.zeros(2 * _MOST_WANTED, dtype=np.int64),
            values=np.zeros((2 * _MOST_WANTED, 1)),
            wanted_keys=np.zeros(_MOST_WANTED, dtype=np.int64),
            wanted_nodes=np.zeros(_MOST_WANTED, dtype=np.int64),
            wanted_parents=np.zeros((_MOST_WANTED, d), dtype=bool),
            fits=Regressions.allocate(np.zeros((0, 0, 0)), none.astype(np.int64), none, none),
            ways=0,
        )

    @property
    def n_compiled_fits(self) -> int:
        """Local values that the search computed itself, repeats included."""
        return int(self.memo.counters[N_ROWS_FILLED]) * self.score.n_nodes

    def values_of(self, adjacency: np.ndarray) -> np.ndarray:
        return self.local(np.arange(len(adjacency)), adjacency.T)

    def total(self, adjacency: np.ndarray) -> float:
        return float(self.score.combine(self.values_of(adjacency), adjacency.astype(float)))

    def anchor(self, adjacency: np.ndarray) -> None:
        """Make a non-additive score a sum: each node's change, with the others as in this DAG."""
        self._anchor = self.values_of(adjacency)
        self.memo.keys[:] = 0
        self._n_stored = 0

    def supply(self) -> None:
        """Fit and store the families that the search wants."""
        memo, count = self.memo, self.memo.counters[N_WANTED]
        nodes, masks = memo.wanted_nodes[:count], memo.wanted_parents[:count]
        memo.counters[N_WANTED] = 0
        values = self.local(nodes, masks)
        if not self.score.additive:
            replaced = np.tile(self._anchor, (count, 1))
            replaced[np.arange(count), nodes] = values
            values = self.score.pool(replaced) - self.score.pool(self._anchor)
        values = values - self.score.penalty(masks.T.astype(float), nodes)
        self._n_stored += count
        if 2 * self._n_stored > len(memo.keys):
            size, used = 4 * len(memo.keys), memo.keys != 0
            self.memo = memo._replace(keys=np.zeros(size, np.int64), values=np.zeros((size, 1)))
            store(self.memo.keys, self.memo.values, memo.keys[used], memo.values[used, 0])
        store(self.memo.keys, self.memo.values, memo.wanted_keys[:count], values)


class LinearSource(Source):
    """Lets the search fit linear families itself, without returning to Python."""

    score: LinearBIC

    def __init__(self, score: LinearBIC, correlation: np.ndarray) -> None:
        super().__init__(score, self._uncached)
        d = score.n_nodes
        ways = 1 << max(4, (_LINEAR_MEMO_BYTES // (8 * d * d)).bit_length())
        ways = min(ways, 4 << min(d, 20))
        self.memo = self.memo._replace(
            linear=True,
            tolerance=1e-7 * score.table.n_rows,
            keys=np.zeros(d * ways, dtype=np.int64),
            values=np.empty((d * ways, d)),
            fits=Regressions.allocate(correlation, score.group, score.counts, score.penalty.child),
            ways=ways,
        )

    def _uncached(self, nodes: np.ndarray, masks: np.ndarray) -> np.ndarray:
        # Chains run in threads, which must not share the score's cache.
        return self.score.compute(from_masks(nodes, masks))

    def anchor(self, adjacency: np.ndarray) -> None:
        """Hold the pooled variance of this DAG fixed. A gain is then a gain in BIC-EV too."""
        super().anchor(adjacency)
        score = self.score
        assert isinstance(score, EqualVarianceBIC)
        variances = score.variances[score.group, np.arange(score.n_nodes)]
        self.memo.fits.pooled[:] = variances / np.exp(score.log_pooled_variance(self._anchor))
