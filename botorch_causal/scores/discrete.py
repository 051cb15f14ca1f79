"""Scores for categorical data, with a full probability table at each node."""

import math
from collections.abc import Sequence

import numpy as np

from botorch_causal.compiled import jit
from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.counting import Patterns, fits_densely, label, refine, tally
from botorch_causal.scores.families import Family, pack
from botorch_causal.scores.ordinal import refuse_columns
from botorch_causal.scores.penalty import Penalty


class _TableScore(Score):
    """What scores that count combinations of categories share."""

    equivalent = True

    def _count(self, table: Table) -> None:
        since = "" if table.groups is None else " once they are adjusted for groups"
        finding = f"This score needs categories, but these columns are continuous{since}"
        refuse_columns(table, table.levels == 0, finding)
        self.patterns = Patterns.of(table)
        # With more parents than this, a table has more cells than there are rows.
        supported = int(np.log2(max(table.row_counts().min(), 4))) - 1
        self.max_parents = min(self.max_parents, supported)


class DiscreteBIC(_TableScore):
    """BIC for multinomial tables: `2 ln L - (discount * parameters + edge_discount * |G|) ln n`.

    The parameters are the `penalty`; the price of the edges is part of the local value.

    Args:
        discount: The price of a free parameter in units of `ln n`.
        edge_discount: The prior price of an edge in units of `ln n`; 0 is the textbook BIC,
            which joins about one in a hundred pairs of independent binary columns.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = DiscreteBIC().fit({"x": x > 0, "y": x + noise > 0})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(0 * x_to_y))
        True
        >>> bool(np.isclose(score(x_to_y), score(x_to_y.T)))
        True
    """

    order_free = True

    def __init__(self, discount: float = 1.0, edge_discount: float = 1.0) -> None:
        self.discount = discount
        self.edge_discount = edge_discount

    def _prepare(self, table: Table) -> Penalty:
        self._count(table)
        levels = self.patterns.levels.astype(np.float64)
        return Penalty(self.discount * self.log_size * (levels - 1), levels, product=True)

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        price = self.edge_discount * self.log_size
        return _table_scores(self.patterns, 0.0, price, *pack(families))


class BDeu(_TableScore):
    """Twice the log marginal likelihood of multinomial tables under uniform Dirichlet priors.

    Args:
        equivalent_sample_size: The weight of the prior, in rows.
        discount: The prior price of an edge in units of `ln n`; 0 is uniform over DAGs.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = BDeu().fit({"x": x > 0, "y": x + noise > 0})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(0 * x_to_y))
        True
        >>> bool(np.isclose(score(x_to_y), score(x_to_y.T)))
        True
    """

    order_free = True

    def __init__(self, equivalent_sample_size: float = 1.0, discount: float = 1.0) -> None:
        self.equivalent_sample_size = equivalent_sample_size
        self.discount = discount

    def _prepare(self, table: Table) -> Penalty:
        if not self.equivalent_sample_size > 0:
            raise ValueError(
                f"equivalent_sample_size must be positive, not {self.equivalent_sample_size}"
            )
        self._count(table)
        return Penalty.per_edge(np.full(table.n_columns, self.discount * self.log_size))

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        return _table_scores(
            self.patterns, float(self.equivalent_sample_size), 0.0, *pack(families)
        )


@jit
def _sum_over_cells(counts: np.ndarray, prior: float, log_cells: float) -> float:
    """`sum N ln N`, or its Dirichlet counterpart with `prior` rows spread over the cells."""
    total = 0.0
    if prior == 0:
        for count in counts:
            if count > 1:
                total += count * math.log(count)
        return total
    # ln Gamma(a) is written ln Gamma(1 + a) - ln a, since a underflows in huge tables.
    log_share = math.log(prior) - log_cells
    share = math.exp(log_share)
    empty = math.lgamma(1 + share) - log_share
    for count in counts:
        if count > 0:
            total += math.lgamma(count + share) - empty
    return total


@jit
def _table_scores(
    patterns: Patterns,
    prior: float,
    price: float,
    nodes: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
) -> np.ndarray:
    """Twice each packed family's log likelihood, less `price` a parent; marginal if `prior`."""
    codes, levels, weights, group = patterns
    values = np.empty(len(nodes))
    keys = np.empty(codes.shape[1], np.uint32)
    for family in range(len(nodes)):
        node, members = nodes[family], parents[starts[family] : starts[family + 1]]
        weight, n_levels = weights[group[node]], levels[node]
        n_keys = label(keys, codes, levels, members)
        # A dense table gives its margins without a second pass over the rows.
        dense = fits_densely(n_keys * n_levels, len(keys))
        margins = np.zeros(n_keys, np.int32) if dense else tally(keys, n_keys, weight)
        joint = tally(keys, refine(keys, n_keys, codes[node], n_levels), weight)
        if dense:
            for key in range(n_keys):
                for level in range(n_levels):
                    margins[key] += joint[key * n_levels + level]
        log_cells = 0.0
        for member in members:
            log_cells += math.log(levels[member])
        fit = _sum_over_cells(joint, prior, log_cells + math.log(n_levels))
        fit -= _sum_over_cells(margins, prior, log_cells)
        values[family] = 2 * fit - price * len(members)
    return values
