"""The one store of families whose values are known."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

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

    Attributes:
        counts: How many families each node has.
        node_words, parent_words: The words that keys are made of.
        slots: The hash table, for compiled code. Probe from `key & (len(slots) - 1)` upwards,
            wrapping round, until a slot holds the family's row or -1. `add` may replace it.

    Example:
        >>> store = FamilyStore(3)
        >>> store.add([(2, (0, 1)), (2, ())], [-1.5, -4.0])
        >>> store.lookup([(2, ()), (0, (1,))])
        array([-4., nan])
        >>> store.results(2)
        (array([[ True,  True, False],
               [False, False, False]]), array([-1.5, -4. ]))
    """

    def __init__(self, n_nodes: int, width: int | None = None) -> None:
        self.n_nodes, self.width = n_nodes, n_nodes if width is None else width
        words = np.random.default_rng(0).integers(1, 1 << 63, n_nodes + self.width)
        self.node_words, self.parent_words = words[:n_nodes], words[n_nodes:]
        self.clear()

    def clear(self) -> None:
        """Forget every family."""
        self.counts = np.zeros(self.n_nodes, dtype=np.int64)
        self.slots = np.full(1 << 10, -1, dtype=np.int32)
        self._nodes = _Growing(np.min_scalar_type(self.n_nodes))
        self._keys, self._values = _Growing(np.int64), _Growing(np.float64)
        self._parents = (_Bits if self.width <= _WIDEST_BITS else _Lists)(self.width)
        self._by_node = np.zeros(0, dtype=np.int64)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def nodes(self) -> np.ndarray:
        """Each row's node."""
        return self._nodes.array.astype(np.int64)

    @property
    def keys(self) -> np.ndarray:
        """Each row's key."""
        return self._keys.array

    @property
    def values(self) -> np.ndarray:
        """Each row's value. This is a view, valid until the next `add`, and may be written to."""
        return self._values.array

    def keys_of(self, families: Sequence[Family]) -> np.ndarray:
        """The key of each family, stored or not."""
        batch = Families.of(families)
        running = np.zeros(len(batch.parents) + 1, dtype=np.int64)
        np.bitwise_xor.accumulate(self.parent_words[batch.parents], out=running[1:])
        at_starts = running[batch.starts]
        return self.node_words[batch.nodes] ^ at_starts[1:] ^ at_starts[:-1]

    def find(self, families: Sequence[Family]) -> np.ndarray:
        """The row of each family, or -1."""
        return self._rows_of(self.keys_of(families))

    def lookup(self, families: Sequence[Family]) -> np.ndarray:
        """The value of each family, or NaN."""
        return self._values_of(self.keys_of(families))

    def add(self, families: Sequence[Family], values: Any) -> None:
        """Store a value for each family. One that is already stored keeps its first value."""
        batch, values = Families.of(families), np.asarray(values, dtype=np.float64)
        if values.shape != (len(batch),):
            raise ValueError(f"expected {len(batch)} values, not the shape {values.shape}")
        keys = self.keys_of(batch)
        new = _first_of_each(keys, self._rows_of(keys) < 0)
        if len(new) < len(batch):
            batch, keys, values = batch[new], keys[new], values[new]
        first = len(self)
        self._parents.extend(batch)
        self._nodes.extend(batch.nodes)
        self._keys.extend(keys)
        self._values.extend(values)
        self.counts = self.counts + np.bincount(batch.nodes, minlength=self.n_nodes)
        if _SLOTS_PER_FAMILY * len(self) > len(self.slots):
            size = 1 << (_SLOTS_PER_FAMILY * len(self)).bit_length()
            self.slots, first = np.full(size, -1, dtype=np.int32), 0
        self._index(np.arange(first, len(self)))

    def fill(
        self,
        families: Sequence[Family],
        compute: Callable[[Families], Iterable[tuple[Sequence[Family], np.ndarray]]],
    ) -> np.ndarray:
        """The value of each family, after storing what `compute` yields for the unknown ones."""
        batch = Families.of(families)
        keys = self.keys_of(batch)
        values = self._values_of(keys)
        if not (unknown := np.isnan(values)).any():
            return values
        new = _first_of_each(keys, unknown)
        for done, computed in compute(batch if len(new) == len(batch) else batch[new]):
            self.add(done, computed)
        return self._values_of(keys)

    def by_node(self) -> np.ndarray:
        """All rows, node by node: node 0's `counts[0]` rows in order of arrival, then node 1's."""
        if len(self._by_node) != len(self):
            self._by_node = self._nodes.array.argsort(kind="stable")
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
        return self._parents.families(self._nodes.array, rows)

    def results(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """One node's `m x width` parent masks and `m` values, in order of arrival."""
        rows = self.rows(node)
        return self.masks(rows), self.values[rows]

    def state_dict(self) -> dict[str, np.ndarray]:
        """The arrays of `Families` for all rows, and their `values`."""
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
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Replace the contents by what `state_dict` gave, as arrays or tensors."""
        stored = Families(*(np.asarray(state[name]) for name in ("nodes", "starts", "parents")))
        self.clear()
        for first in range(0, len(stored), _CHUNK):
            chunk = slice(first, first + _CHUNK)
            self.add(stored[chunk], np.asarray(state["values"])[chunk])

    def _values_of(self, keys: np.ndarray) -> np.ndarray:
        rows = self._rows_of(keys)
        return np.where(rows < 0, np.nan, self._values.buffer[rows])

    def _rows_of(self, keys: np.ndarray) -> np.ndarray:
        last, stored = len(self.slots) - 1, self._keys.buffer
        rows = self.slots[keys & last]
        astray, step = ((rows >= 0) & (stored[rows] != keys)).nonzero()[0], 0
        while len(astray):
            wanted, step = keys[astray], step + 1
            rows[astray] = found = self.slots[(wanted + step) & last]
            astray = astray[(found >= 0) & (stored[found] != wanted)]
        return rows

    def _index(self, rows: np.ndarray) -> None:
        last, at = len(self.slots) - 1, self.keys[rows]
        while len(rows):
            at &= last
            free = self.slots[at] < 0
            self.slots[at[free]] = rows[free]
            homeless = self.slots[at] != rows
            rows, at = rows[homeless], at[homeless] + 1


def _first_of_each(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each distinct key first stands, `among` those marked, in rising order."""
    marked = among.nonzero()[0]
    ordered = np.sort(keys[marked])
    if (ordered[1:] != ordered[:-1]).all():
        return marked
    return marked[np.sort(np.unique(keys[marked], return_index=True)[1])]


class _Growing:
    """An array that is extended in place. `buffer` always has spare room after it."""

    def __init__(self, dtype: Any, *shape: int) -> None:
        self.buffer, self._length = np.zeros((64, *shape), dtype), 0

    @property
    def array(self) -> np.ndarray:
        return self.buffer[: self._length]

    def extend(self, items: np.ndarray) -> None:
        end = self._length + len(items)
        if end >= len(self.buffer):
            larger = np.zeros((2 * end, *self.buffer.shape[1:]), self.buffer.dtype)
            larger[: self._length] = self.array
            self.buffer = larger
        self.buffer[self._length : end] = items
        self._length = end


class _Bits:
    """Parent sets as rows of bits."""

    def __init__(self, width: int) -> None:
        self._width, self._bits = width, _Growing(np.uint8, -(-width // 8))

    def extend(self, families: Families) -> None:
        self._bits.extend(np.packbits(families.masks(self._width), axis=-1))

    def masks(self, rows: np.ndarray) -> np.ndarray:
        bits = self._bits.array.take(rows, axis=0)
        return np.unpackbits(bits, axis=-1, count=self._width).view(bool)

    def families(self, nodes: np.ndarray, rows: np.ndarray) -> Families:
        return from_masks(nodes[rows], self.masks(rows))


class _Lists:
    """Parent sets as lists, whose room does not grow with the width."""

    def __init__(self, width: int) -> None:
        self._width, self._starts = width, _Growing(np.int64)
        self._parents = _Growing(np.min_scalar_type(width))
        self._starts.extend(np.zeros(1))

    def extend(self, families: Families) -> None:
        self._starts.extend(families.starts[1:] + len(self._parents.array))
        self._parents.extend(families.parents)

    def masks(self, rows: np.ndarray) -> np.ndarray:
        # Masks do not need the nodes, so any array of enough rows stands in for them.
        return self.families(self._starts.array, rows).masks(self._width)

    def families(self, nodes: np.ndarray, rows: np.ndarray) -> Families:
        return Families(nodes, self._starts.array, self._parents.array)[rows]
