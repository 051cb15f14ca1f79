"""The cube that is searched."""

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.stats import qmc
from torch import Tensor

from botorch_causal.data import Constraints
from botorch_causal.graphs import is_acyclic, topological_order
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
        dim: The number of coordinates of a point.

    Example:
        >>> space = SearchSpace(3, rank=2)
        >>> space.dim, space.decode(space.sample(5)).shape
        (9, torch.Size([5, 3, 3]))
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
        self._rng = np.random.default_rng(0)

    @property
    def bounds(self) -> Tensor:
        """`2 x dim`, as BoTorch's optimisers take them."""
        return torch.tensor([[-1.0], [1.0]], device=self.device).repeat(1, self.dim)

    def decode(self, z: Tensor) -> Tensor:
        """Turn points into DAGs. Each is acyclic and keeps the constraints (Duong et al., 2025).

        Args:
            z: A `... x dim` tensor with entries in [-1, 1].

        Returns:
            A `... x d x d` boolean tensor, in which `[i, j]` is the edge `i -> j`.
        """
        return self.tau.decode(z).bool()

    def encode(self, dag: Tensor | np.ndarray) -> Tensor:
        """Find a point for a DAG, so that a search can start from it.

        At full rank every legal DAG has a point. At a lower rank one is searched for, and if
        the rank is too low for the DAG, its point decodes to a DAG with some pairs wrong.

        Args:
            dag: A `d x d` adjacency matrix.

        Returns:
            A point with `dim` coordinates.

        Example:
            >>> space, chain = SearchSpace(3, rank=2), torch.tensor(np.eye(3, k=1)).bool()
            >>> space.decode(space.encode(chain)).equal(chain)
            True
        """
        edges, d = torch.as_tensor(dag).bool().cpu().numpy(), self.n_nodes
        if edges.shape != (d, d) or not is_acyclic(edges):
            raise ValueError(f"expected one {d} x {d} adjacency matrix without a cycle")
        potential = (2 * np.argsort(topological_order(edges)) + 1) / d - 1
        signs = np.where(edges | edges.T, 1.0, -1.0)
        if self.tau.rank is None:
            affinities = signs[np.triu_indices(d, 1)] / 2
        else:
            possible = self.constraints.allowed & (potential[:, None] < potential)
            affinities = _vectors_with_signs(signs * (possible | possible.T), self.tau.rank)
        return torch.tensor(np.append(potential, affinities), device=self.device).float()

    def sample(self, n: int, seed: int | np.random.Generator | None = None) -> Tensor:
        """Draw points from a Latin hypercube.

        Args:
            n: How many.
            seed: The source of randomness. By default each call gives new points, from the
                space's own generator.

        Returns:
            An `n x dim` tensor.
        """
        # scipy would spawn from a generator, and spawning is not part of a generator's state.
        own_seed = np.random.default_rng(self._rng if seed is None else seed).integers(1 << 62)
        unit = qmc.LatinHypercube(self.dim, seed=own_seed).random(n)
        return torch.tensor(2 * unit - 1, dtype=torch.float32, device=self.device)


def _vectors_with_signs(signs: np.ndarray, rank: int) -> np.ndarray:
    """`d x rank` vectors in the cube whose dot products have the `d x d` signs that are not 0."""
    start = np.random.default_rng(0).standard_normal((len(signs), rank)).ravel()

    def loss_and_slope(flat: np.ndarray) -> tuple[float, np.ndarray]:
        vectors = flat.reshape(-1, rank)
        shortfall = np.maximum(np.abs(signs) - signs * (vectors @ vectors.T), 0)
        return np.square(shortfall).sum(), -4 * ((shortfall * signs) @ vectors).ravel()

    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": 1000})
    vectors = found.x.reshape(-1, rank)
    return vectors / np.abs(vectors).max(1, keepdims=True)
