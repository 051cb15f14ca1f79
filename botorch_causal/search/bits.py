"""Sets of nodes as rows of 64-bit words: node `u` is bit `u % 64` of word `u // 64`."""

import numpy as np

from botorch_causal.search.loops import inlined


def n_words(n_nodes: int) -> int:
    return -(-n_nodes // 64)


def pack(masks: np.ndarray) -> np.ndarray:
    """`m x d` booleans as `m x words` integers."""
    m, d = masks.shape
    packed = np.zeros((m, 8 * n_words(d)), dtype=np.uint8)
    packed[:, : -(-d // 8)] = np.packbits(masks, axis=1, bitorder="little")
    return packed.view("<i8")


def unpack(sets: np.ndarray, n_nodes: int) -> np.ndarray:
    """The inverse of `pack`."""
    return np.unpackbits(sets.view(np.uint8), axis=1, count=n_nodes, bitorder="little").view(bool)


@inlined
def has(sets: np.ndarray, row: int, node: int) -> bool:
    return sets[np.uint64(row), np.uint64(node >> 6)] >> (node & 63) & 1 != 0


@inlined
def flip(sets: np.ndarray, row: int, node: int) -> None:
    sets[np.uint64(row), np.uint64(node >> 6)] ^= 1 << (node & 63)
