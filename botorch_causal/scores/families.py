"""Families, each a node with its parents, and their array forms."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

Family = tuple[int, tuple[int, ...]]
"""A node and its parents in rising order, as column positions."""


def from_masks(nodes: np.ndarray, masks: np.ndarray) -> list[Family]:
    """The families of `m` nodes whose parents are marked in the rows of `m x d` masks."""
    rows, parents = np.nonzero(masks)
    return unpack(nodes, np.searchsorted(rows, np.arange(len(masks) + 1)), parents)


def to_masks(families: Sequence[Family], n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `from_masks`."""
    nodes, starts, parents = pack(families)
    masks = np.zeros((len(families), n_nodes), dtype=bool)
    masks[np.repeat(np.arange(len(families)), np.diff(starts)), parents] = True
    return nodes, masks


def of_graphs(adjacency: np.ndarray) -> list[Family]:
    """The `d` families of each of `... x d x d` graphs, graph by graph."""
    d = adjacency.shape[-1]
    masks = adjacency.swapaxes(-1, -2).reshape(-1, d)
    return from_masks(np.arange(len(masks)) % d, masks)


def pack(families: Sequence[Family]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Flat int64 `(nodes, starts, parents)`: family `f` has `parents[starts[f]:starts[f + 1]]`."""
    nodes = np.array([node for node, _ in families], dtype=np.int64)
    starts = np.cumsum([0, *(len(parents) for _, parents in families)], dtype=np.int64)
    parents = np.fromiter(chain.from_iterable(parents for _, parents in families), np.int64)
    return nodes, starts, parents


def unpack(nodes: np.ndarray, starts: np.ndarray, parents: np.ndarray) -> list[Family]:
    """The inverse of `pack`."""
    flat = parents.tolist()
    spans = pairwise(starts.tolist())
    return [(node, tuple(flat[a:b])) for node, (a, b) in zip(nodes.tolist(), spans, strict=True)]
