"""The posterior of dropout nets, in the form that BoTorch's samplers need."""

from statistics import NormalDist
from typing import NamedTuple

import torch
from botorch.posteriors import Posterior
from botorch.sampling import IIDNormalSampler
from botorch.sampling.get_sampler import GetSampler
from torch import Tensor


class Head(NamedTuple):
    """The random last layer of `k` nets with `h` units, frozen batch norm folded in."""

    weight: Tensor  # k x h
    bias: Tensor  # k
    rate: float  # of dropout
    gaussian: bool  # whether masks are normal, with the mean and variance of real ones
    root: Tensor | None  # k x (h + 1) x (h + 1): of the covariance of weight and bias

    @property
    def n_normals(self) -> int:
        h = self.weight.shape[-1]
        return h if self.root is None else 2 * h + 1

    @property
    def mask_variance(self) -> float:
        return self.rate / (1 - self.rate)

    def sample(self, normals: Tensor) -> tuple[Tensor, Tensor]:
        """Weights `... x k x h` and biases `... x k` from `... x k x n_normals` base samples."""
        h = self.weight.shape[-1]
        if self.gaussian or not self.rate:
            masks = 1 + normals[..., :h] * self.mask_variance**0.5
        else:
            kept = normals[..., :h] > NormalDist().inv_cdf(self.rate)
            masks = kept.to(normals) / (1 - self.rate)
        weight, bias = self.weight * masks, self.bias.expand(masks.shape[:-1])
        if self.root is None:
            return weight, bias
        shift = torch.einsum("kij,...kj->...ki", self.root, normals[..., h:])
        return weight + shift[..., :h], bias + shift[..., h]


class DropoutPosterior(Posterior):
    """Samples are passes with dropout on. All `q` points of a sample share its masks.

    Args:
        hidden: `batch x q x k x h` activations before dropout.
        head: The last layer.
        offset: A `batch x q x k` prior mean that the nets' outputs are added to.
    """

    def __init__(self, hidden: Tensor, head: Head, offset: Tensor | float = 0.0) -> None:
        self.hidden, self.head, self.offset = hidden, head, offset

    @property
    def device(self) -> torch.device:
        return self.hidden.device

    @property
    def dtype(self) -> torch.dtype:
        return self.hidden.dtype

    @property
    def batch_shape(self) -> torch.Size:
        return self.hidden.shape[:-3]

    @property
    def base_sample_shape(self) -> torch.Size:
        return torch.Size([*self.batch_shape, self.hidden.shape[-2], self.head.n_normals])

    @property
    def batch_range(self) -> tuple[int, int]:
        return 0, -2

    def _extended_shape(self, sample_shape: torch.Size = torch.Size()) -> torch.Size:  # noqa: B008
        return sample_shape + self.hidden.shape[:-1]

    @property
    def mean(self) -> Tensor:
        """Exact, since the output is linear in the masks."""
        return (self.hidden * self.head.weight).sum(-1) + self.head.bias + self.offset

    @property
    def variance(self) -> Tensor:
        variance = (self.hidden * self.head.weight).square().sum(-1) * self.head.mask_variance
        if self.head.root is None:
            return variance
        with_bias = torch.nn.functional.pad(self.hidden, (0, 1), value=1.0)
        loadings = torch.einsum("...ki,kij->...kj", with_bias, self.head.root)
        return variance + loadings.square().sum(-1)

    def rsample_from_base_samples(self, sample_shape: torch.Size, base_samples: Tensor) -> Tensor:
        # Samplers expand one draw over the batch; undo that, or memory grows with the batch.
        shared = tuple(slice(1 if step == 0 else None) for step in base_samples.stride()[:-2])
        weight, bias = self.head.sample(base_samples[shared])
        samples = torch.einsum("...qkh,...kh->...qk", self.hidden, weight) + bias.unsqueeze(-2)
        return (samples + self.offset).expand(self._extended_shape(sample_shape))

    def rsample(self, sample_shape: torch.Size | None = None) -> Tensor:
        shape = torch.Size([1] if sample_shape is None else sample_shape)
        normals = torch.randn(shape + self.base_sample_shape, dtype=self.dtype, device=self.device)
        return self.rsample_from_base_samples(shape, normals)


@GetSampler.register(DropoutPosterior)
def _get_sampler(
    posterior: DropoutPosterior, sample_shape: torch.Size, *, seed: int | None = None
) -> IIDNormalSampler:
    return IIDNormalSampler(sample_shape=sample_shape, seed=seed)
