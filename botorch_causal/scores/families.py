"""Families, each a node with its parents, singly and in packed batches."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, overload

import numpy as np

Family = tuple[int, tuple[int, ...]]
"""A node and its parents in rising order, as column positions."""


class Families(Sequence[Family]):
    """A batch of families in three flat arrays, which reads as a list of `(node, parents)`.

    A slice, or an array of positions or booleans, selects a smaller batch.

    Args:
        nodes: `m` nodes.
        starts: `m + 1` offsets from 0: family `f` has `parents[starts[f]:starts[f + 1]]`.
        parents: All the parents, one family after another.

    Example:
        >>> batch = Families.of([(2, (0, 1)), (0, ()), (1, (2,))])
        >>> batch.parents
        array([0, 1, 2])
        >>> list(batch[batch.nodes > 0])
        [(2, (0, 1)), (1, (2,))]
    """

    def __init__(self, nodes: np.ndarray, starts: np.ndarray, parents: np.ndarray) -> None:
        self.nodes, self.starts, self.parents = nodes, starts, parents

    @classmethod
    def of(cls, families: Sequence[Family]) -> "Families":
        """Pack a list of families. A packed batch is returned as it is."""
        if isinstance(families, Families):
            return families
        return cls(
            np.array([node for node, _ in families], dtype=np.int64),
            np.cumsum([0, *(len(parents) for _, parents in families)], dtype=np.int64),
            np.fromiter(chain.from_iterable(parents for _, parents in families), np.int64),
        )

    @classmethod
    def concatenate(cls, batches: Sequence[Sequence[Family]]) -> "Families":
        """One batch of the families of several, in order."""
        packed = [cls.of([]), *map(cls.of, batches)]
        return cls(
            np.concatenate([batch.nodes for batch in packed]),
            np.concatenate([[0], *(batch.sizes for batch in packed)]).cumsum(),
            np.concatenate([batch.parents for batch in packed]),
        )

    @property
    def sizes(self) -> np.ndarray:
        """The number of parents in each family."""
        return self.starts[1:] - self.starts[:-1]

    def masks(self, width: int) -> np.ndarray:
        """`m x width` booleans that mark each family's parents."""
        masks = np.zeros((len(self), width), dtype=bool)
        masks[np.arange(len(self)).repeat(self.sizes), self.parents] = True
        return masks

    def __len__(self) -> int:
        return len(self.nodes)

    def __iter__(self) -> Iterator[Family]:
        flat = self.parents.tolist()
        parent_sets = (tuple(flat[a:b]) for a, b in pairwise(self.starts.tolist()))
        return zip(self.nodes.tolist(), parent_sets, strict=True)

    @overload
    def __getitem__(self, index: int) -> Family: ...

    @overload
    def __getitem__(self, index: slice | np.ndarray) -> "Families": ...

    def __getitem__(self, index: Any) -> Any:
        first, last = self.starts[:-1][index], self.starts[1:][index]
        if not first.ndim:
            return int(self.nodes[index]), tuple(self.parents[first:last].tolist())
        sizes, starts = last - first, np.zeros(len(first) + 1, dtype=np.int64)
        sizes.cumsum(out=starts[1:])
        members = np.arange(starts[-1]) + (first - starts[:-1]).repeat(sizes)
        nodes, parents = self.nodes[index], self.parents[members]
        return Families(nodes.astype(np.int64), starts, parents.astype(np.int64, copy=False))


def from_masks(nodes: np.ndarray, masks: np.ndarray) -> Families:
    """The families of `m` nodes whose parents are marked in the rows of `m x d` masks."""
    m, d = masks.shape
    marked = masks.ravel().nonzero()[0]
    starts = marked.searchsorted(np.arange(m + 1) * d)
    return Families(np.array(nodes, dtype=np.int64), starts, marked % d)


def of_graphs(adjacency: np.ndarray) -> Families:
    """The `d` families of each of `... x d x d` graphs, graph by graph."""
    d = adjacency.shape[-1]
    masks = adjacency.swapaxes(-1, -2).reshape(-1, d)
    return from_masks(np.arange(len(masks)) % d, masks)


def pack(families: Sequence[Family]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The int64 `(nodes, starts, parents)` of `Families`, as compiled code takes them."""
    packed = Families.of(families)
    return packed.nodes, packed.starts, packed.parents
