"""The contract that every surrogate keeps."""

import math
from abc import abstractmethod
from itertools import chain
from typing import Any, ClassVar, NoReturn, Protocol

import numpy as np
import torch
from botorch.acquisition.objective import PosteriorTransform, ScalarizedPosteriorTransform
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior, Posterior
from torch import Tensor

from botorch_causal.models.reduction import reduced
from botorch_causal.models.replay import Batch, Replay
from botorch_causal.spaces import Tau, to_adjacency

ALL = slice(None)


def like_of(module: torch.nn.Module, default: Tensor) -> Tensor:
    """An empty tensor with the dtype and device of a module's floats, or else of `default`."""
    floats = (x for x in chain(module.parameters(), module.buffers()) if x.is_floating_point())
    return next(floats, default).new_empty(0)


class Draw(Protocol):
    """One function drawn from a surrogate's posterior.

    Example:
        >>> from botorch_causal.models import NodeGPs
        >>> draw = NodeGPs(3).draw(np.random.default_rng(0))
        >>> draw(torch.zeros(1, 5, 3), torch.tensor([2])).shape  # Five parent sets of node 2.
        torch.Size([1, 5])
    """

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
        return like_of(self, torch.empty(0))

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
        """The posterior over `batch x q x num_outputs` values.

        Args:
            X: `batch x q` points or flattened DAGs.
            output_indices: Not supported.
            observation_noise: Whether to add the model's own noise, if it has any.
            posterior_transform: As in BoTorch.
        """
        if output_indices is not None:
            raise NotImplementedError("output_indices is not supported; index the samples instead")
        if isinstance(observation_noise, Tensor):
            raise NotImplementedError("observation_noise must be True or False, not a tensor")
        adjacency, transform = self.adjacency(X), posterior_transform
        posterior = (self.noisy_posterior_at if observation_noise else self.posterior_at)(adjacency)
        if isinstance(transform, ScalarizedPosteriorTransform) and not isinstance(
            posterior,
            GPyTorchPosterior,  # BoTorch can only scalarise these.
        ):
            slopes, offset = transform.get_buffer("weights").to(adjacency), transform.offset
            return reduced(posterior, lambda values, _: values @ slopes + offset, adjacency, slopes)
        return posterior if transform is None else transform(posterior, X)

    @abstractmethod
    def posterior_at(self, adjacency: Tensor) -> Posterior:
        """The posterior at `batch x q x d x d` DAGs."""

    def noisy_posterior_at(self, adjacency: Tensor) -> Posterior:
        """The posterior of new observations. Unless a model says otherwise, they have no noise."""
        return self.posterior_at(adjacency)

    def condition_on_observations(self, X: Tensor, Y: Tensor, **kwargs: Any) -> Model:
        """Refused, unless a subclass has a closed form for it."""
        raise NotImplementedError(
            f"{type(self).__name__} cannot condition on observations in closed form. Give them "
            "to its trainer's update, or to the loop's tell."
        )

    def fantasize(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refused: a model over DAGs has no batch dimension to hold fantasies."""
        raise NotImplementedError(
            f"{type(self).__name__} makes no fantasy models, which look-ahead acquisitions such "
            "as the knowledge gradient need. For pending DAGs, give X_pending to a Monte Carlo "
            "acquisition function."
        )


class Surrogate(GraphModel):
    """`d` regressions, from each node's parent vector to its local value.

    A subclass writes `condition`, `posterior_at` and `draw`. If it has parameters for a trainer
    to learn, it also writes `training_defaults`, `reset_parameters` and `loss`.

    Args:
        n_nodes: `d`.
        tau: The input transform, if `posterior` is to take points of a `SearchSpace`.

    Attributes:
        direct: If true there is one regression instead, from the whole DAG to its total score.
        training_defaults: What a `ContinualTrainer` uses unless told otherwise.

    Example:
        >>> from botorch_causal.models import DropoutNets
        >>> chain = torch.tensor([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
        >>> DropoutNets(3).features(chain)[2]  # The parent vector of node 2.
        tensor([[0, 1, 0]])
    """

    direct: bool = False
    training_defaults: ClassVar[dict[str, Any]] = {
        "n_steps": 0,
        "replay_size": 1,
        "learning_rate": 0.0,
        "max_gradient_norm": math.inf,
    }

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

        Returns:
            A function of features, which gives the same values whenever it is called.
        """

    def reset_parameters(self, rng: np.random.Generator) -> None:
        """Forget all training."""

    def loss(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """The number that training minimises."""
        raise NotImplementedError(f"{type(self).__name__} has no loss, so n_steps must be 0")

    @abstractmethod
    def condition(self, batch: Batch, replay: Replay) -> None:
        """End an update: set whatever `posterior` needs besides the parameters."""
