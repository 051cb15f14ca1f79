"""Keeping a surrogate fitted as results come in."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from botorch_causal.deadline import check_deadline
from botorch_causal.models.replay import Batch, Replay
from botorch_causal.models.surrogate import Surrogate


class ContinualTrainer:
    """Takes a few Adam steps an update, each on the new results and a sample of the old.

    For dropout nets an update takes constant time, whatever the history. Settings left as None
    come from the surrogate's `training_defaults`.

    Args:
        surrogate: The model to train.
        n_steps: Adam steps an update.
        replay_size: Past results a step, for each output.
        learning_rate: Adam's.
        max_gradient_norm: Gradients are clipped to this.
        seed: The source of all randomness.

    Attributes:
        replay: Every distinct result so far.
    """

    def __init__(
        self,
        surrogate: Surrogate,
        *,
        n_steps: int | None = None,
        replay_size: int | None = None,
        learning_rate: float | None = None,
        max_gradient_norm: float | None = None,
        seed: int = 0,
    ) -> None:
        def setting(name: str, value: float | None) -> Any:
            return surrogate.training_defaults[name] if value is None else value

        self.surrogate = surrogate
        self.n_steps = setting("n_steps", n_steps)
        self.replay_size = setting("replay_size", replay_size)
        self.learning_rate = setting("learning_rate", learning_rate)
        self.max_gradient_norm = setting("max_gradient_norm", max_gradient_norm)
        self.replay = Replay(surrogate.num_outputs, surrogate.width)
        self._learnt = self.replay.counts.copy()
        self._rng = np.random.default_rng(seed)
        self._reset_adam()

    def _reset_adam(self) -> None:
        parameters = list(self.surrogate.parameters())
        self._adam = {
            "first": [torch.zeros_like(parameter) for parameter in parameters],
            "second": [torch.zeros_like(parameter) for parameter in parameters],
            "steps": [torch.zeros(()) for _ in parameters],
        }

    def add(self, adjacency: Tensor | np.ndarray, values: Tensor | np.ndarray) -> None:
        """Store `b x d x d` DAGs with their `b x d` local values, or `b` totals if direct."""
        features = self.surrogate.features(torch.as_tensor(adjacency).bool()).cpu().numpy()
        k, count, width = features.shape
        targets = torch.as_tensor(values).double().cpu().numpy()
        if targets.size != k * count or (k > 1 and targets.shape[-1] != k):
            raise ValueError(f"expected {count} x {k} values, not {tuple(targets.shape)}")
        outputs = np.repeat(np.arange(k), count)
        self.replay.add(outputs, features.reshape(-1, width), targets.reshape(count, k).T.ravel())

    def update(self, adjacency: Any = None, values: Any = None) -> None:
        """`add` the results, if any are given, and train on all that is new in the replay."""
        if adjacency is not None:
            self.add(adjacency, values)
        if (self.replay.counts == self._learnt).all():
            return
        like = next(self.surrogate.parameters()).detach()
        with torch.enable_grad():
            batch = self._train(
                lambda since: self.replay.sample(self.replay_size, since, self._rng, like)
            )
        self.surrogate.condition(batch, self.replay)
        self._learnt = self.replay.counts.copy()

    def _train(self, sample: Callable[[np.ndarray], Batch]) -> Batch:
        """Take the steps of one update, and return the last batch."""
        for _ in range(self.n_steps):
            self._step(batch := sample(self._learnt))
        return batch

    def _step(self, batch: Batch) -> None:
        check_deadline()
        parameters: list[Tensor] = list(self.surrogate.parameters())
        slopes = torch.autograd.grad(self.surrogate.loss(batch, self._rng), parameters)
        norm = torch.stack([slope.norm() for slope in slopes]).norm()
        shrink = (self.max_gradient_norm / (norm + 1e-6)).clamp(max=1.0)
        for name in ("first", "second"):  # The surrogate may have been moved or cast.
            moments = zip(self._adam[name], parameters, strict=True)
            self._adam[name] = [moment.to(parameter) for moment, parameter in moments]
        # The function, not the class: building any torch optimiser imports for a second.
        with torch.no_grad():
            adam(
                parameters,
                [slope * shrink for slope in slopes],
                self._adam["first"],
                self._adam["second"],
                [],
                self._adam["steps"],
                foreach=False,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )

    def state_dict(self) -> dict[str, Any]:
        """A snapshot of the optimiser, replay and generator. The surrogate has its own."""
        return {
            "adam": _copied(self._adam),
            "replay": self.replay.state_dict(),
            "learnt": self._learnt.tolist(),
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam = _copied(state["adam"])
        self.replay.load_state_dict(state["replay"])
        self._learnt = np.array(state["learnt"])
        self._rng.bit_generator.state = state["rng"]


class FullRetrainer(ContinualTrainer):
    """Starts afresh at each update and makes `5 n_steps` passes over the whole history."""

    def _train(self, sample: Callable[[np.ndarray], Batch]) -> Batch:
        self.surrogate.reset_parameters(self._rng)
        self._reset_adam()
        batches_a_pass = -(-self.replay.counts.max() // self.replay_size)
        for _ in range(5 * self.n_steps * batches_a_pass):
            self._step(batch := sample(self.replay.counts))
        return batch


def _copied(moments: dict[str, list[Tensor]]) -> dict[str, list[Tensor]]:
    return {name: [tensor.clone() for tensor in tensors] for name, tensors in moments.items()}
