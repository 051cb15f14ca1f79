"""Thompson sampling, and the random baseline that it is measured against."""

from threading import Lock

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction, MCAcquisitionFunction
from botorch.acquisition.objective import MCAcquisitionObjective
from botorch.models.model import Model
from botorch.sampling import IIDNormalSampler
from botorch.utils.transforms import t_batch_mode_transform
from torch import Tensor

from botorch_causal.models import Draw, ScoreModel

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
        seed: The source of all randomness.
    """

    def __init__(
        self,
        model: Model,
        objective: MCAcquisitionObjective | None = None,
        *,
        per_candidate: bool = True,
        seed: int = 0,
    ) -> None:
        super().__init__(model, objective=objective)
        self.per_candidate = per_candidate
        self._rng = np.random.default_rng(seed)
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
            return self.objective(totals[None, ..., None], X)[0, ..., 0]
        sampler = IIDNormalSampler(torch.Size([1]), seed=int(self._rng.integers(1 << 31)))
        sampler.batch_range_override = (0, 0)  # type: ignore[assignment]
        return self.objective(sampler(self.model.posterior(X)), X)[0, ..., 0]


class RandomAcquisition(AcquisitionFunction):
    """Ignores the model and ranks candidates at random."""

    def __init__(self, model: Model, *, seed: int = 0) -> None:
        super().__init__(model)
        self._rng = np.random.default_rng(seed)

    def forward(self, X: Tensor) -> Tensor:
        return X.new_tensor(self._rng.random(X.shape[:-2]))
