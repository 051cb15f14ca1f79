"""The results that a surrogate learns from."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

_LEAST_PADDED = 256


class Batch(NamedTuple):
    """`m` results for each of `k` outputs. An output with fewer is padded with repeats."""

    inputs: Tensor  # k x m x width, 0 or 1, as uint8: floats would be most of a step's traffic
    targets: Tensor  # k x m
    real: Tensor  # k x m: 1 for a result, 0 for padding


class Replay:
    """For each output, the distinct 0/1 inputs seen so far and their values, as packed bits.

    For node-wise surrogates an output is a node and an input its parent vector.

    Attributes:
        counts: How many results each output has.
    """

    def __init__(self, n_outputs: int, width: int) -> None:
        self.width = width
        self.counts = np.zeros(n_outputs, dtype=np.int64)
        self._bits = np.zeros((n_outputs, 64, -(-width // 8)), dtype=np.uint8)
        self._values = np.zeros((n_outputs, 64))
        self._known: list[dict[bytes, float]] = [{} for _ in range(n_outputs)]

    def add(self, outputs: np.ndarray, inputs: np.ndarray, values: np.ndarray) -> None:
        """Store `m` outputs, `m x width` inputs and `m` values. A repeated input is ignored."""
        if not np.isfinite(values).all():
            output = outputs[np.argmin(np.isfinite(values))]
            raise ValueError(f"values must be finite, but one for output {output} is not")
        bits = np.packbits(inputs, axis=-1)
        new, slots = [], []
        for row, (output, key, value) in enumerate(
            zip(outputs.tolist(), _keys(bits), values.tolist(), strict=True)
        ):
            known = self._known[output]
            if key not in known:
                new.append(row)
                slots.append(len(known))
                known[key] = value
        self.counts = np.array([len(known) for known in self._known])
        if self.counts.max() > self._values.shape[1]:
            extra = 2 * self.counts.max() - self._values.shape[1]
            self._bits = np.pad(self._bits, ((0, 0), (0, extra), (0, 0)))
            self._values = np.pad(self._values, ((0, 0), (0, extra)))
        self._bits[outputs[new], slots], self._values[outputs[new], slots] = bits[new], values[new]

    def lookup(self, outputs: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """The stored value of each of `m x width` inputs, or NaN."""
        keys = zip(outputs.tolist(), _keys(np.packbits(inputs, axis=-1)), strict=True)
        return np.array([self._known[output].get(key, np.nan) for output, key in keys])

    def results(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        """One output's `m x width` boolean inputs and `m` values."""
        count = self.counts[output]
        inputs = np.unpackbits(self._bits[output, :count], axis=-1, count=self.width)
        return inputs.view(bool), self._values[output, :count]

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
        rows = slots + self._values.shape[1] * np.arange(len(slots))[:, None]
        bits = self._bits.reshape(-1, self._bits.shape[-1]).take(rows, axis=0)
        inputs = torch.from_numpy(np.unpackbits(bits, axis=-1, count=self.width))
        targets = like.new_tensor(self._values.take(rows))
        return Batch(inputs.to(like.device), targets, like.new_tensor(real))

    def state_dict(self) -> dict[str, Any]:
        stored = np.arange(self._values.shape[1]) < self.counts[:, None]
        parts = {"counts": self.counts, "bits": self._bits[stored], "values": self._values[stored]}
        return {name: torch.tensor(part) for name, part in parts.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for known in self._known:
            known.clear()
        outputs = np.repeat(np.arange(len(self._known)), state["counts"].numpy())
        inputs = np.unpackbits(state["bits"].numpy(), axis=-1, count=self.width)
        self.add(outputs, inputs, state["values"].numpy())


def _keys(bits: np.ndarray) -> list[bytes]:
    return np.ascontiguousarray(bits).view(f"V{bits.shape[-1]}")[:, 0].tolist()
