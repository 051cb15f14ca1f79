"""Node-wise Gaussian processes: the surrogate that needs the fewest fits."""

import math
from typing import Any, ClassVar, cast

import botorch
import numpy as np
import torch
from botorch.models import SingleTaskGP
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch.constraints import Positive
from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal
from gpytorch.kernels import RBFKernel
from gpytorch.means import ZeroMean
from linear_operator import to_linear_operator
from torch import Tensor

from botorch_causal.models.replay import Batch, Replay
from botorch_causal.models.surrogate import ALL, Draw, Surrogate
from botorch_causal.spaces import Tau

NUGGET = 1e-4
_PADDING_NOISE = 1e10
_N_FOURIER_FEATURES = 128
_POINTS_A_CALL = 256


class NodeGPs(Surrogate):
    """One exact GP a node, as a batched `SingleTaskGP` over parent vectors.

    The RBF kernel has a length scale for each possible parent, so the GP learns which parents
    matter. The prior ties `i -> j` to `j -> i`, and all nodes share one mean and variance. An
    update takes time cubic in the parent sets that a node has seen.

    Args:
        n_nodes: `d`.
        tau: The input transform, if `posterior` is to take points of a `SearchSpace`.
    """

    training_defaults: ClassVar[dict[str, Any]] = {
        "n_steps": 3,
        "replay_size": 192,
        "learning_rate": 0.1,
        "max_gradient_norm": math.inf,
    }
    support: Tensor
    targets: Tensor
    noise: Tensor
    shift: Tensor
    scale: Tensor

    def __init__(self, n_nodes: int, tau: Tau | None = None) -> None:
        super().__init__(n_nodes, tau)
        k = self.num_outputs
        self.kernel = RBFKernel(
            ard_num_dims=self.width,
            batch_shape=torch.Size([k]),
            lengthscale_constraint=Positive(transform=torch.exp, inv_transform=torch.log),
        )
        self._prior_log_length = 0.5 * math.log(0.4 * self.width)
        self.reset_parameters(np.random.default_rng(0))
        self.register_buffer("support", torch.zeros(k, 1, self.width))
        self.register_buffer("targets", torch.zeros(k, 1))
        self.register_buffer("noise", torch.full((k, 1), _PADDING_NOISE))
        self.register_buffer("shift", torch.zeros(()))
        self.register_buffer("scale", torch.ones(()))
        self.double()

    @torch.no_grad()
    def reset_parameters(self, rng: np.random.Generator) -> None:
        self.kernel.raw_lengthscale.fill_(self._prior_log_length)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        # The buffers grow with the data, so take on the stored shapes first.
        for name, buffer in self.named_buffers(recurse=False):
            if prefix + name in state_dict:
                setattr(self, name, buffer.new_empty(state_dict[prefix + name].shape))
        super()._load_from_state_dict(state_dict, prefix, *args)

    def covariance(self, left: Tensor, right: Tensor, outputs: Tensor | slice = ALL) -> Tensor:
        """`self.kernel` for some of the outputs, in the cheaper form that 0/1 inputs allow."""
        weights = self.kernel.lengthscale[outputs] ** -2
        left, right = left.to(weights), right.to(weights)
        halves = 0.5 * (left @ weights.mT) + 0.5 * (weights @ right.mT)
        return torch.baddbmm(halves, left * weights, right.mT, beta=-1).exp()

    def _profile(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The noise, the shared mean, the best shared variance, and the log-determinant."""
        count = batch.real.sum()
        mean = (batch.targets * batch.real).sum() / count
        noise = torch.where(batch.real > 0, NUGGET, _PADDING_NOISE).to(mean)
        kernel = self.covariance(batch.inputs, batch.inputs) + noise.diag_embed()
        squares, log_det = _GaussianTerms.apply(kernel, (batch.targets - mean) * batch.real)
        return noise, mean, squares / count + 1e-30, log_det

    def loss(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        _, _, variance, log_det = self._profile(batch)
        log_lengths = self.kernel.raw_lengthscale[:, 0]
        prior = (log_lengths - self._prior_log_length).square().sum()
        if not self.direct:
            prior = prior + 2 * (log_lengths - log_lengths.T).square().sum()
        return 0.5 * (batch.real.sum() * variance.log() + log_det + prior)

    @torch.no_grad()
    def condition(self, batch: Batch, replay: Replay) -> None:
        self._condition_exactly(replay.everything(self.scale))

    def _condition_exactly(self, results: Batch) -> None:
        self.noise, self.shift, variance, _ = self._profile(results)
        self.scale = variance.sqrt()
        self.support = results.inputs.to(self.scale)
        self.targets = (results.targets - self.shift) / self.scale

    def as_botorch(self) -> Model:
        """The stock batched model behind `posterior`, on standardised targets."""
        return SingleTaskGP(
            self.support,
            self.targets[..., None],
            self.noise[..., None],
            covar_module=self.kernel,
            mean_module=ZeroMean(),
            outcome_transform=None,
        )

    def posterior_at(self, adjacency: Tensor) -> GPyTorchPosterior:
        with botorch.settings.validate_input_scaling(False):
            model = self.as_botorch()
        *batch, q = adjacency.shape[:-2]
        means, blocks = [], []
        # A batch dimension would copy the training covariance for each of its entries, so
        # ask for many points jointly and keep the q x q blocks.
        for points in self.features(adjacency).split(q * max(1, _POINTS_A_CALL // q), dim=1):
            joint = cast(GPyTorchPosterior, model.posterior(points)).distribution
            means.append(joint.mean.unflatten(1, (-1, q)).transpose(0, 1))
            pairs = joint.covariance_matrix.unflatten(2, (-1, q)).unflatten(1, (-1, q))
            blocks.append(pairs.diagonal(dim1=1, dim2=3).permute(3, 0, 1, 2))
        # Points often share a parent set, which would make the covariance singular.
        covariance = torch.cat(blocks) + 0.1 * NUGGET * torch.eye(q).to(self.scale)
        shape = (*batch, self.num_outputs, q) if self.num_outputs > 1 else (*batch, q)
        normal = MultivariateNormal(
            (self.shift + self.scale * torch.cat(means)).reshape(shape),
            to_linear_operator(self.scale**2 * covariance.reshape(*shape, q)),
        )
        if self.num_outputs > 1:
            normal = MultitaskMultivariateNormal.from_batch_mvn(normal, task_dim=-1)
        return GPyTorchPosterior(normal)

    def _support_values(self, normals: Tensor, root: Tensor) -> tuple[Tensor, Tensor]:
        """The values that a path is pulled to at the support: their mean, and a deviation."""
        return self.targets, self.noise.sqrt() * normals

    @torch.no_grad()
    def draw(self, rng: np.random.Generator, spread: float = 1.0, per_point: bool = False) -> Draw:
        """A Matheron path: a Fourier draw from the prior, corrected at the training points."""
        k, m, new = self.num_outputs, _N_FOURIER_FEATURES, self.scale.new_tensor
        frequencies = new(rng.standard_normal((k, self.width, m))) / self.kernel.lengthscale.mT
        phases = new(rng.uniform(0, 2 * np.pi, (k, 1, m)))
        amplitudes = new(rng.standard_normal((k, m, 1)) * spread * (2 / m) ** 0.5)

        def prior(features: Tensor, outputs: Tensor | slice) -> Tensor:
            waves = torch.baddbmm(phases[outputs], features.to(phases), frequencies[outputs]).cos_()
            return waves @ amplitudes[outputs]

        support, shift, scale = self.support, self.shift, self.scale
        root = torch.linalg.cholesky(self.covariance(support, support) + self.noise.diag_embed())
        mean, deviation = self._support_values(new(rng.standard_normal(self.noise.shape)), root)
        misses = (mean + spread * deviation)[..., None] - prior(support, ALL)
        pull = torch.cholesky_solve(misses, root)

        @torch.no_grad()
        def values(features: Tensor, outputs: Tensor | slice = ALL) -> Tensor:
            correction = self.covariance(features, support[outputs], outputs) @ pull[outputs]
            return shift + scale * (prior(features, outputs) + correction)[..., 0]

        return values


class DirectGP(NodeGPs):
    """One `SingleTaskGP` from the whole DAG to its total score."""

    direct = True


class _GaussianTerms(torch.autograd.Function):
    """The sums of `y' K^-1 y` and `ln det K` over a batch; cheaper than Cholesky's gradient."""

    @staticmethod
    def forward(ctx: Any, kernel: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        root = torch.linalg.cholesky(kernel)
        solved = torch.cholesky_solve(targets[..., None], root)
        ctx.save_for_backward(root, solved)
        return (solved[..., 0] * targets).sum(), 2 * root.diagonal(0, -2, -1).log().sum()

    @staticmethod
    def backward(ctx: Any, squares_slope: Tensor, log_det_slope: Tensor) -> tuple[Tensor, None]:
        root, solved = ctx.saved_tensors
        return log_det_slope * torch.cholesky_inverse(
            root
        ) - squares_slope * solved * solved.mT, None
