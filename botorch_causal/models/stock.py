"""Any BoTorch model as a surrogate."""

from collections.abc import Callable
from typing import Any

import botorch
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.model import Model
from botorch.posteriors import GPyTorchPosterior, Posterior
from botorch.posteriors.ensemble import EnsemblePosterior
from botorch.posteriors.fully_bayesian import GaussianMixturePosterior
from gpytorch.mlls import ExactMarginalLogLikelihood
from torch import Tensor

from botorch_causal.deadline import check_deadline
from botorch_causal.hardware import seeded
from botorch_causal.models.gaussian import GaussianSurrogate, Predictor
from botorch_causal.models.replay import Batch, Replay
from botorch_causal.models.surrogate import like_of
from botorch_causal.spaces import Tau

_JITTER = 1e-6
_N_SAMPLES = 256


def _single_task_gp(X: Tensor, Y: Tensor) -> Model:
    model = SingleTaskGP(X, Y)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


class BoTorchSurrogate(GaussianSurrogate):
    """A stock BoTorch model for each node, or one for the whole DAG.

    A node's model is fitted again whenever the node has new results. The posterior is the normal
    one with each model's mean and covariance; those of an ensemble or a fully Bayesian model are
    taken over all its members. A `state_dict` holds the results, and loading it fits again.

    Args:
        n_nodes: `d`.
        tau: The input transform, if `posterior` is to take points of a `SearchSpace`.
        fit: `fit(X, Y)` returns a fitted one-output model of `n x width` inputs, which are 0 or
            1, and `n x 1` values; `n` may be 1. The default is a `SingleTaskGP`.
        direct: Whether to fit one model, from all parent vectors side by side to the total.

    Attributes:
        models: Each output's fitted model, or None while it has no results.

    Example:
        >>> from botorch_causal.models import ContinualTrainer
        >>> surrogate = BoTorchSurrogate(2, fit=SingleTaskGP)
        >>> dags = torch.tensor([[[0, 0], [0, 0]], [[0, 1], [0, 0]]])
        >>> ContinualTrainer(surrogate).update(dags, [[-5.0, -9.0], [-5.0, -2.0]])
        >>> surrogate.posterior(dags.flatten(-2)).mean.shape
        torch.Size([2, 2])
    """

    shift: Tensor
    scale: Tensor

    def __init__(
        self,
        n_nodes: int,
        tau: Tau | None = None,
        *,
        fit: Callable[[Tensor, Tensor], Model] = _single_task_gp,
        direct: bool = False,
    ) -> None:
        self.direct = direct
        super().__init__(n_nodes, tau)
        self._fit = fit
        self.models: list[Model | None] = [None] * self.num_outputs
        self._results = [(torch.zeros(0, self.width).bool(), torch.zeros(0))] * self.num_outputs
        self.register_buffer("shift", torch.zeros((), dtype=torch.float64))
        self.register_buffer("scale", torch.ones((), dtype=torch.float64))

    def condition(self, batch: Batch, replay: Replay) -> None:
        """Fit the models of the outputs whose results have changed."""
        values = replay.store.values
        self.shift.fill_(values.mean())
        self.scale.fill_(values.std() or 1e-6)
        results = map(replay.results, range(self.num_outputs))
        self.set_extra_state([tuple(map(torch.tensor, pair)) for pair in results])

    def get_extra_state(self) -> list:
        """Each output's inputs and values, for `state_dict`."""
        return list(self._results)

    def set_extra_state(self, state: Any) -> None:
        """Fit the models to what `get_extra_state` gave."""
        for output, (X, Y) in enumerate(state):
            if not all(map(torch.equal, (X, Y), self._results[output])):
                check_deadline()
                self.models[output] = self._fitted(X, Y) if len(Y) else None
                self._results[output] = X, Y

    def _fitted(self, X: Tensor, Y: Tensor) -> Model:
        # Seeded by the results alone, so that a loaded state gives the same models.
        with (
            seeded(len(Y), self.like.device),
            torch.enable_grad(),
            botorch.settings.validate_input_scaling(False),
        ):
            model = self._fit(X.to(self.like), Y.to(self.like)[:, None])
        if not isinstance(model, Model) or model.num_outputs != 1:
            raise TypeError(
                f"fit must return a BoTorch model with one output, not {type(model).__name__}"
            )
        return model.eval()

    def predictor(self) -> Predictor:
        """The models' moments. An output without a model gets those of all results."""
        models = list(self.models)

        def predict(features: Tensor, outputs: Tensor | slice) -> tuple[Tensor, Tensor]:
            unit = self.scale**2 * torch.eye(features.shape[1]).to(self.like)
            chosen = torch.arange(len(models), device=unit.device)[outputs].tolist()
            moments = [
                (self.shift.expand(len(X)), unit)
                if (model := models[output]) is None
                else _moments(model.posterior(X.to(like_of(model, self.like))))
                for output, X in zip(chosen, features, strict=True)
            ]
            mean, covariance = (torch.stack(part).to(unit) for part in zip(*moments, strict=True))
            return mean, covariance + _JITTER * (unit + covariance.diagonal(0, 1, 2).diag_embed())

        return predict


def _moments(posterior: Posterior) -> tuple[Tensor, Tensor]:
    """The `m` means and `m x m` covariance of a posterior over `m x 1`."""
    if isinstance(posterior, GaussianMixturePosterior):
        return posterior.mixture_mean[:, 0], posterior.mixture_covariance_matrix.to_dense()
    if isinstance(posterior, GPyTorchPosterior):
        return posterior.mean[:, 0], posterior.distribution.covariance_matrix
    if isinstance(posterior, EnsemblePosterior):
        members, weights = posterior.values[..., 0], posterior.weights
    else:
        with seeded(0, posterior.device):
            members = posterior.rsample(torch.Size([_N_SAMPLES]))[..., 0]
        weights = members.new_full([_N_SAMPLES], 1 / _N_SAMPLES)
    centred = members - weights @ members
    return weights @ members, (centred.T * weights) @ centred
