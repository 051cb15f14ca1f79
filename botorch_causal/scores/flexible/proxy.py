"""A cheap score for any table, which guides the search under a costly one."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from botorch_causal.compiled import ANY_ORDER, jit
from botorch_causal.data import Table
from botorch_causal.deadline import check_deadline
from botorch_causal.scores.base import Score
from botorch_causal.scores.families import Families, Family, pack
from botorch_causal.scores.flexible.column import Column
from botorch_causal.scores.flexible.data import Columns
from botorch_causal.scores.flexible.screening import PAIRS_A_NODE, joint_pairs, pursue
from botorch_causal.scores.flexible.tables import Tables
from botorch_causal.scores.flexible.terms import BLOCK_PRICE
from botorch_causal.scores.gram import factorise, standardise
from botorch_causal.scores.linear import LinearBIC
from botorch_causal.scores.penalty import Penalty
from botorch_causal.scores.store import FamilyStore

_MOST_FEATURES = 6000  # A Gram matrix of 0.3 GB.
_MOST_CELLS = 100_000_000
_LEAST_FOR_LINEAR_SEARCH = 16  # Fewer columns are not worth the wait for its compilation.


class ProxyBIC(Score):
    """A rough `FlexibleBIC` whose fits take microseconds at any number of rows.

    A node's values or normal scores, or a category's contrasts, are regressed on a line and a
    curve in each parent, and on the products of those pairs of parents that a screen has picked
    out. A parent on which the node's spread depends earns a fixed bonus. Fits read one Gram
    matrix, except that a family of categories is also counted as a probability table.

    Example:
        >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
        >>> score = ProxyBIC().fit({"a": a, "b": b, "y": a * b + noise})
        >>> score.joint_parents(2)
        [(0, 1)]
    """

    order_free = models_groups = True

    def _prepare(self, table: Table) -> Penalty:
        self._limit_parents_by_rows()
        d, columns = table.n_columns, Columns(table)
        rows = np.unique(np.concatenate(columns.row_sets))
        # A long table is sampled, since a proxy need not be exact.
        rows = np.random.default_rng(0).permutation(rows)[: _MOST_CELLS // (8 * d)]
        columns.row_sets.append(rows)
        blocks = _features(columns, d)
        self.widths = np.array([len(block) for block in blocks])
        self.offsets = np.cumsum(self.widths) - self.widths
        self.lines = np.where(~table.labelled | table.ordered, 1, self.widths)
        self._line_table = None
        if d >= _LEAST_FOR_LINEAR_SEARCH and (self.lines == 1).all():
            lines = np.column_stack([block[0] for block in blocks]).astype(float)
            self._line_table = replace(table.subset(rows), values=lines, labelled=np.zeros(d, bool))
        features = self._screened(np.vstack(blocks))

        if columns.groups_are_small:
            self.bonus[:] = 0  # The screen sees the groups' offsets as changes of spread.

        sets, self.row_set_of = columns.row_sets[:-1], columns.row_set_of
        if len(sets) * len(features) ** 2 > 2 * _MOST_FEATURES**2:
            sets, self.row_set_of = [rows], np.zeros(d, dtype=np.int64)
        self.counts = np.empty(len(sets))
        self.grams = np.empty((len(sets), len(features), len(features)))
        for index, members in enumerate(sets):
            inside = np.isin(rows, members)
            groups = None if table.groups is None else table.groups[rows[inside]]
            seen = features if inside.all() else features[:, inside]
            self.counts[index] = _correlate(seen, groups, self.grams[index])
        self.tables = Tables(table, most_cells=_MOST_CELLS * 20 // d)
        return Penalty.per_edge(np.full(d, columns.edge_price))

    def _screened(self, features: np.ndarray) -> np.ndarray:
        """Set `bonus` and `pairs`, and return the features with those pairs' products added."""
        d, ends = self.n_nodes, self.offsets + self.widths
        residuals = features[self.offsets]
        pursue(residuals, features, self.offsets, n_steps=12)
        residuals = standardise(residuals.T).T
        sizes = standardise(np.minimum(np.abs(residuals), 3).T).T
        self.bonus = pursue(sizes, features, self.offsets, n_steps=4)

        second = features[np.minimum(self.offsets + 1, ends - 1)] * (self.widths > 1)[:, None]
        factors = np.stack([features[self.offsets], second], axis=1)
        # For each node: two parents, and where their products begin and how many they are.
        self.pairs, counts = np.full((d, PAIRS_A_NODE, 4), -1), np.zeros(d, dtype=int)
        places: dict[tuple[int, int], tuple[int, int]] = {}
        products: list[np.ndarray] = []
        for node, i, j in joint_pairs(residuals, factors):
            if (i, j) not in places and len(features) + len(products) < _MOST_FEATURES + 1000:
                new = [
                    x * y
                    for x in factors[i, : self.widths[i]]
                    for y in factors[j, : self.widths[j]]
                ]
                places[i, j] = len(features) + len(products), len(new)
                products += new
            if (i, j) in places:
                self.pairs[node, counts[node]] = i, j, *places[i, j]
                counts[node] += 1
        return np.vstack([features, *products])

    def simpler(self) -> Score:
        """Straight lines alone. Where noise is not Gaussian, curves favour wrong directions."""
        # Only the linear order search is sure to untangle a large, dense graph.
        return self.straight() if self._line_table is None else LinearBIC().fit(self._line_table)

    def straight(self) -> Score:
        """This score without its curves, products and bonuses."""
        straight = copy(self)
        straight.widths, straight.bonus = self.lines, np.zeros_like(self.bonus)
        straight.pairs, straight.store = np.full_like(self.pairs, -1), FamilyStore(self.n_nodes)
        return straight

    def joint_parents(self, node: int) -> list[tuple[int, int]]:
        return [(i, j) for i, j, _, _ in self.pairs[node].tolist() if i >= 0]

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        layout = self.offsets, self.widths, self.lines, self.pairs, self.bonus
        values = _values(self.grams, self.counts, self.row_set_of, *layout, *pack(families))
        return self.tables.corrected(Families.of(families), values)


def _features(columns: Columns, d: int) -> list[np.ndarray]:
    """Each column's few orthonormal features, in single precision. A number's line is first."""
    most, blocks, wide = max(1, _MOST_FEATURES // d), [], {}
    plain = _straighter_as_given(columns, d)
    for index in range(d):
        check_deadline()
        column = columns.column(-1, index)
        if column.wide:
            wide[index], block = column, column.normal_scores[None]
        elif column.ordered:
            order = (0, 2, 1, 3, 4) if plain[index] else (1, 2, 0, 3, 4)
            block = column.features[[i for i in order if i < len(column.features)]]
            block = _orthonormal(block[: max(1, column.n_levels - 1)])
        else:
            block = column.features
        blocks.append(block[:most].astype(np.float32))
    lines = np.stack([block[0] for block in blocks]) if wide else np.zeros(0)
    for index, column in wide.items():
        blocks[index] = _leading_means(column, np.delete(lines, index, axis=0))[:most]
    return blocks


def _straighter_as_given(columns: Columns, d: int) -> np.ndarray:
    """Whether each column's values follow other columns about as well as its normal scores do."""
    forms = np.empty((2, d, len(columns.row_sets[-1])), dtype=np.float32)
    for index in range(d):
        column = columns.column(-1, index)
        forms[:, index] = column.standardised, column.normal_scores
    closest = []
    for form in forms:
        strength = np.abs(form @ form.T)
        np.fill_diagonal(strength, 0)
        closest.append(np.square(np.partition(strength, -min(d, 3))[:, -3:]).sum(axis=1))
    # A few far values would decide a regression on the values.
    return (1.02 * closest[0] > closest[1]) & (np.mean(np.square(np.square(forms[0])), axis=1) < 30)


def _orthonormal(features: np.ndarray) -> np.ndarray:
    basis, triangle = np.linalg.qr(features.T)
    return basis.T * features.shape[1] ** 0.5 * (np.abs(triangle.diagonal()) > 1e-6)[:, None]


def _leading_means(column: Column, others: np.ndarray) -> np.ndarray:
    """Stand-ins for a wide category: the mixes of other columns' level means that predict best."""
    if not len(others):
        return np.zeros((1, column.n_rows), dtype=np.float32)
    means = column.running_means(others.astype(np.float64))
    strongest = np.argsort(-np.abs((means * others).sum(axis=1)))[:16]
    return _orthonormal(means[strongest]).astype(np.float32)


def _correlate(features: np.ndarray, groups: np.ndarray | None, into: np.ndarray) -> int:
    """Write the correlations of `D x n` features within groups, and return the rows' worth left."""
    n = features.shape[1]
    codes = np.zeros(n, dtype=np.int64) if groups is None else pd.factorize(groups)[0]
    means = np.stack([np.bincount(codes, row) for row in features]) / np.bincount(codes)
    into[:] = 0
    for start in range(0, n, 2048):
        check_deadline()
        chunk = features[:, start : start + 2048] - means[:, codes[start : start + 2048]]
        into += chunk @ chunk.T
    scale = np.sqrt(np.maximum(into.diagonal(), 1e-6 * n + 1e-300))
    into /= scale
    into /= scale[:, None]
    np.fill_diagonal(into, 1)
    return n - codes.max()


@jit(fastmath=ANY_ORDER, error_model="numpy")
def _values(
    grams: np.ndarray,
    counts: np.ndarray,
    row_set_of: np.ndarray,
    offsets: np.ndarray,
    widths: np.ndarray,
    lines: np.ndarray,
    pairs: np.ndarray,
    bonus: np.ndarray,
    nodes: np.ndarray,
    starts: np.ndarray,
    parents: np.ndarray,
) -> np.ndarray:
    """Each packed family's value: `Design.choose`, on a Cholesky factor of its features."""
    values = np.empty(len(nodes))
    features, ends = np.empty(grams.shape[1], np.int64), np.empty(grams.shape[1], np.int64)
    for family in range(len(nodes)):
        node, start, k = nodes[family], starts[family], starts[family + 1] - starts[family]
        size, n_blocks, value = 0, 0, 0.0
        # The blocks: each parent's line, each parent's curve, the pairs, and last the node.
        for slot in range(2 * k + PAIRS_A_NODE + 1):
            first, width = offsets[node], lines[node]
            if slot < k:
                first, width = offsets[parents[start + slot]], lines[parents[start + slot]]
                value += bonus[node, parents[start + slot]]
            elif slot < 2 * k:
                u = parents[start + slot - k]
                first, width = offsets[u] + lines[u], widths[u] - lines[u]
            elif slot < 2 * k + PAIRS_A_NODE:
                pair, present = slot - 2 * k, 0
                for member in range(start, start + k):
                    present += parents[member] == pairs[node, pair, 0]
                    present += parents[member] == pairs[node, pair, 1]
                first, width = pairs[node, pair, 2], pairs[node, pair, 3] * (present == 2)
            for i in range(width):
                features[size + i] = first + i
            size += width
            ends[n_blocks] = size
            n_blocks += width > 0
        root = np.empty((size, size))
        for i in range(size):
            for j in range(i + 1):
                root[i, j] = grams[row_set_of[node], features[i], features[j]]
        factorise(root)

        n, m, noise = counts[row_set_of[node]], lines[node], 0.0
        for i in range(size - m, size):
            for j in range(size - m, i + 1):
                noise += root[i, j] * root[i, j]
        freedom = m * (n - size if n > size + 1 else 1.0)
        left, begin = 1.0, 0
        for block in range(n_blocks - 1):
            share = 0.0
            for i in range(size - m, size):
                for j in range(begin, ends[block]):
                    share += root[i, j] * root[i, j]
            n_weights = m * (ends[block] - begin)
            statistic = share * (freedom + n_weights) / (noise + share)
            if statistic > n_weights:
                price = n_weights * (1 + np.log(statistic / n_weights))
                price += BLOCK_PRICE * (block >= k)
                if statistic > price:
                    left, value = left - share / m, value - price
            begin = ends[block]
        values[family] = value - m * n * np.log(left if left > 1e-12 else 1e-12)
    return values
