"""The results that a surrogate learns from."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from botorch_causal.scores import FamilyStore
from botorch_causal.scores.families import from_masks

_LEAST_PADDED = 256
_CHUNK = 1 << 14


class Batch(NamedTuple):
    """`m` results for each of `k` outputs. An output with fewer is padded with copies.

    Attributes:
        inputs: `k x m x width`, 0 or 1, as uint8: floats would be most of a step's traffic.
        targets: `k x m` values.
        real: `k x m`, 1 for a result and 0 for padding.
        repeats: `k x m`, how many observations each target is the mean of.

    Example:
        >>> replay = Replay(n_outputs=2, width=2)
        >>> replay.add(np.array([0, 0, 1]), np.array([[0, 0], [0, 1], [0, 0]]), np.ones(3))
        >>> replay.everything(like=torch.empty(0)).real
        tensor([[1., 1.],
                [1., 0.]])
    """

    inputs: Tensor
    targets: Tensor
    real: Tensor
    repeats: Tensor | float = 1.0


class Replay:
    """The results told so far: a `FamilyStore` that is read as batches of tensors.

    An input that comes with several values is worth their mean. A value that equals the stored
    one is not counted again, since DAGs share families and callers cache them.

    Args:
        n_outputs: How many regressions there are: one a node, or 1 for a direct surrogate.
        width: The length of an input: a node's parent vector, or all of them side by side.

    Attributes:
        store: The distinct inputs and their values.
        n_observations: How many values have been counted.

    Example:
        >>> replay, nodes, parents = Replay(2, 2), np.array([1, 1]), np.array([[1, 0], [1, 0]])
        >>> replay.add(nodes, parents, np.array([3.0, 5.0]))
        >>> replay.results(1)
        (array([[ True, False]]), array([4.]))
    """

    def __init__(self, n_outputs: int, width: int) -> None:
        self.width, self.store = width, FamilyStore(n_outputs, width)
        self._repeats: dict[int, int] = {}  # by row of the store, where that is over 1

    @property
    def counts(self) -> np.ndarray:
        """How many distinct inputs each output has."""
        return self.store.counts

    @property
    def n_observations(self) -> int:
        return len(self.store) + sum(self._repeats.values()) - len(self._repeats)

    def add(self, outputs: np.ndarray, inputs: np.ndarray, values: np.ndarray) -> None:
        """Store `m` outputs, their `m x width` inputs and their `m` finite values."""
        if not np.isfinite(values).all():
            output = outputs[np.argmin(np.isfinite(values))]
            raise ValueError(f"values must be finite, but one for output {output} is not")
        families = from_masks(outputs, inputs)
        self.store.add(families, values)
        rows, means = self.store.find(families), self.store.values
        differs = ~np.isclose(values, means[rows], rtol=1e-12, atol=0)
        pairs = zip(rows[differs].tolist(), values[differs].tolist(), strict=True)
        for row, value in dict.fromkeys(pairs):
            self._repeats[row] = self._repeats.get(row, 1) + 1
            means[row] += (value - means[row]) / self._repeats[row]

    def lookup(self, outputs: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """The value of each of `m` outputs at its row of `m x width` inputs, or NaN."""
        return self.store.lookup(from_masks(outputs, inputs))

    def results(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        """One output's `m x width` boolean inputs and `m` values."""
        return self.store.results(output)

    def everything(self, like: Tensor) -> Batch:
        """All results, with the dtype and device of `like`."""
        steps = np.arange(self.counts.max())
        return self._gather(steps % self._divisors, steps < self.counts[:, None], like)

    def sample(self, size: int, since: np.ndarray, rng: np.random.Generator, like: Tensor) -> Batch:
        """Each output's results from index `since` on, and `size` random ones, or all if few."""
        most, n_rows = int(self.counts.max()), size + int((self.counts - since).max())
        if min(most, n_rows) > _LEAST_PADDED:  # Large batches of ever new sizes fragment the heap.
            n_rows = min(-(-most // _LEAST_PADDED) * _LEAST_PADDED, -(-n_rows // 64) * 64)
        elif most <= n_rows:
            return self.everything(like)
        steps, counts = np.arange(n_rows), self.counts[:, None]
        slots = (rng.random((len(counts), len(steps))) * counts).astype(np.int64)
        slots = np.where(since[:, None] + steps < counts, since[:, None] + steps, slots)
        few = counts <= len(steps)
        return self._gather(np.where(few, steps % self._divisors, slots), steps < counts, like)

    @property
    def _divisors(self) -> np.ndarray:
        return np.maximum(self.counts, 1)[:, None]

    def _gather(self, slots: np.ndarray, real: np.ndarray, like: Tensor) -> Batch:
        # An output with no results is padded with another's.
        firsts = self.counts.cumsum() - self.counts
        rows = self.store.by_node().take(firsts[:, None] + slots, mode="clip")
        inputs = torch.from_numpy(self.store.masks(rows).view(np.uint8)).to(like.device)
        targets = like.new_tensor(self.store.values.take(rows))
        repeats = like.new_tensor(self._repeats_of(rows)) if self._repeats else 1.0
        return Batch(inputs, targets, like.new_tensor(real), repeats)

    def _repeats_of(self, rows: np.ndarray) -> np.ndarray:
        repeats = np.ones(len(self.store), dtype=np.int32)
        repeats[list(self._repeats)] = list(self._repeats.values())
        return repeats[rows]

    def state_dict(self) -> dict[str, Any]:
        """A snapshot, output by output, with the inputs as packed bits."""
        rows = self.store.by_node()
        chunks = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
        parts = {
            "counts": self.counts.copy(),
            "bits": np.concatenate([np.packbits(self.store.masks(some), -1) for some in chunks]),
            "values": self.store.values[rows],
            "repeats": self._repeats_of(rows),
        }
        return {name: torch.from_numpy(part) for name, part in parts.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to a snapshot from `state_dict`."""
        self.store.clear()
        outputs = np.repeat(np.arange(len(self.counts)), state["counts"].numpy())
        for first in range(0, len(outputs), _CHUNK):
            some = slice(first, first + _CHUNK)
            inputs = np.unpackbits(state["bits"][some].numpy(), axis=-1, count=self.width)
            self.store.add(from_masks(outputs[some], inputs), state["values"][some].numpy())
        repeats = np.asarray(state.get("repeats", []))  # Version 1 has none.
        self._repeats = {int(row): int(repeats[row]) for row in np.flatnonzero(repeats > 1)}
