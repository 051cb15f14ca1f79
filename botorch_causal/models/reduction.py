"""From a posterior with an output for each node to a posterior with one output."""

from collections.abc import Callable

import torch
from botorch.posteriors import Posterior, TransformedPosterior
from botorch.posteriors.ensemble import EnsemblePosterior
from botorch.posteriors.fully_bayesian import GaussianMixturePosterior
from torch import Tensor


def reduced(
    posterior: Posterior,
    combine: Callable[[Tensor, Tensor], Tensor],
    adjacency: Tensor,
    slopes: Tensor | None,
) -> Posterior:
    """The posterior of `combine(values, adjacency)`.

    Args:
        posterior: Over `batch x q x k` values, whose outputs are independent.
        combine: Reduces the last dimension of the values.
        adjacency: The `batch x q x d x d` DAGs.
        slopes: The `k` slopes of `combine`, if it is linear. Otherwise there are only samples.
    """
    if isinstance(posterior, EnsemblePosterior | GaussianMixturePosterior):
        adjacency = adjacency.unsqueeze(-4)  # Their members have a dimension before `q`.

    def total(values: Tensor, variance: Tensor | None = None) -> Tensor:
        return combine(values, adjacency).unsqueeze(-1)

    if isinstance(posterior, EnsemblePosterior):
        return EnsemblePosterior(total(posterior.values), posterior.weights)
    if slopes is None:
        return _OneOutput(posterior, total)
    return _OneOutput(posterior, total, total, lambda _, variance: variance @ slopes[:, None] ** 2)


class _OneOutput(TransformedPosterior):
    @property
    def batch_shape(self) -> torch.Size:
        return self._extended_shape()[:-2]

    def _extended_shape(self, sample_shape: torch.Size = torch.Size()) -> torch.Size:  # noqa: B008
        return torch.Size([*self._posterior._extended_shape(sample_shape)[:-1], 1])
