"""Dropout nets: the surrogate that scales."""

from collections.abc import Iterator
from typing import Any, ClassVar
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn

from botorch_causal.hardware import keep_freed_memory, noisy_dtype
from botorch_causal.models.dropout_posterior import DropoutPosterior, Head
from botorch_causal.models.masks import dropout_masks
from botorch_causal.models.replay import Batch, Replay
from botorch_causal.models.surrogate import ALL, Draw, Surrogate
from botorch_causal.scores import FamilyStore, Score
from botorch_causal.scores.families import from_masks
from botorch_causal.spaces import Tau

_NORM_EPSILON = 1e-5
_LEAST_NOISY_DROPOUT = 0.05
_LEAST_ERROR = 1e-3
_NETS_A_PASS = 32  # Training takes the nets in groups, which bounds its temporary memory.
# Of the Bayesian head; set so that 95% intervals come near to covering unseen parent sets.
_PRIOR_VARIANCE, _MOST_EFFECTIVE_RESULTS = 32.0, 16


class DropoutNets(Surrogate):
    """One net a node (linear, dropout, ReLU, batch norm, linear), as one batched module.

    Targets are standardised, and `posterior` uses batch-norm statistics frozen at the last
    update, so a point's value does not depend on the other points.

    Args:
        n_nodes: `d`.
        tau: The input transform, if `posterior` is to take points of a `SearchSpace`.
        n_hidden: Units in each net.
        dropout: The share of units that a pass drops.
        bayesian_head: Dropout alone is over-confident far from the data. This adds the
            uncertainty of a Bayesian linear regression on the hidden units, which grows there.
            Draws made for each point use dropout alone.
        gaussian: Approximate the masks by normal numbers of the same mean and variance.
        proxy: A fitted cheap score. A multiple of its local values is the prior mean, and the
            nets learn the remainder. Each family that is predicted costs a fit of the proxy.
        seed: For the initial weights.

    Attributes:
        proxy_weight: That multiple, learnt by least squares; None without a proxy.

    Example:
        >>> nets = DropoutNets(3, n_hidden=8)
        >>> nets.posterior(torch.zeros(5, 1, 9)).rsample(torch.Size([100])).shape
        torch.Size([100, 5, 1, 3])
    """

    training_defaults: ClassVar[dict[str, Any]] = {
        "n_steps": 10,
        "replay_size": 1024,
        "learning_rate": 0.1,
        "max_gradient_norm": 0.5,
    }
    head_weight: Tensor
    head_bias: Tensor
    head_root: Tensor | None
    proxy_weight: Tensor | None

    def __init__(
        self,
        n_nodes: int,
        tau: Tau | None = None,
        *,
        n_hidden: int = 64,
        dropout: float = 0.1,
        bayesian_head: bool = True,
        gaussian: bool = False,
        proxy: Score | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(n_nodes, tau)
        if not 0 <= dropout < 1:
            raise ValueError(f"dropout must be at least 0 and under 1, not {dropout}")
        if proxy is not None and (self.direct or proxy.costly or proxy.n_nodes != n_nodes):
            raise ValueError(
                f"a proxy must be a cheap score on {n_nodes} nodes, and the nets must be node-wise"
            )
        keep_freed_memory()
        self.dropout, self.gaussian, self.proxy = dropout, gaussian, proxy
        k, h = self.num_outputs, n_hidden
        self.input_weight = nn.Parameter(torch.empty(k, self.width, h))
        self.input_bias = nn.Parameter(torch.empty(k, 1, h))
        self.norm_weight = nn.Parameter(torch.empty(k, h))
        self.norm_bias = nn.Parameter(torch.empty(k, h))
        self.output_weight = nn.Parameter(torch.empty(k, h))
        self.output_bias = nn.Parameter(torch.empty(k))
        self.reset_parameters(np.random.default_rng(seed))
        self.register_buffer("head_weight", self.output_weight.detach().clone())
        self.register_buffer("head_bias", torch.zeros(k))
        self.register_buffer("head_root", torch.zeros(k, h + 1, h + 1) if bayesian_head else None)
        self.register_buffer("proxy_weight", None if proxy is None else torch.ones(()))

    @torch.no_grad()
    def reset_parameters(self, rng: np.random.Generator) -> None:
        """Draw new initial weights."""
        h = self.output_weight.shape[-1]
        fan_ins = (self.input_weight, self.width), (self.input_bias, self.width)
        for parameter, fan_in in (*fan_ins, (self.output_weight, h), (self.output_bias, h)):
            parameter.copy_(torch.from_numpy(rng.uniform(-1, 1, parameter.shape) / fan_in**0.5))
        self.norm_weight.fill_(1.0)
        self.norm_bias.zero_()

    @property
    def head(self) -> Head:
        """The last layer, as the last update left it."""
        return Head(self.head_weight, self.head_bias, self.dropout, self.gaussian, self.head_root)

    @property
    def _noisy_dtype(self) -> torch.dtype:
        weight = self.input_weight
        return noisy_dtype(weight) if self.dropout >= _LEAST_NOISY_DROPOUT else weight.dtype

    def hidden(self, features: Tensor) -> Tensor:
        """`k x m x h` activations. Dropout commutes with ReLU, so it can come afterwards."""
        groups = _in_groups(features, self._first_layer(self.input_weight.dtype))
        return torch.cat([_activations(inputs, layer) for inputs, layer in groups])

    def _first_layer(self, dtype: torch.dtype) -> Tensor:
        return torch.cat([self.input_weight, self.input_bias], dim=1).to(dtype)

    def _proxy_values(self, features: Tensor, outputs: Tensor | slice = ALL) -> Tensor:
        """The proxy's `k x m` local values. They are not kept: a pool has millions."""
        assert self.proxy is not None
        k, m, d = features.shape
        nodes = torch.arange(d, device=features.device)[outputs].repeat_interleave(m)
        families = from_masks(nodes.cpu().numpy(), features.bool().reshape(-1, d).cpu().numpy())
        compute = self.proxy.compute
        values = FamilyStore(d).fill(families, lambda distinct: [(distinct, compute(distinct))])
        return self.like.new_tensor(values).view(k, m)

    def _remainder(self, batch: Batch) -> tuple[Batch, Tensor | None]:
        """The batch less the multiple of the proxy that explains most of it, and that multiple."""
        if self.proxy is None:
            return batch, None
        guesses = self._proxy_values(batch.inputs)
        x, y = ((v - v.mean(1, keepdim=True)) * batch.real for v in (guesses, batch.targets))
        # Until some node has two results, the weight stays at 1.
        weight = ((x * y).sum() + _LEAST_ERROR) / (x.square().sum() + _LEAST_ERROR)
        return batch._replace(targets=batch.targets - weight * guesses), weight

    def posterior_at(self, adjacency: Tensor) -> DropoutPosterior:
        """The posterior at `batch x q x d x d` DAGs."""
        features, shape = self.features(adjacency), adjacency.shape[:-2]
        hidden = self.hidden(features).transpose(0, 1).unflatten(0, shape)
        if self.proxy_weight is None:
            return DropoutPosterior(hidden, self.head)
        offset = self.proxy_weight * self._proxy_values(features).T.unflatten(0, shape)
        return DropoutPosterior(hidden, self.head, offset)

    def draw(self, rng: np.random.Generator, spread: float = 1.0, per_point: bool = False) -> Draw:
        """One pass with dropout on; see `Surrogate.draw`."""
        head = self.head
        masks_per_point = per_point and not self.gaussian and spread == 1
        if masks_per_point:
            # One draw of the Bayesian head, shared by a pool, would pull a whole batch one way.
            head = head._replace(rate=0.0, root=None)
        normals = rng.standard_normal((self.num_outputs, head.n_normals))
        weight, bias = head.sample(head.weight.new_tensor(normals))
        weight, bias = head.weight.lerp(weight, spread), head.bias.lerp(bias, spread)
        if masks_per_point:
            weight /= 1 - self.dropout
        proxy_weight = self.proxy_weight
        salt = int(rng.integers(1 << 62))
        dtype = self._noisy_dtype if masks_per_point else weight.dtype
        first, last = self._first_layer(dtype).detach(), weight[:, None].to(dtype)

        def values(features: Tensor, outputs: Tensor | slice = ALL) -> Tensor:
            hidden = _activations(features.detach(), first[outputs])
            if masks_per_point:
                # Seeded by the points, so the order in which threads call does not matter.
                some = features[:, :8].bool().cpu().numpy().tobytes()
                own_rng = np.random.default_rng([salt, crc32(some)])
                hidden *= dropout_masks(hidden, self.dropout, own_rng)
            drawn = (last[outputs] @ hidden.mT)[:, 0] + bias[outputs, None]
            if proxy_weight is None:
                return drawn
            return drawn + proxy_weight * self._proxy_values(features, outputs)

        return values

    def loss(self, batch: Batch, rng: np.random.Generator) -> Tensor:
        """The mean squared error on standardised targets, with dropout on."""
        batch, _ = self._remainder(batch)
        (gains, offset), first = self._last_layers(), self._first_layer(self._noisy_dtype)
        sums = []
        for inputs, layer, gain in _in_groups(batch.inputs, first, gains.to(first)):
            hidden = _activations(inputs, layer)
            # Batch norm undoes any common factor, so the masks need no rescaling.
            sums.append(
                _NormalisedSum.apply(hidden, dropout_masks(hidden, self.dropout, rng), gain)
            )
        predicted = torch.cat(sums) + offset[:, None]
        mean, scale = _moments(batch.targets)
        errors = predicted - (batch.targets - mean[:, None]) / scale[:, None]
        return errors.square().mean()

    def _last_layers(self) -> tuple[Tensor, Tensor]:
        """Batch norm's affine map and the output layer, as one."""
        offset = (self.norm_bias * self.output_weight).sum(-1) + self.output_bias
        return self.norm_weight * self.output_weight, offset

    @torch.no_grad()
    def condition(self, batch: Batch, replay: Replay) -> None:
        """Freeze the batch-norm statistics, and fit the Bayesian head."""
        batch, self.proxy_weight = self._remainder(batch)
        # Running averages would lag behind at this learning rate, so measure afresh.
        hidden = self.hidden(batch.inputs)
        centre = hidden.mean(1)
        variance = hidden.square().mean(1) / (1 - self.dropout) - centre**2
        deviation = (variance.clamp_min(0) + _NORM_EPSILON).sqrt()
        mean, scale = _moments(batch.targets)
        gain, offset = self._last_layers()
        # A unit that no result activates has no deviation, and would blow up where one does.
        self.head_weight = scale[:, None] * gain / deviation * (centre > 0)
        self.head_bias = mean + scale * offset - (self.head_weight * centre).sum(-1)
        if self.head_root is not None:
            fitted = (self.head_weight[:, None] @ hidden.mT)[:, 0] + self.head_bias[:, None]
            error = ((fitted - batch.targets) / scale[:, None]).square().mean(1) + _LEAST_ERROR
            # A node whose values have hardly varied so far may yet vary as much as the others.
            prior = _PRIOR_VARIANCE * (scale.square().mean() / scale.square()).clamp_min(1)
            root = _regression_root(hidden - centre[:, None], batch.real, error, prior)
            root[:, -1] -= (centre[:, None] @ root[:, :-1])[:, 0]  # Undo the centring.
            self.head_root = scale[:, None, None] * root


class DirectDropoutNet(DropoutNets):
    """One dropout net from the whole DAG to its total score, with `DropoutNets`' arguments.

    Example:
        >>> DirectDropoutNet(3).posterior(torch.zeros(5, 9)).mean.shape
        torch.Size([5, 1])
    """

    direct = True


def _in_groups(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(tensor.split(_NETS_A_PASS) for tensor in tensors), strict=True)


def _activations(features: Tensor, layer: Tensor) -> Tensor:
    """ReLU of a layer whose last row is its bias: a column of ones saves a pass over memory."""
    k, m, width = features.shape
    inputs = layer.new_empty(k, m, width + 1)
    inputs[..., :width], inputs[..., width] = features, 1.0
    return (inputs @ layer).relu_()


def _moments(targets: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's mean and deviation. A row without spread borrows the others'."""
    scale = targets.std(1, correction=0)
    return targets.mean(1), torch.where(scale > 0, scale, scale.max().clamp_min(1e-12))


def _regression_root(centred: Tensor, real: Tensor, error: Tensor, prior: Tensor) -> Tensor:
    """A root of the weights' posterior covariance, under a prior of output variance `prior`."""
    design = torch.cat([centred * real[..., None], real[..., None]], dim=-1).double()
    gram = design.mT @ design
    identity = torch.eye(gram.shape[-1]).to(gram)
    count = real.sum(1).clamp_min(1)
    prior_precision = gram.diagonal(0, -2, -1).sum(-1).clamp_min(1) / count / prior
    # The errors are misfit, not noise, so they do not average away as results pile up.
    noise = error * (count / _MOST_EFFECTIVE_RESULTS).clamp_min(1)
    precision = gram / noise[:, None, None] + prior_precision[:, None, None] * identity
    root = torch.linalg.cholesky(precision).mT
    return torch.linalg.solve_triangular(root, identity, upper=True).to(centred)


class _NormalisedSum(torch.autograd.Function):
    """`batch_norm(hidden * masks) @ gain`, in a third of autograd's passes over memory."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, masks: Tensor, gain: Tensor) -> Tensor:
        centred = hidden * masks
        centred -= centred.mean(1, keepdim=True)
        inverse_deviation = (centred.square().mean(1) + _NORM_EPSILON).rsqrt()
        weight = gain * inverse_deviation
        ctx.save_for_backward(centred, masks, weight, inverse_deviation)
        return (weight[:, None] @ centred.mT)[:, 0]

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, None, Tensor]:
        centred, masks, weight, inverse_deviation = ctx.saved_tensors
        gain_slope = (slope[:, None] @ centred)[:, 0] * inverse_deviation
        through_variance = -weight * gain_slope * inverse_deviation / slope.shape[1]
        hidden_slope = centred * through_variance[:, None]
        hidden_slope.addcmul_((slope - slope.mean(1, keepdim=True))[..., None], weight[:, None])
        return hidden_slope.mul_(masks), None, gain_slope
