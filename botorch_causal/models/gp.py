"""Node-wise Gaussian processes: the surrogate that needs the fewest fits."""

import math
from copy import deepcopy
from typing import Any, ClassVar, Self, cast

import botorch
import numpy as np
import torch
from botorch.models import SingleTaskGP
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior
from gpytorch.constraints import Positive
from gpytorch.kernels import Kernel, RBFKernel
from gpytorch.likelihoods import GaussianLikelihood
from gpytorch.means import ZeroMean
from linear_operator.operators import DiagLinearOperator
from torch import Tensor

from botorch_causal.models.gaussian import GaussianSurrogate, Predictor
from botorch_causal.models.replay import Batch, Replay
from botorch_causal.models.surrogate import ALL, Draw
from botorch_causal.spaces import Tau

NUGGET = 1e-4
_PADDING_NOISE = 1e10


class _ParentKernel(RBFKernel):
    """The default kernel. Its prior, cheap form and draws are written out in `NodeGPs`."""

    def __init__(self, n_outputs: int, width: int) -> None:
        super().__init__(
            ard_num_dims=width,
            batch_shape=torch.Size([n_outputs]),
            lengthscale_constraint=Positive(transform=torch.exp, inv_transform=torch.log),
        )
        self.prior_log_length = 0.5 * math.log(0.4 * width)
        self.raw_lengthscale.data.fill_(self.prior_log_length)


class NodeGPs(GaussianSurrogate):
    """One exact GP a node, as a batched `SingleTaskGP` over parent vectors.

    The default RBF kernel has a length scale for each possible parent, so the GP learns which
    parents matter, and its prior ties `i -> j` to `j -> i`. All nodes share one mean and one
    variance. An update takes time cubic in the parent sets that a node has seen.

    Values are taken to be exact, unless `likelihood` or `noise_variance` is given. The noise of
    a parent set that was observed several times is divided by their number.

    Args:
        n_nodes: `d`.
        tau: The input transform, if `posterior` is to take points of a `SearchSpace`.
        covar_module: A GPyTorch kernel over `d` inputs, which is copied. It is shared by the
            nodes, unless it has the batch shape `d`. Its parameters are learnt under its priors.
        likelihood: A `GaussianLikelihood`, which is copied, to learn the noise. Its noise is a
            share of the variance of the signal.
        noise_variance: The known variance of an observed value, in the score's units.

    Example:
        >>> from gpytorch.kernels import MaternKernel
        >>> gps = NodeGPs(3, covar_module=MaternKernel(), likelihood=GaussianLikelihood())
        >>> gps.posterior(torch.zeros(5, 9)).mean.shape
        torch.Size([5, 3])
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
    _initial: dict[str, Tensor]

    def __init__(
        self,
        n_nodes: int,
        tau: Tau | None = None,
        *,
        covar_module: Kernel | None = None,
        likelihood: GaussianLikelihood | None = None,
        noise_variance: float = 0.0,
    ) -> None:
        super().__init__(n_nodes, tau)
        k = self.num_outputs
        if not isinstance(likelihood, GaussianLikelihood | None):
            raise TypeError(
                f"likelihood must be a GaussianLikelihood, not {type(likelihood).__name__}. For "
                "a known noise give noise_variance, and for other models use BoTorchSurrogate."
            )
        if not 0 <= noise_variance < math.inf:
            raise ValueError(f"noise_variance must be finite and at least 0, not {noise_variance}")
        self.kernel = deepcopy(covar_module) or _ParentKernel(k, self.width)
        self.likelihood, self.noise_variance = deepcopy(likelihood), noise_variance
        self.register_buffer("support", torch.zeros(k, 1, self.width))
        self.register_buffer("targets", torch.zeros(k, 1))
        self.register_buffer("noise", torch.full((k, 1), _PADDING_NOISE))
        self.register_buffer("shift", torch.zeros(()))
        self.register_buffer("scale", torch.ones(()))
        self.double()

    def __setattr__(self, name: str, value: Any) -> None:
        name = "kernel" if name == "covar_module" else name
        super().__setattr__(name, value)
        if name in ("kernel", "likelihood"):
            self._initial = {key: x.detach().clone() for key, x in self.named_parameters()}

    @property
    def covar_module(self) -> Kernel:
        """BoTorch's name for `kernel`. Either may be set before training."""
        return self.kernel

    @torch.no_grad()
    def reset_parameters(self, rng: np.random.Generator) -> None:
        """Give the kernel and likelihood the values that they came with."""
        for name, parameter in self.named_parameters():
            parameter.copy_(self._initial[name])

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        # The buffers grow with the data, so take on the stored shapes first.
        for name, buffer in self.named_buffers(recurse=False):
            if prefix + name in state_dict:
                setattr(self, name, buffer.new_empty(state_dict[prefix + name].shape))
        super()._load_from_state_dict(state_dict, prefix, *args)

    def covariance(self, left: Tensor, right: Tensor, outputs: Tensor | slice = ALL) -> Tensor:
        """The `k x m x n` kernel between `k x m` and `k x n` inputs, for `k` of the outputs."""
        if not isinstance(self.kernel, _ParentKernel):
            kernel = self.kernel if outputs is ALL else self.kernel[outputs]
            return kernel(left.to(self.scale), right.to(self.scale)).to_dense()
        # The cheaper form that 0/1 inputs allow.
        weights = self.kernel.lengthscale[outputs] ** -2
        left, right = left.to(weights), right.to(weights)
        halves = 0.5 * (left @ weights.mT) + 0.5 * (weights @ right.mT)
        return torch.baddbmm(halves, left * weights, right.mT, beta=-1).exp()

    def _noise_share(self, variance: Tensor) -> Tensor:
        """An observation's noise as a share of `variance`. It broadcasts to `k x m`."""
        learnt = 0.0 if self.likelihood is None else self.likelihood.noise
        return learnt + self.noise_variance / variance

    def _noise_of(self, batch: Batch, variance: Tensor) -> Tensor:
        noise = NUGGET + self._noise_share(variance) / batch.repeats
        return torch.where(batch.real > 0, noise, _PADDING_NOISE)

    def _profile(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The noise, the shared mean and variance, and twice the negative log likelihood."""
        count = batch.real.sum()
        mean = (batch.targets * batch.real).sum() / count
        centred = (batch.targets - mean) * batch.real
        variance = (centred.square().sum() / count).clamp_min(self.noise_variance) + 1e-30
        noise = self._noise_of(batch, variance)
        kernel = self.covariance(batch.inputs, batch.inputs) + noise.diag_embed()
        squares, log_det = _GaussianTerms.apply(kernel, centred)
        if not self.noise_variance:  # Then the best variance has a closed form.
            variance = squares / count + 1e-30
        return noise, mean, variance, count * variance.log() + log_det + squares / variance - count

    def loss(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """The negative log of the marginal likelihood and the priors, up to a constant."""
        loss = 0.5 * self._profile(batch)[-1]
        for part in filter(None, (self.kernel, self.likelihood)):
            for _, module, prior, value_in, _ in part.named_priors():
                loss = loss - prior.log_prob(value_in(module)).sum()
        if isinstance(self.kernel, _ParentKernel):
            log_lengths = self.kernel.raw_lengthscale[:, 0]
            loss = loss + 0.5 * (log_lengths - self.kernel.prior_log_length).square().sum()
            if not self.direct:
                loss = loss + (log_lengths - log_lengths.T).square().sum()
        return loss

    @torch.no_grad()
    def condition(self, batch: Batch, replay: Replay) -> None:
        """Condition on every result so far."""
        self._condition_exactly(replay.everything(self.scale))

    def _condition_exactly(self, results: Batch) -> None:
        self.noise, self.shift, variance, _ = self._profile(results)
        self.scale = variance.sqrt()
        self.support = results.inputs.to(self.scale)
        self.targets = (results.targets - self.shift) / self.scale

    def condition_on_observations(self, X: Tensor, Y: Tensor, **kwargs: Any) -> Self:
        """A copy that has also seen `n x k` values `Y` at `n` inputs `X`, with no retraining."""
        if kwargs or X.dim() != 2 or Y.shape != (len(X), self.num_outputs):
            raise NotImplementedError(
                f"only n inputs with n x {self.num_outputs} values can be conditioned on, with "
                "no batch dimensions and no other arguments"
            )
        copy, targets = deepcopy(self), (Y.T.to(self.scale) - self.shift) / self.scale
        new = Batch(self.features(self.adjacency(X)), targets, torch.ones_like(targets))
        copy.support = torch.cat([self.support, new.inputs], 1)
        copy.targets = torch.cat([self.targets, new.targets], 1)
        copy.noise = torch.cat([self.noise, self._noise_of(new, self.scale**2).detach()], 1)
        return copy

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

    def predictor(self) -> Predictor:
        """The moments of `as_botorch`, in the score's units."""
        with botorch.settings.validate_input_scaling(False):
            model = self.as_botorch()
        shift, scale = self.shift, self.scale

        def predict(features: Tensor, outputs: Tensor | slice) -> tuple[Tensor, Tensor]:
            points = scale.new_zeros(self.num_outputs, *features.shape[1:])
            points[outputs] = features.to(scale)
            joint = cast(GPyTorchPosterior, model.posterior(points)).distribution
            # Points often share a parent set, which would make the covariance singular.
            jitter = 0.1 * NUGGET * torch.eye(points.shape[1]).to(scale)
            covariance = joint.covariance_matrix[outputs] + jitter
            return shift + scale * joint.mean[outputs], scale**2 * covariance

        return predict

    def noisy_posterior_at(self, adjacency: Tensor) -> GPyTorchPosterior:
        """`posterior_at`, with the noise of one observation added."""
        posterior, variance = self.posterior_at(adjacency), self.scale**2
        noise = (variance * self._noise_share(variance)).expand(self.num_outputs, 1)
        # The covariance runs over the outputs within each point.
        diagonal = DiagLinearOperator(noise.T.expand_as(posterior.mean).flatten(-2))
        normal = posterior.distribution
        return GPyTorchPosterior(
            type(normal)(normal.mean, normal.lazy_covariance_matrix + diagonal)
        )

    def _support_values(self, normals: Tensor, root: Tensor) -> tuple[Tensor, Tensor]:
        """The values that a path is pulled to at the support: their mean, and a deviation."""
        return self.targets, self.noise.sqrt() * normals

    @torch.no_grad()
    def draw(self, rng: np.random.Generator, spread: float = 1.0, per_point: bool = False) -> Draw:
        """A Matheron path: a Fourier draw from the prior, corrected at the training points.

        Another kernel than the default gives the draws of `GaussianSurrogate`.
        """
        if not isinstance(self.kernel, _ParentKernel):
            return super().draw(rng, spread)
        prior, new = self.random_function(rng, self.kernel.lengthscale.mT), self.scale.new_tensor
        support, shift, scale = self.support, self.shift, self.scale
        root = torch.linalg.cholesky(self.covariance(support, support) + self.noise.diag_embed())
        mean, deviation = self._support_values(new(rng.standard_normal(self.noise.shape)), root)
        misses = mean + spread * (deviation - prior(support))
        pull = torch.cholesky_solve(misses[..., None], root)

        @torch.no_grad()
        def values(features: Tensor, outputs: Tensor | slice = ALL) -> Tensor:
            correction = self.covariance(features, support[outputs], outputs) @ pull[outputs]
            return shift + scale * (spread * prior(features, outputs) + correction[..., 0])

        return values


class DirectGP(NodeGPs):
    """One `SingleTaskGP` from the whole DAG to its total score, with the arguments of `NodeGPs`.

    Example:
        >>> DirectGP(3).posterior(torch.zeros(5, 9)).mean.shape
        torch.Size([5, 1])
    """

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
        inverse = torch.cholesky_inverse(root)
        return log_det_slope * inverse - squares_slope * solved * solved.mT, None
