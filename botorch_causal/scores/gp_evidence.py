"""The marginal likelihood of RBF Gaussian processes, for many targets from one factorisation."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from botorch_causal.compiled import jit

# Kernel values under exp(-20) change nothing, and denormal ones slow a factorisation down.
_LEAST_EXPONENT = -20.0
_INDUCING_JITTER = 1e-4


def rbf_kernel(left: Tensor, right: Tensor, length: float) -> Tensor:
    """The `n x m` unit-variance kernel between `n x k` and `m x k` inputs."""
    left, right = left / length, right / length
    exponent = torch.addmm(right.square().sum(-1), left, right.T, beta=-0.5)
    exponent -= 0.5 * left.square().sum(-1, keepdim=True)
    return exponent.clamp_(_LEAST_EXPONENT, 0.0).exp_()


def exact_terms(inputs: Tensor, targets: Tensor, length: float, ratios: Sequence[float]) -> Tensor:
    """`y' C^-1 y` and `ln det C` for `C = K + ratio I`.

    Args:
        inputs: `n x k`.
        targets: `n x d`, a `y` in each column.
        length: The kernel's length scale.
        ratios: Noise variances, as shares of the signal's.

    Returns:
        `len(ratios) x 2 x d` float64.
    """
    kernel = rbf_kernel(inputs, inputs, length)
    terms = []
    for ratio in ratios:
        kernel.fill_diagonal_(1 + ratio)
        squares, log_det = _whitened(kernel, targets)
        terms.append(torch.stack([squares, log_det.expand_as(squares)]))
    return torch.stack(terms)


def low_rank_terms(
    inputs: Tensor, targets: Tensor, length: float, ratios: Sequence[float], rank: int
) -> Tensor:
    """`exact_terms` for the Nystrom kernel on `rank` rows, in time linear in `n`."""
    n = len(inputs)
    inducing = inputs[torch.linspace(0, n - 1, rank).long()].unique(dim=0)
    kernel = rbf_kernel(inducing.double(), inducing.double(), length)
    # Smooth kernels on few inputs have few directions that matter; the rest would be noise.
    spectrum, directions = torch.linalg.eigh(kernel)
    kept = spectrum > _INDUCING_JITTER
    whitener = (directions[:, kept] / spectrum[kept].sqrt()).to(inputs)
    m = whitener.shape[1]
    gram = kernel.new_zeros(m, m)
    projected = kernel.new_zeros(m, targets.shape[1])
    chunk = 65_536 if inputs.is_cuda else 2_048
    for x, y in zip(inputs.split(chunk), targets.split(chunk), strict=True):
        features = rbf_kernel(x, inducing, length) @ whitener
        gram += features.T @ features
        projected += features.T @ y
    total = targets.square().sum(0, dtype=torch.float64)
    terms = []
    for ratio in gram.new_tensor(ratios):
        explained, log_det = _whitened(gram + ratio * torch.eye(m).to(gram), projected)
        squares = (total - explained).clamp_min(1e-6 * total) / ratio
        terms.append(torch.stack([squares, (log_det + (n - m) * ratio.log()).expand_as(squares)]))
    return torch.stack(terms)


def _whitened(covariance: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's `y' C^-1 y`, and `ln det C`, which is infinite if rounding spoilt `C`."""
    try:
        if covariance.is_cpu:
            root = torch.from_numpy(_cholesky(covariance.numpy()))
        else:
            root = torch.linalg.cholesky(covariance)
    except (np.linalg.LinAlgError, torch.linalg.LinAlgError):
        return targets.square().sum(0).double(), targets.new_tensor(torch.inf).double()
    whitened = torch.linalg.solve_triangular(root, targets, upper=False)
    return whitened.double().square().sum(0), 2 * root.diagonal().double().log().sum()


@jit
def _cholesky(matrix: np.ndarray) -> np.ndarray:
    """scipy's LAPACK without the interpreter lock: up to twice as fast as torch's on a CPU."""
    return np.linalg.cholesky(matrix)
