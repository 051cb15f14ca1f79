"""Node-wise GPs on inducing points, for long runs."""

from typing import Any

import torch
from botorch.models.approximate_gp import ApproximateGPyTorchModel
from botorch.models.model import Model
from gpytorch.distributions import MultivariateNormal
from gpytorch.kernels import Kernel
from gpytorch.likelihoods import GaussianLikelihood
from gpytorch.models import ApproximateGP
from gpytorch.variational import CholeskyVariationalDistribution, VariationalStrategy
from torch import Tensor

from botorch_causal.models.gp import NUGGET, NodeGPs
from botorch_causal.models.replay import Batch, Replay
from botorch_causal.models.surrogate import GraphModel
from botorch_causal.spaces import Tau


class SparseNodeGPs(NodeGPs):
    """`NodeGPs` summarised at inducing parent sets: an update is linear in the history.

    Half of a node's inducing sets are its best and half are spread over its history. The
    distribution at those sets is the closed-form FITC posterior.

    Args:
        n_nodes: `d`.
        tau: The input transform, if `posterior` is to take points of a `SearchSpace`.
        n_inducing: Inducing parent sets for each node.
        settings: `covar_module`, `likelihood` and `noise_variance`, as for `NodeGPs`.

    Example:
        >>> SparseNodeGPs(3, n_inducing=4).posterior(torch.zeros(5, 9)).mean.shape
        torch.Size([5, 3])
    """

    whitened_mean: Tensor
    whitened_root: Tensor

    def __init__(
        self, n_nodes: int, tau: Tau | None = None, *, n_inducing: int = 128, **settings: Any
    ) -> None:
        super().__init__(n_nodes, tau, **settings)
        self.n_inducing = n_inducing
        self.noise.fill_(NUGGET)
        self.register_buffer("whitened_mean", torch.zeros_like(self.targets))
        self.register_buffer("whitened_root", torch.ones_like(self.targets)[..., None])

    @torch.no_grad()
    def condition(self, batch: Batch, replay: Replay) -> None:
        """Choose the inducing sets, and summarise every result so far at them."""
        results = replay.everything(self.scale)
        inputs, targets, real, _ = results
        chosen = self._inducing_slots(results)
        support = inputs.take_along_dim(chosen[..., None], 1)
        self._condition_exactly(Batch(support, targets.gather(1, chosen), real.gather(1, chosen)))
        self.noise = torch.full_like(self.noise, NUGGET)
        root = torch.linalg.cholesky(self.covariance(support, support) + self.noise.diag_embed())
        loadings = torch.linalg.solve_triangular(
            root, self.covariance(support, inputs), upper=False
        )
        unexplained = (
            self.kernel(inputs.to(root), diag=True) - loadings.square().sum(1)
        ).clamp_min(0)
        weighted = (
            loadings * (real / (self._noise_of(results, self.scale**2) + unexplained))[:, None]
        )
        precision = weighted @ loadings.mT + torch.eye(chosen.shape[1]).to(root)
        covariance = torch.cholesky_inverse(torch.linalg.cholesky(precision))
        standardised = (targets - self.shift) / self.scale
        self.whitened_mean = (covariance @ (weighted @ standardised[..., None]))[..., 0]
        self.whitened_root = torch.linalg.cholesky(covariance)

    def _inducing_slots(self, results: Batch) -> Tensor:
        size = min(self.n_inducing, results.real.shape[1])
        best = results.targets.masked_fill(results.real == 0, -torch.inf).topk(size // 2).indices
        # Multiples of the golden ratio pick evenly from a history of any length.
        evenly = torch.arange(results.real.shape[1]).to(results.real) * 0.6180339887 % 1
        priority = (1 + evenly).expand_as(results.real).scatter(1, best, 2.0)
        return (priority * results.real).topk(size).indices

    condition_on_observations = GraphModel.condition_on_observations  # type: ignore[assignment]

    def as_botorch(self) -> Model:
        """The stock variational model behind `posterior`, on standardised targets."""
        model = _InducingGP(self.kernel, self.support, self.whitened_mean, self.whitened_root)
        return ApproximateGPyTorchModel(model, GaussianLikelihood()).to(self.scale)

    def _support_values(self, normals: Tensor, root: Tensor) -> tuple[Tensor, Tensor]:
        mean = root @ self.whitened_mean[..., None]
        deviation = root @ (self.whitened_root @ normals[..., None])
        return mean[..., 0], deviation[..., 0]


class _InducingGP(ApproximateGP):
    """A variational GP whose distribution at the inducing points is given, not learnt."""

    def __init__(self, kernel: Kernel, support: Tensor, mean: Tensor, root: Tensor) -> None:
        distribution = CholeskyVariationalDistribution(mean.shape[1], mean.shape[:1])
        distribution.variational_mean.data, distribution.chol_variational_covar.data = mean, root
        strategy = VariationalStrategy(self, support, distribution, False, jitter_val=NUGGET)
        strategy.variational_params_initialized.fill_(1)
        super().__init__(strategy)
        self.kernel = kernel

    def forward(self, x: Tensor) -> MultivariateNormal:
        return MultivariateNormal(x.new_zeros(x.shape[:-1]), self.kernel(x))
