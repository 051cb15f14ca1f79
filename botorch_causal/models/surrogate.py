"""The contract that every surrogate keeps."""

from abc import abstractmethod
from itertools import chain
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from botorch.acquisition.objective import PosteriorTransform
from botorch.models.model import Model
from botorch.posteriors import Posterior
from torch import Tensor

from botorch_causal.models.replay import Batch, Replay
from botorch_causal.spaces import Tau, to_adjacency

ALL = slice(None)


def like_of(module: torch.nn.Module) -> Tensor:
    """An empty tensor with the dtype and device that a module computes in."""
    tensors = chain(module.parameters(), module.buffers(), [torch.empty(0)])
    return next(tensor for tensor in tensors if tensor.is_floating_point()).new_empty(0)


class Draw(Protocol):
    """One function drawn from a surrogate's posterior."""

    def __call__(self, features: Tensor, outputs: Tensor | slice = ALL) -> Tensor:
        """The `k x m` values at `k x m x width` features, for `k` of the outputs."""


class GraphModel(Model):
    """A BoTorch model over DAGs.

    Its input `X` is `batch x q x dim` points if it has a `tau`, and otherwise `batch x q x d^2`
    adjacency matrices, flattened row by row.
    """

    n_nodes: int
    tau: Tau | None

    @property
    def batch_shape(self) -> torch.Size:
        return torch.Size()

    @property
    def like(self) -> Tensor:
        """An empty tensor with the model's dtype and device."""
        return like_of(self)

    def adjacency(self, X: Tensor) -> Tensor:
        """`X` as `batch x q x d x d` DAGs in the model's dtype."""
        return to_adjacency(X, self.n_nodes, self.tau).to(self.like)

    def posterior(
        self,
        X: Tensor,
        output_indices: list[int] | None = None,
        observation_noise: bool | Tensor = False,
        posterior_transform: PosteriorTransform | None = None,
    ) -> Posterior:
        """The posterior over `batch x q x num_outputs`. Scores have no observation noise."""
        if output_indices is not None:
            raise NotImplementedError("output_indices is not supported; index the samples instead")
        posterior = self.posterior_at(self.adjacency(X))
        return posterior if posterior_transform is None else posterior_transform(posterior, X)

    @abstractmethod
    def posterior_at(self, adjacency: Tensor) -> Posterior:
        """The posterior at `batch x q x d x d` DAGs."""


class Surrogate(GraphModel):
    """`d` regressions, from each node's parent vector to its local value.

    Args:
        n_nodes: `d`.
        tau: The input transform, if `posterior` is to take points of a `SearchSpace`.

    Attributes:
        direct: If true there is one regression instead, from the whole DAG to its total score.
        training_defaults: What a `ContinualTrainer` uses unless told otherwise.
    """

    direct: ClassVar[bool] = False
    training_defaults: ClassVar[dict[str, Any]]

    def __init__(self, n_nodes: int, tau: Tau | None = None) -> None:
        super().__init__()
        self.n_nodes, self.tau = n_nodes, tau
        self.width = n_nodes**2 if self.direct else n_nodes

    @property
    def num_outputs(self) -> int:
        return 1 if self.direct else self.n_nodes

    def features(self, adjacency: Tensor) -> Tensor:
        """`... x d x d` DAGs, `m` in all, as `num_outputs x m x width` inputs."""
        return adjacency.mT.reshape(-1, self.num_outputs, self.width).transpose(0, 1)

    @abstractmethod
    def draw(self, rng: np.random.Generator, spread: float = 1.0, per_point: bool = False) -> Draw:
        """A function from the posterior.

        Args:
            rng: The source of randomness.
            spread: Multiplies the draw's distance from the posterior mean.
            per_point: Asks for a new draw at each point, where a surrogate can give one cheaply.
        """

    @abstractmethod
    def reset_parameters(self, rng: np.random.Generator) -> None:
        """Forget all training."""

    @abstractmethod
    def loss(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """The number that training minimises."""

    @abstractmethod
    def condition(self, batch: Batch, replay: Replay) -> None:
        """End an update: set whatever `posterior` needs besides the parameters."""
