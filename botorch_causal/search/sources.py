"""The two ways in which a score feeds the search's memo."""

from collections.abc import Callable

import numpy as np

from botorch_causal.scores import EqualVarianceBIC, Families, FamilyStore, LinearBIC, Score
from botorch_causal.scores.families import from_masks, of_graphs
from botorch_causal.search.bits import n_words, unpack
from botorch_causal.search.cholesky import Regressions
from botorch_causal.search.memo import TALLY, Memo

LocalValues = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The local values of `m` nodes with the parents marked in `m x d` booleans."""

_MOST_WANTED = 4096
# Few linear fits recur after long, so their table is better small enough for a CPU's cache.
_LINEAR_SLOTS = 4096


class Source:
    """Fits, in Python, the families that the search wants.

    The search finds families through a store's own hash table. All that is kept here is a
    penalised value for each of the store's rows that the search has asked about.

    Args:
        score: Gives the penalty and how local values combine.
        local: Stands in for the score's own local values, as a posterior draw does.
        lookup: Stands in for `score.lookup`, and fills `score.store` as that does.
    """

    def __init__(
        self, score: Score, local: LocalValues | None = None, lookup: Callable | None = None
    ) -> None:
        self.score, self._local, self._lookup = score, local, lookup or score.lookup
        d, nothing = score.n_nodes, np.zeros(0)
        self.store = FamilyStore(d) if local else score.store
        self.memo = Memo(
            linear=False,
            speculate=local is not None or not score.costly,
            tolerance=0.0,
            tally=np.zeros(1, TALLY)[0],
            fits=Regressions.allocate(np.zeros((0, 0, 0)), np.zeros(0, np.int64), nothing, 1),
            parent_words=self.store.parent_words,
            slots=self.store.slots,
            keys=self.store.keys[:0],
            values=nothing,
            wanted_keys=np.zeros(_MOST_WANTED, dtype=np.int64),
            wanted_nodes=np.zeros(_MOST_WANTED, dtype=np.int64),
            wanted_parents=np.zeros((_MOST_WANTED, n_words(d)), dtype=np.int64),
        )

    def local_values(self, families: Families) -> np.ndarray:
        if self._local is None:
            return self._lookup(families)
        local, d = self._local, self.score.n_nodes
        return self.store.fill(families, lambda new: [(new, local(new.nodes, new.masks(d)))])

    def total(self, adjacency: np.ndarray) -> float:
        families, score = of_graphs(adjacency), self.score
        return float(score.pool(self.local_values(families)) - score.penalty.of(families).sum())

    def anchor(self, adjacency: np.ndarray) -> None:
        """Make a non-additive score a sum: each node's change, with the others as in this DAG."""
        self._anchor = self.local_values(of_graphs(adjacency))
        self.memo.values[:] = np.nan

    def supply(self) -> None:
        """Fit and price the families that the search wants."""
        memo, score, store = self.memo, self.score, self.store
        count, memo.tally["wanted"] = memo.tally["wanted"], 0
        masks = unpack(memo.wanted_parents[:count], score.n_nodes)
        families = from_masks(memo.wanted_nodes[:count], masks)
        values = self.local_values(families)
        if not score.additive:
            replaced = np.tile(self._anchor, (count, 1))
            replaced[np.arange(count), families.nodes] = values
            values = score.pool(replaced) - score.pool(self._anchor)
        penalised = memo.values
        if len(penalised) < len(store):
            penalised = np.concatenate([penalised, np.full(len(store), np.nan)])
        penalised[store.find(families)] = values - score.penalty.of(families)
        self.memo = memo._replace(slots=store.slots, keys=store.keys, values=penalised)


class LinearSource(Source):
    """Lets the search fit linear families itself, without returning to Python.

    Args:
        score: A score that declares itself `linear`.
        correlation: Its `groups x d x d` correlations, which sources may share.
    """

    score: LinearBIC

    def __init__(self, score: LinearBIC, correlation: np.ndarray) -> None:
        # Chains run in threads, which must not share the score's store.
        super().__init__(score, lookup=score.compute)
        fits = Regressions.allocate(correlation, score.group, score.counts, _LINEAR_SLOTS)
        self.memo = self.memo._replace(linear=True, tolerance=1e-7 * score.counts.max(), fits=fits)
        self.charge(score.penalty.child)

    def charge(self, price: np.ndarray) -> None:
        """Set the price of an edge into each node, and free the variances until `anchor`."""
        fits = self.memo.fits
        fits.price[:], fits.pooled[:], fits.keys[:] = price, 0, 0

    def anchor(self, adjacency: np.ndarray) -> None:
        """Hold the pooled variance of this DAG fixed. A gain is then a gain in BIC-EV too."""
        score, fits = self.score, self.memo.fits
        assert isinstance(score, EqualVarianceBIC)
        pooled = np.exp(score.log_pooled_variance(self.local_values(of_graphs(adjacency))))
        fits.pooled[:] = score.variances[score.group, np.arange(score.n_nodes)] / pooled
        fits.keys[:] = 0
