"""A GP over whole DAGs, for objectives that do not split into nodes."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from gpytorch.constraints import Positive
from gpytorch.kernels import Kernel
from gpytorch.likelihoods import GaussianLikelihood
from gpytorch.priors import LogNormalPrior, NormalPrior
from torch import Tensor

from botorch_causal.models.gaussian import Predictor
from botorch_causal.models.gp import NUGGET, DirectGP
from botorch_causal.models.replay import Batch, Replay
from botorch_causal.spaces import Tau

_EDGE_STRENGTH = 0.7
# Under the prior, DAGs are alike until they differ in some 20 d features.
_WEIGHT_TIMES_NODES = 0.05


class GraphKernel(Kernel):
    """An RBF kernel on five views of a DAG, with a learnt weight for each view and pair of nodes.

    The views are its edges, its skeleton, its ancestor relation, the correlations that a linear
    model on it would have, and its number of edges. So a result also tells about the DAGs that
    reach the same ends by other edges. A constant is added, which stands for the unknown mean.

    Inputs are `d^2` long: the parent vectors side by side, as a direct surrogate's are.

    Args:
        n_nodes: `d`.

    Example:
        >>> dags = torch.zeros(3, 3, 3)
        >>> dags[0, 0, 1] = dags[1, 1, 0] = dags[2, 0, 2] = 1
        >>> alike = GraphKernel(3)(dags.mT.flatten(-2)).to_dense()
        >>> bool(alike[0, 1] > alike[0, 2])  # A reversed edge is nearer than another edge.
        True
    """

    def __init__(self, n_nodes: int) -> None:
        super().__init__()
        self.n_nodes = n_nodes
        self.log_view_weights = torch.nn.Parameter(torch.zeros(5))
        self.log_pair_weights = torch.nn.Parameter(torch.zeros(n_nodes * (n_nodes - 1) // 2))
        self.register_prior("view_prior", NormalPrior(0.0, 1.5), "log_view_weights")
        self.register_prior("pair_prior", NormalPrior(0.0, 1.0), "log_pair_weights")

    def embed(self, x: Tensor) -> Tensor:
        """The weighted features of `... x d^2` inputs, between which distance is Euclidean."""
        d = self.n_nodes
        edges, identity = x.unflatten(-1, (d, d)).mT, torch.eye(d).to(x)
        paths, power = identity + _EDGE_STRENGTH * edges, _EDGE_STRENGTH * edges
        for _ in range(1, (d - 1).bit_length()):  # Each pass doubles the longest path.
            power = power @ power
            paths = paths + paths @ power
        covariance = paths.mT @ paths
        deviation = covariance.diagonal(0, -2, -1).sqrt()
        i, j = torch.triu_indices(d, d, 1, device=x.device)
        forward, backward = edges[..., i, j], edges[..., j, i]
        correlation = covariance[..., i, j] / (deviation[..., i] * deviation[..., j])
        views = [forward, backward, forward + backward]
        views += [paths[..., i, j].sign(), paths[..., j, i].sign(), correlation]
        view_scales = (self.log_view_weights / 2).exp() * (_WEIGHT_TIMES_NODES / d) ** 0.5
        scales = view_scales[[0, 0, 1, 2, 2, 3], None] * (self.log_pair_weights / 2).exp()
        size = x.sum(-1, keepdim=True) * view_scales[4] / d**0.5
        return torch.cat([torch.cat(views, -1) * scales.flatten(), size], -1)

    def between(self, left: Tensor, right: Tensor) -> Tensor:
        """The `... x m x n` kernel between `m` and `n` embedded DAGs."""
        squares = left.square().sum(-1)[..., None] + right.square().sum(-1)[..., None, :]
        return 1 + (2 * left @ right.mT - squares).exp()

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        """The kernel between `... x m x d^2` and `... x n x d^2` inputs, or its diagonal."""
        left = self.embed(x1)
        right = left if x2 is x1 else self.embed(x2)
        if diag:
            return self.between(left[..., None, :], right[..., None, :])[..., 0, 0]
        return self.between(left, right)


class GraphGP(DirectGP):
    """`DirectGP` with a `GraphKernel` and a learnt noise: the surrogate of `optimize_dag`.

    Values far below the median are drawn in, so that a few failures do not drown the rest.

    Args:
        n_nodes: `d`.
        tau: The input transform, if `posterior` is to take points of a `SearchSpace`.

    Example:
        >>> GraphGP(3).posterior(torch.zeros(5, 9)).mean.shape
        torch.Size([5, 1])
    """

    training_defaults: ClassVar[dict[str, Any]] = {
        "n_steps": 3,
        "replay_size": 256,
        "learning_rate": 0.3,
        "max_gradient_norm": math.inf,
    }
    kernel: GraphKernel
    _factors: tuple[Tensor, Tensor, Tensor] | None = None

    def __init__(self, n_nodes: int, tau: Tau | None = None) -> None:
        likelihood = GaussianLikelihood(
            noise_prior=LogNormalPrior(-3.0, 2.0),  # Its mode is about 0.001.
            noise_constraint=Positive(torch.exp, torch.log, initial_value=1e-3),
        )
        super().__init__(n_nodes, tau, covar_module=GraphKernel(n_nodes), likelihood=likelihood)

    def loss(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """`NodeGPs.loss`, with low values drawn in."""
        return super().loss(_drawn_in(batch), rng)

    @torch.no_grad()
    def condition(self, batch: Batch, replay: Replay) -> None:
        """Condition on every result so far, with low values drawn in."""
        self._condition_exactly(_drawn_in(replay.everything(self.scale)))
        if not np.ptp(replay.store.values):  # A plateau says nothing about the scale.
            self.targets, self.scale = 0 * self.targets, torch.ones_like(self.scale)

    def covariance(self, left: Tensor, right: Tensor, outputs: Any = None) -> Tensor:
        """The `1 x m x n` kernel between `1 x m` and `1 x n` inputs."""
        inputs = left.to(self.scale)
        return self.kernel.forward(inputs, inputs if right is left else right.to(self.scale))

    def predictor(self) -> Predictor:
        """The moments of `as_botorch` in closed form, which embeds the support only once."""
        kernel, shift, scale = self.kernel, self.shift, self.scale
        if self._factors is None or self._factors[0] is not self.support:
            known = kernel.embed(self.support).detach()
            root = torch.linalg.cholesky(kernel.between(known, known) + self.noise.diag_embed())
            self._factors = self.support, known, root
        _, known, root = self._factors
        whitened = torch.linalg.solve_triangular(root, self.targets[..., None], upper=False)

        def predict(features: Tensor, outputs: Tensor | slice) -> tuple[Tensor, Tensor]:
            new = kernel.embed(features.to(scale))
            loadings = torch.linalg.solve_triangular(root, kernel.between(known, new), upper=False)
            covariance = kernel.between(new, new) - loadings.mT @ loadings
            covariance = covariance + 0.01 * NUGGET * torch.eye(new.shape[1]).to(scale)
            return shift + scale * (loadings.mT @ whitened)[..., 0], scale**2 * covariance

        return predict


def _drawn_in(batch: Batch) -> Batch:
    """The batch with its lower half on a log scale, whose unit follows the upper half's range."""
    values = batch.targets
    median = values.quantile(0.5)
    if not (unit := 3 * (values.max() - median)):
        return batch
    lower = median - unit * ((median - values).abs() / unit).log1p()
    return batch._replace(targets=torch.where(values < median, lower, values))
