"""What surrogates with a normal posterior share."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from botorch.posteriors import GPyTorchPosterior
from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
from linear_operator import to_linear_operator
from torch import Tensor

from botorch_causal.models.surrogate import ALL, Draw, Surrogate

Predictor = Callable[[Tensor, Tensor | slice], tuple[Tensor, Tensor]]
"""From `k x m x width` features of `k` outputs to `k x m` means and `k x m x m` covariances."""

_POINTS_A_CALL = 256
_N_FOURIER_FEATURES = 128


class GaussianSurrogate(Surrogate):
    """A surrogate whose posterior and draws follow from means and covariances."""

    @abstractmethod
    def predictor(self) -> Predictor:
        """The present posterior's moments. The covariances must be positive definite."""

    def posterior_at(self, adjacency: Tensor) -> GPyTorchPosterior:
        """The posterior at `batch x q x d x d` DAGs. The outputs are independent."""
        *batch, q = adjacency.shape[:-2]
        mean, covariance = _in_groups(self.predictor(), self.features(adjacency), ALL, q)
        shape = (*batch, self.num_outputs, q) if self.num_outputs > 1 else (*batch, q)
        normal = MultivariateNormal(
            mean.transpose(0, 1).reshape(shape),
            to_linear_operator(covariance.transpose(0, 1).reshape(*shape, q)),
        )
        if self.num_outputs > 1:
            normal = MultitaskMultivariateNormal.from_batch_mvn(normal, task_dim=-1)
        return GPyTorchPosterior(normal)

    def draw(self, rng: np.random.Generator, spread: float = 1.0, per_point: bool = False) -> Draw:
        """The mean, plus the deviation times a smooth random function of unit variance.

        Each value has the posterior's mean and variance. Values at similar inputs are
        correlated, but not exactly as in the posterior.
        """
        predict, wave = self.predictor(), self.random_function(rng, self.n_nodes**0.5 / 2)

        @torch.no_grad()
        def values(features: Tensor, outputs: Tensor | slice = ALL) -> Tensor:
            mean, variance = _in_groups(predict, features, outputs, 1)
            return mean[..., 0] + spread * variance[..., 0, 0].sqrt() * wave(features, outputs)

        return values

    def random_function(self, rng: np.random.Generator, lengths: Tensor | float) -> Draw:
        """A draw from the GP with an RBF kernel of these `k x width x 1` length scales."""
        k, m, new = self.num_outputs, _N_FOURIER_FEATURES, self.like.new_tensor
        frequencies = new(rng.standard_normal((k, self.width, m))) / lengths
        phases = new(rng.uniform(0, 2 * np.pi, (k, 1, m)))
        amplitudes = new(rng.standard_normal((k, m, 1)) * (2 / m) ** 0.5)

        def values(features: Tensor, outputs: Tensor | slice = ALL) -> Tensor:
            waves = torch.baddbmm(phases[outputs], features.to(phases), frequencies[outputs]).cos_()
            return (waves @ amplitudes[outputs])[..., 0]

        return values


def _in_groups(
    predict: Predictor, features: Tensor, outputs: Tensor | slice, q: int
) -> tuple[Tensor, Tensor]:
    """`k x b x q` means and `k x b x q x q` covariances of `b` runs of `q` points.

    A batch dimension would make a GP copy its training data for each run, so many points are
    predicted jointly, and the blocks on the diagonal are kept.
    """
    means, blocks = [], []
    for points in features.split(q * max(1, _POINTS_A_CALL // q), dim=1):
        mean, covariance = predict(points, outputs)
        means.append(mean.unflatten(1, (-1, q)))
        pairs = covariance.unflatten(2, (-1, q)).unflatten(1, (-1, q))
        blocks.append(pairs.diagonal(dim1=1, dim2=3).movedim(-1, 1).clone())
    return torch.cat(means, 1), torch.cat(blocks, 1)
