"""The cube that is searched."""

import numpy as np
import torch
from scipy.stats import qmc
from torch import Tensor

from botorch_causal.data import Constraints
from botorch_causal.spaces.tau import Tau


class SearchSpace:
    """The cube `[-1, 1]^dim`, each point of which decodes to a legal DAG.

    Args:
        n_nodes: `d`.
        rank: `k`, which gives `dim = d (1 + k)`; None for full rank, with `d (d + 1) / 2`. Only
            full rank reaches every DAG.
        constraints: The legal DAGs; by default all.
        device: Where points and DAGs are made.

    Attributes:
        tau: The decoder, as a BoTorch `InputTransform`.
    """

    def __init__(
        self,
        n_nodes: int,
        rank: int | None = 8,
        constraints: Constraints | None = None,
        device: str | torch.device = "cpu",
    ) -> None:
        self.constraints = constraints or Constraints.free(n_nodes)
        if self.constraints.n_nodes != n_nodes:
            raise ValueError(f"constraints are for {self.constraints.n_nodes} nodes, not {n_nodes}")
        if rank is not None and rank < 1:
            raise ValueError(f"rank must be at least 1, or None for full rank, not {rank}")
        self.n_nodes, self.device = n_nodes, torch.device(device)
        self.tau = Tau(self.constraints, rank).to(self.device)
        self.dim = self.tau.dim

    @property
    def bounds(self) -> Tensor:
        """`2 x dim`, as BoTorch's optimisers take them."""
        return torch.tensor([[-1.0], [1.0]], device=self.device).repeat(1, self.dim)

    def decode(self, z: Tensor) -> Tensor:
        """The `... x d x d` DAGs of `... x dim` points, as booleans."""
        return self.tau.decode(z).bool()

    def sample(self, n: int, seed: int | np.random.Generator = 0) -> Tensor:
        """`n x dim` points from a Latin hypercube."""
        # scipy would spawn from a generator, and spawning is not part of a generator's state.
        own_seed = np.random.default_rng(seed).integers(1 << 62)
        unit = qmc.LatinHypercube(self.dim, seed=own_seed).random(n)
        return torch.tensor(2 * unit - 1, dtype=torch.float32, device=self.device)
