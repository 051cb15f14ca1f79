"""The terms that a family's parents offer, and the choice among them."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, combinations, product
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from botorch_causal.scores.flexible.column import Column

BLOCK_PRICE = 4.0
LINE, BEND, DETAIL, PRODUCT = range(4)
_RIDGE = 1e-13
_MOST_TERMS = 160
# Features by their place in `Column.features`: those of each block of curves, and of products.
_CURVE_BLOCKS = (
    *((BEND, (2,)), (BEND, (1, 3))),
    *((DETAIL, (4, 5)), (DETAIL, (6, 7, 8)), (DETAIL, tuple(range(9, 15)))),
)
_PRODUCT_BLOCKS = (
    (),
    ((0, 0),),
    ((0, 2), (2, 0), (2, 2)),
    ((0, 3), (3, 0), (2, 3), (3, 2), (3, 3)),
    (),
)


def evidence(statistic: np.ndarray | float, size: np.ndarray | float) -> np.ndarray:
    """Twice the log Bayes factor of `size` weights whose chi-squared statistic is given.

    The weights have a normal prior of the width that suits them best, so many weak ones, such as
    the levels of a category, cost less each than a strong one.
    """
    ratio = np.maximum(statistic / np.maximum(size, 1e-9), 1)
    return np.where(size > 0, size * (ratio - 1 - np.log(ratio)), 0)


class Term(NamedTuple):
    """A feature, or the product of two."""

    values: np.ndarray
    times: np.ndarray | None = None
    name: object = None


class Choice(NamedTuple):
    """The terms that a target supports, and their price on the scale of the score."""

    terms: np.ndarray
    price: float
    highest: int  # The last kind of block among them.


class Terms:
    """Blocks of features: a line for each parent, then curves, then products of two parents.

    Args:
        parents: The parents' columns.
        targets: `m x n` forms of the target, from which wide categories make their features.
        rows, repeats: The rows to use, and how many each stands for; by default all, once.
            Features, and the targets given to a `Design`, are scaled by `root_repeats`.
    """

    def __init__(
        self,
        parents: list[Column],
        targets: np.ndarray,
        rows: np.ndarray | slice = slice(None),
        repeats: np.ndarray | None = None,
    ) -> None:
        self.n_rows = n = targets.shape[1]
        blocks: list[tuple[int, list[Term]]] = []
        size, places = 0, {}
        for kind, block in _blocks(parents, targets):
            room = n - 2 if kind == LINE else min(n / 3, _MOST_TERMS)
            if block and size + len(block) <= room:
                blocks.append((kind, block))
                size += len(block)
        self.kinds = np.array([kind for kind, _ in blocks], dtype=int)
        self.starts = np.cumsum([0, *(len(block) for _, block in blocks)])[:-1]

        self.features = np.empty((size, n if repeats is None else len(repeats)))
        for place, term in enumerate(term for _, block in blocks for term in block):
            feature = self.features[place]
            feature[:] = term.values[rows]
            if term.times is not None:
                feature *= term.times[rows]
                feature -= np.average(feature, weights=repeats)
            places[term.name] = place
        self.root_repeats = 1.0 if repeats is None else np.sqrt(repeats)
        if repeats is not None:
            self.features *= self.root_repeats
        self.gram = self.features @ self.features.T
        self._by_score = np.arange(size)
        for parent in parents:
            if (score := places.get((parent, 1))) is not None:
                self._by_score[[places[parent, 0], score]] = score, places[parent, 0]

    @cached_property
    def on_values(self) -> "Design":
        """The design whose lines are in the parents' values."""
        return Design(self, np.arange(len(self.gram)))

    @cached_property
    def on_scores(self) -> "Design":
        """The design whose lines are in the parents' normal scores."""
        return Design(self, self._by_score)


def _blocks(parents: list[Column], targets: np.ndarray) -> Iterator[tuple[int, list[Term]]]:
    """Each block and its kind, the simplest first."""
    narrow = [parent for parent in parents if not parent.wide]
    for parent in narrow:
        yield LINE, _factors(parent, 0)
    for parent in parents:
        if parent.piled:
            yield LINE, [Term(parent.step)]
        if parent.wide:
            seen = np.vstack([targets, *(other.features[:1] for other in narrow)])
            yield from ((LINE, [Term(means)]) for means in parent.running_means(seen))
    numbers = [parent for parent in narrow if parent.ordered and parent.n_levels > 2]
    for (kind, members), products in zip(_CURVE_BLOCKS, _PRODUCT_BLOCKS, strict=True):
        for parent in numbers:
            yield kind, [term for index in members for term in _factors(parent, index)]
        for first, second in combinations(narrow, 2) if products else ():
            pairs = (product(_factors(first, i), _factors(second, j)) for i, j in products)
            yield PRODUCT, [Term(x.values, y.values) for x, y in chain(*pairs)]


def _factors(column: Column, index: int) -> list[Term]:
    """A number's feature of that index. A category's contrasts all count as its first."""
    if not column.ordered:
        return [] if index else [Term(contrast) for contrast in column.features]
    return [Term(x, name=(column, index)) for x in column.features[index : index + 1]]


class Design:
    """`Terms` made orthonormal one after another, so that each block can be judged alone."""

    def __init__(self, terms: Terms, order: np.ndarray) -> None:
        self.terms, n = terms, terms.n_rows
        gram = terms.gram[order][:, order]
        gram.flat[:: len(gram) + 1] += _RIDGE * len(gram) * (gram.diagonal() + n)
        root = np.linalg.cholesky(gram)
        self.alive = root.diagonal() ** 2 > 100 * _RIDGE * len(gram) * n
        self._weights = np.zeros_like(root)
        self._weights[:, order] = lapack.dtrtri(root, lower=1)[0] * self.alive[:, None]
        self.sizes = np.add.reduceat(self.alive.astype(float), terms.starts)
        self.block = np.searchsorted(terms.starts, np.arange(len(gram)), side="right") - 1

    def project(self, targets: np.ndarray) -> np.ndarray:
        """The `... x p` components of `... x n` targets."""
        return targets @ self.terms.features.T @ self._weights.T

    def expand(self, components: np.ndarray) -> np.ndarray:
        """The `n` values that have these components."""
        return components @ self._weights @ self.terms.features

    def basis(self, terms: np.ndarray) -> np.ndarray:
        """`q x n`: the orthonormal features of some terms."""
        return self._weights[terms] @ self.terms.features

    def choose(
        self,
        targets: np.ndarray,
        components: np.ndarray,
        upto: int = PRODUCT,
        lines_pay: bool = False,
    ) -> Choice:
        """The blocks whose evidence beats their price.

        Args:
            targets: `n` centred values, or `m x n` of equal variance.
            components: Their `p`, or `m x p`, components.
            upto: The last kind of block to consider; all by default.
            lines_pay: Whether lines pay the price of a block too. Otherwise the edge has paid it.
        """
        m, n = targets.size // targets.shape[-1], self.terms.n_rows
        kinds, sizes = self.terms.kinds, m * self.sizes
        squares = np.add.reduceat(
            np.square(components).reshape(m, -1).sum(axis=0), self.terms.starts
        )
        total = np.vdot(targets, targets)
        left = max(total - squares.sum(), 1e-13 * total, 1e-300)
        freedom = max(m * n - sizes.sum(), 1)
        tolls = np.where((kinds == LINE) & (not lines_pay), 0, BLOCK_PRICE)
        # Unlike an F ratio, this is the same for a category and a number either way round.
        statistics = squares * (freedom + sizes) / (left + squares)
        worth = evidence(statistics, sizes) - tolls
        kept = (worth > 0) & (kinds <= upto)
        # A fit of many weights to noise gains more likelihood than its statistic says.
        used = sizes[kept].sum()
        price = (statistics - worth)[kept].sum() - m * n * np.log1p(-used / (m * n)) - used
        return Choice(kept[self.block] & self.alive, price, kinds[kept].max(initial=LINE))
