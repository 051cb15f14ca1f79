"""Thompson sampling, and the random baseline that it is measured against."""

from threading import Lock

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction, MCAcquisitionFunction
from botorch.acquisition.objective import MCAcquisitionObjective
from botorch.models.model import Model
from botorch.utils.transforms import is_ensemble, t_batch_mode_transform
from torch import Tensor

from botorch_causal.hardware import seeded
from botorch_causal.models import Draw, ScoreModel
from botorch_causal.models.surrogate import GraphModel

_FIRST_DRAW = Lock()


class ThompsonSampling(MCAcquisitionFunction):
    """One posterior sample of each candidate's score. Take the best few distinct DAGs.

    With a `ScoreModel` the sample is its surrogate's `draw`. Any other BoTorch model is sampled
    through its posterior, independently at each candidate. Make a new instance for each step.

    Args:
        model: A one-output model, or a `d`-output one with an `objective`.
        objective: Reduces the outputs to one, as `ScoreObjective` does.
        per_candidate: Whether dropout nets draw masks for each candidate, as in the paper,
            rather than once. GP surrogates always draw one function.
        X_pending: `m x dim` candidates that are being scored. Their DAGs are worth `-inf`.
        seed: The source of all randomness. By default it is drawn from torch's global generator,
            as the seeds of BoTorch's samplers are.

    Example:
        >>> from botorch_causal.models import DropoutNets
        >>> from botorch_causal.scores import RemoteScore
        >>> model = ScoreModel(DropoutNets(3), RemoteScore(3))
        >>> ThompsonSampling(model, seed=0)(torch.zeros(5, 1, 9)).shape
        torch.Size([5])
    """

    def __init__(
        self,
        model: Model,
        objective: MCAcquisitionObjective | None = None,
        *,
        per_candidate: bool = True,
        X_pending: Tensor | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(model, objective=objective, X_pending=X_pending)
        self.per_candidate = per_candidate
        self._rng = _generator(seed)
        self._draw: Draw | None = None

    def draw(self, spread: float = 1.0, per_point: bool = False) -> Draw:
        """A new function from the surrogate's posterior; see `Surrogate.draw`."""
        if not isinstance(self.model, ScoreModel):
            raise TypeError(f"only a ScoreModel gives draws, not {type(self.model).__name__}")
        return self.model.surrogate.draw(self._rng, spread, per_point)

    @property
    def thread_safe(self) -> bool:
        """Whether `forward` is a pure function of `X`, as it is under a surrogate's draw."""
        return isinstance(self.model, ScoreModel)

    @t_batch_mode_transform(expected_q=1)  # type: ignore[arg-type]
    def forward(self, X: Tensor) -> Tensor:
        """`batch` values for `batch x 1 x dim` candidates."""
        if isinstance(self.model, ScoreModel):
            with _FIRST_DRAW:
                self._draw = self._draw or self.draw(per_point=self.per_candidate)
            totals = self.model.totals(self._draw, self.model.adjacency(X))
            samples = totals[None, ..., None]
        else:
            with seeded(int(self._rng.integers(1 << 31)), X.device):
                samples = self.model.posterior(X).rsample(torch.Size([1]))
                if is_ensemble(self.model):  # Each member has been sampled, so pick one.
                    *batch, n_members, _, _ = samples.shape
                    picks = torch.randint(n_members, (*batch, 1, 1, 1), device=samples.device)
                    samples = samples.take_along_dim(picks, -3).squeeze(-3)
        return _without_pending(self, X, self.objective(samples, X)[0, ..., 0])


class RandomAcquisition(AcquisitionFunction):
    """Ignores the model and ranks candidates at random: the control in an experiment.

    Args:
        model: Only says which inputs the candidates are.
        X_pending: As for `ThompsonSampling`.
        seed: As for `ThompsonSampling`.

    Example:
        >>> from botorch_causal.models import DropoutNets
        >>> RandomAcquisition(DropoutNets(3), seed=0)(torch.zeros(5, 1, 9)).shape
        torch.Size([5])
    """

    def __init__(
        self, model: Model, *, X_pending: Tensor | None = None, seed: int | None = None
    ) -> None:
        super().__init__(model)
        self.set_X_pending(X_pending)
        self._rng = _generator(seed)

    def forward(self, X: Tensor) -> Tensor:
        """`batch` values for `batch x q x dim` candidates."""
        return _without_pending(self, X, X.new_tensor(self._rng.random(X.shape[:-2])))


def _generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(int(torch.randint(1 << 62, ())) if seed is None else seed)


def _without_pending(acquisition: AcquisitionFunction, X: Tensor, values: Tensor) -> Tensor:
    """`values`, with `-inf` for the candidates that repeat a pending one."""
    if (pending := acquisition.X_pending) is None:
        return values
    if isinstance(model := acquisition.model, GraphModel):  # Many points give one DAG.
        X, pending = (model.adjacency(inputs).flatten(-2) for inputs in (X, pending))
    repeats = torch.cdist(X, pending.to(X), p=1) == 0
    return values.masked_fill(repeats.flatten(-2).any(-1), -torch.inf)
