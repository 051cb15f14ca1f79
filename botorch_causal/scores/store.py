"""The one store of families whose values are known."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from botorch_causal.compiled import jit
from botorch_causal.scores.families import Families, Family, from_masks

# Up to this width a parent set takes least room, and is read fastest, as a row of bits.
_WIDEST_BITS = 512
_SLOTS_PER_FAMILY = 4
_CHUNK = 1 << 14


class FamilyStore:
    """Distinct families and a value for each, in packed arrays.

    Each family has a row, numbered in the order of arrival, which never changes. It is found by
    its key: the XOR of a random 63-bit word for its node and for each of its parents, so that
    toggling a parent costs one XOR. A million families share a key with probability 5e-8.

    Args:
        n_nodes: How many nodes there are.
        width: How many possible parents there are; `n_nodes` by default.
        n_opinions: How many further numbers are kept with each value.

    Attributes:
        node_words, parent_words: The words that keys are made of.
        slots: The hash table, for compiled code. Probe from `key & (len(slots) - 1)` upwards,
            wrapping round, until a slot holds the family's row or -1, passing over any row
            from `len(store)` on. `add` may replace it.

    Example:
        >>> store = FamilyStore(3)
        >>> store.add([(2, (0, 1)), (2, ())], [-1.5, -4.0])
        >>> store.lookup([(2, ()), (0, (1,))])
        array([-4., nan])
        >>> store.results(2)
        (array([[ True,  True, False],
               [False, False, False]]), array([-1.5, -4. ]))
    """

    def __init__(self, n_nodes: int, width: int | None = None, n_opinions: int = 0) -> None:
        self.n_opinions = n_opinions
        self.n_nodes, self.width = n_nodes, n_nodes if width is None else width
        words = np.random.default_rng(0).integers(1, 1 << 63, n_nodes + self.width)
        self.node_words, self.parent_words = words[:n_nodes], words[n_nodes:]
        self.clear()

    def clear(self) -> None:
        """Forget every family."""
        self.slots = np.full(1 << 10, -1, dtype=np.int32)
        self._length = 0
        self._nodes = np.zeros(64, np.min_scalar_type(self.n_nodes))
        self._keys, self._values = np.zeros(64, np.int64), np.zeros(64)
        self._opinions = np.zeros((64, self.n_opinions))
        self._parents = (_Bits if self.width <= _WIDEST_BITS else _Lists)(self.width)
        self._by_node = np.zeros(0, dtype=np.int64)
        self._counted = 0, np.zeros(self.n_nodes, dtype=np.int64)

    def __len__(self) -> int:
        return self._length

    @property
    def nodes(self) -> np.ndarray:
        """Each row's node."""
        return self._nodes[: len(self)].astype(np.int64)

    @property
    def keys(self) -> np.ndarray:
        """Each row's key."""
        return self._keys[: len(self)]

    @property
    def values(self) -> np.ndarray:
        """Each row's value. This is a view, valid until the next `add`, and may be written to."""
        return self._values[: len(self)]

    @property
    def opinions(self) -> np.ndarray:
        """`rows x n_opinions`: the numbers that came with each value."""
        return self._opinions[: len(self)] if self.n_opinions else np.zeros((len(self), 0))

    @property
    def counts(self) -> np.ndarray:
        """How many families each node has."""
        length, counts = self._counted
        if length < len(self):
            counts = counts + np.bincount(self._nodes[length : len(self)], minlength=self.n_nodes)
            self._counted = len(self), counts
        return counts

    def keys_of(self, families: Sequence[Family]) -> np.ndarray:
        """The key of each family, stored or not."""
        batch = Families.of(families)
        return _keys(self.node_words[batch.nodes], self.parent_words[batch.parents], batch.starts)

    def find(self, families: Sequence[Family]) -> np.ndarray:
        """The row of each family, or -1."""
        return _rows(self.slots, self.keys, self.keys_of(families))

    def lookup(self, families: Sequence[Family]) -> np.ndarray:
        """The value of each family, or NaN."""
        rows = self.find(families)
        return np.where(rows < 0, np.nan, self._values[rows])

    def add(self, families: Sequence[Family], values: Any) -> None:
        """Store a value for each family. One that is already stored keeps its first value.

        Args:
            families: `m` families.
            values: `m` values, or `m x (1 + n_opinions)` with the opinions after them.
        """
        batch, values = Families.of(families), np.asarray(values, dtype=np.float64)
        values = values[:, None] if values.ndim == 1 else values
        if values.shape != (shape := (len(batch), 1 + self.n_opinions)):
            raise ValueError(f"expected values of the shape {shape}, not {values.shape}")
        keys, first = self.keys_of(batch), len(self)
        new = _first_unknown(keys, _rows(self.slots, self.keys, keys))
        if len(new) < len(batch):
            batch, keys, values = batch[new], keys[new], values[new]
        end = first + len(new)
        self._parents.write(first, batch)
        self._nodes = _written(self._nodes, first, batch.nodes)
        self._keys = _written(self._keys, first, keys)
        self._values = _written(self._values, first, values[:, 0])
        if self.n_opinions:
            self._opinions = _written(self._opinions, first, values[:, 1:])
        slots = self.slots
        if _SLOTS_PER_FAMILY * end > len(slots):
            slots, first = np.full(1 << (_SLOTS_PER_FAMILY * end).bit_length(), -1, np.int32), 0
        _index(slots, self._keys, first, end)
        # The rows count only from here, so that Ctrl-C never leaves half of one.
        self.slots, self._length = slots, end

    def fill(
        self,
        families: Sequence[Family],
        compute: Callable[[Families], Iterable[tuple[Sequence[Family], np.ndarray]]],
    ) -> np.ndarray:
        """The value of each family, after storing what `compute` yields for the unknown ones."""
        batch = Families.of(families)
        keys = self.keys_of(batch)
        rows = _rows(self.slots, self.keys, keys)
        if len(new := _first_unknown(keys, rows)):
            for done, values in compute(batch if len(new) == len(batch) else batch[new]):
                self.add(done, values)
            rows = _rows(self.slots, self.keys, keys)
        return self._values[rows]

    def by_node(self) -> np.ndarray:
        """All rows, node by node: node 0's `counts[0]` rows in order of arrival, then node 1's."""
        if len(self._by_node) != len(self):
            self._by_node = self._nodes[: len(self)].argsort(kind="stable")
        return self._by_node

    def rows(self, node: int) -> np.ndarray:
        """One node's rows, in order of arrival."""
        first = self.counts[:node].sum()
        return self.by_node()[first : first + self.counts[node]]

    def masks(self, rows: np.ndarray) -> np.ndarray:
        """`... x width` booleans that mark the parents in each of `...` rows."""
        return self._parents.masks(rows.ravel()).reshape(*rows.shape, self.width)

    def families(self, rows: np.ndarray) -> Families:
        """The families in `m` rows."""
        return self._parents.families(self._nodes, rows)

    def results(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """One node's `m x width` parent masks and `m` values, in order of arrival."""
        rows = self.rows(node)
        return self.masks(rows), self.values[rows]

    def state_dict(self) -> dict[str, np.ndarray]:
        """The arrays of `Families` for all rows, their `values`, and any `opinions`."""
        sizes, parents = [np.zeros(1, dtype=np.int64)], [np.zeros(0, dtype=np.int8)]
        for first in range(0, len(self), _CHUNK):
            chunk = self.families(np.arange(first, min(first + _CHUNK, len(self))))
            sizes.append(chunk.sizes)
            parents.append(chunk.parents.astype(np.min_scalar_type(-self.width)))
        return {
            "nodes": self.nodes,
            "starts": np.concatenate(sizes).cumsum(),
            "parents": np.concatenate(parents),
            "values": self.values.copy(),
        } | ({"opinions": self.opinions.copy()} if self.n_opinions else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Replace the contents by what `state_dict` gave, as arrays or tensors."""
        stored = Families(*(np.asarray(state[name]) for name in ("nodes", "starts", "parents")))
        values = np.column_stack([state[name] for name in ("values", "opinions") if name in state])
        self.clear()
        for first in range(0, len(stored), _CHUNK):
            chunk = slice(first, first + _CHUNK)
            self.add(stored[chunk], values[chunk])


@jit
def _keys(of_nodes: np.ndarray, of_parents: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """XOR each family's parents' words into its node's word, in place."""
    for family in range(len(of_nodes)):
        for member in range(starts[family], starts[family + 1]):
            of_nodes[family] ^= of_parents[member]
    return of_nodes


@jit
def probe(slots: np.ndarray, stored: np.ndarray, key: int) -> int:
    """The slot that holds the row of `key` among the `stored` keys, or else an empty one."""
    slot = key & (len(slots) - 1)
    while slots[slot] >= 0 and (slots[slot] >= len(stored) or stored[slots[slot]] != key):
        slot = (slot + 1) & (len(slots) - 1)
    return slot


def _rows(slots: np.ndarray, stored: np.ndarray, keys: np.ndarray) -> np.ndarray:
    rows = np.empty(len(keys), dtype=np.int64)
    _find(slots, stored, keys, rows)
    return rows


@jit
def _find(slots: np.ndarray, stored: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    for index in range(len(keys)):
        rows[index] = slots[probe(slots, stored, keys[index])]


@jit
def _index(slots: np.ndarray, keys: np.ndarray, first: int, end: int) -> None:
    """Enter rows in the table. Of rows with one key, the first is kept."""
    for row in range(first, end):
        slot = probe(slots, keys, keys[row])
        if slots[slot] < 0:
            slots[slot] = row


def _first_unknown(keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Where each distinct key that has no row first stands, in rising order."""
    unknown = (rows < 0).nonzero()[0]
    if len(unknown) < 2:
        return unknown
    slots = np.full(2 << len(unknown).bit_length(), -1, dtype=np.int32)
    _index(slots, keys[unknown], 0, len(unknown))
    firsts = slots[slots >= 0]
    return unknown if len(firsts) == len(unknown) else unknown[np.sort(firsts)]


def _written(array: np.ndarray, first: int, items: np.ndarray) -> np.ndarray:
    """`array`, or a longer copy if it needs one, with `items` from `first` on."""
    end = first + len(items)
    if end > len(array):
        longer = np.zeros((2 * end, *array.shape[1:]), array.dtype)
        longer[:first] = array[:first]
        array = longer
    array[first:end] = items
    return array


class _Bits:
    """Parent sets as rows of bits."""

    def __init__(self, width: int) -> None:
        self._width, self._bits = width, np.zeros((64, -(-width // 8)), np.uint8)

    def write(self, first: int, families: Families) -> None:
        self._bits = _written(self._bits, first, np.packbits(families.masks(self._width), axis=-1))

    def masks(self, rows: np.ndarray) -> np.ndarray:
        return np.unpackbits(self._bits.take(rows, axis=0), axis=-1, count=self._width).view(bool)

    def families(self, nodes: np.ndarray, rows: np.ndarray) -> Families:
        return from_masks(nodes[rows], self.masks(rows))


class _Lists:
    """Parent sets as lists, whose room does not grow with the width."""

    def __init__(self, width: int) -> None:
        self._width, self._starts = width, np.zeros(64, np.int64)
        self._parents = np.zeros(64, np.min_scalar_type(width))

    def write(self, first: int, families: Families) -> None:
        offset = self._starts[first]
        self._starts = _written(self._starts, first + 1, families.starts[1:] + offset)
        self._parents = _written(self._parents, offset, families.parents)

    def masks(self, rows: np.ndarray) -> np.ndarray:
        # Masks do not need the nodes, so any array of enough rows stands in for them.
        return self.families(self._starts, rows).masks(self._width)

    def families(self, nodes: np.ndarray, rows: np.ndarray) -> Families:
        return Families(nodes, self._starts, self._parents)[rows]
