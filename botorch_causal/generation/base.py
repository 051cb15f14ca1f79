"""The contract that every candidate generator keeps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction
from torch import Tensor

from botorch_causal.generation.ledger import Ledger, digests
from botorch_causal.spaces import SearchSpace

# A space counts as used up once this many random points in a row give no new DAG.
_TRIES = 50_000


@dataclass(frozen=True)
class Candidates:
    """DAGs to score, on the CPU.

    Attributes:
        adjacency: `b x d x d` booleans.
        z: Their `b x dim` points, or None if they did not come from points.

    Example:
        >>> len(Candidates(torch.zeros(4, 3, 3, dtype=torch.bool)))
        4
    """

    adjacency: Tensor
    z: Tensor | None = None

    def __len__(self) -> int:
        return len(self.adjacency)


class CandidateGenerator(ABC):
    """Proposes legal DAGs that are distinct and not in the ledger.

    Args:
        space: The legal DAGs.
        seed: The source of all randomness.

    Example:
        >>> class Uniform(CandidateGenerator):
        ...     def generate(self, acquisition, n, ledger):
        ...         z = self.random_points(n, ledger)
        ...         return Candidates(self.space.decode(z), z)
        >>> len(Uniform(SearchSpace(2)).generate(None, 10, Ledger()))  # Two nodes have 3 DAGs.
        3
    """

    def __init__(self, space: SearchSpace, *, seed: int = 0) -> None:
        self.space = space
        self._rng = np.random.default_rng(seed)

    @abstractmethod
    def generate(self, acquisition: AcquisitionFunction, n: int, ledger: Ledger) -> Candidates:
        """Choose the next DAGs, and mark them as seen.

        Args:
            acquisition: Rates candidates.
            n: The most DAGs to return.
            ledger: What has been proposed and learnt so far.

        Returns:
            Up to `n` new DAGs. None at all means that the space is used up.
        """

    def update(self, improved: bool) -> None:  # noqa: B027
        """Learn whether the last batch beat the best score."""

    def state_dict(self) -> dict[str, Any]:
        """A snapshot in tensors and plain values."""
        return {"rng": self._rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to a snapshot from `state_dict`."""
        self._rng.bit_generator.state = state["rng"]

    def random_points(self, n: int, ledger: Ledger) -> Tensor:
        """Up to `n` points from all over the cube whose DAGs are new, and now marked as seen."""
        found: list[Tensor] = []
        tried, size = 0, n
        while len(found) < n and tried < _TRIES:
            points = self.space.sample(size, self._rng)
            for point, key in zip(points, digests(self.space.decode(points)), strict=True):
                if key not in ledger.seen and len(found) < n:
                    ledger.seen.add(key)
                    found.append(point)
                    tried = 0
            tried, size = tried + size, min(2 * size, 1024)
        return torch.stack(found) if found else self.space.bounds[:0]
