"""Keeping a surrogate fitted as results come in."""

from copy import deepcopy
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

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

    Example:
        >>> from botorch_causal.models import NodeGPs
        >>> trainer = ContinualTrainer(NodeGPs(2))
        >>> dags = torch.tensor([[[0, 0], [0, 0]], [[0, 1], [0, 0]]])
        >>> trainer.update(dags, [[-5.0, -9.0], [-5.0, -2.0]])
        >>> trainer.surrogate.posterior(dags.flatten(-2)).mean.round().tolist()
        [[-5.0, -9.0], [-5.0, -2.0]]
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
        if self.n_steps < 0 or self.replay_size < 1:
            raise ValueError(
                f"n_steps must be at least 0 and replay_size at least 1, not {self.n_steps} and "
                f"{self.replay_size}"
            )
        self.replay = Replay(surrogate.num_outputs, surrogate.width)
        self._learnt, self._n_observed = self.replay.counts.copy(), 0
        self._rng = np.random.default_rng(seed)

    @cached_property
    def _adam(self) -> torch.optim.Adam:
        """Made on first use: it takes a second to import, and some surrogates take no steps."""
        return torch.optim.Adam(self.surrogate.parameters(), self.learning_rate)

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
        if self.replay.n_observations == self._n_observed:
            return
        with torch.enable_grad():
            batch = self._train()
        self.surrogate.condition(batch, self.replay)
        self._learnt, self._n_observed = self.replay.counts.copy(), self.replay.n_observations

    def _train(self) -> Batch:
        return self._take_steps(self.n_steps, self._learnt)

    def _take_steps(self, n_steps: int, since: np.ndarray) -> Batch:
        """Step on batches that hold all results from `since` on, and return the last batch."""
        sample = partial(
            self.replay.sample, self.replay_size, since, self._rng, self.surrogate.like
        )
        if not n_steps:
            return sample()
        self._load_moments(self._adam.state_dict()["state"])  # The surrogate may have been moved.
        for _ in range(n_steps):
            check_deadline()
            self._adam.zero_grad()
            self.surrogate.loss(batch := sample(), self._rng).backward()
            clip_grad_norm_(self.surrogate.parameters(), self.max_gradient_norm)
            self._adam.step()
        return batch

    def _load_moments(self, moments: dict[int, dict[str, Tensor]]) -> None:
        """Set Adam's state, in the dtype and on the device of the parameters."""
        if self.n_steps:
            self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})

    def state_dict(self) -> dict[str, Any]:
        """A snapshot of the optimiser, replay and generator. The surrogate has its own."""
        return {
            "adam": deepcopy(self._adam.state_dict()["state"]) if self.n_steps else {},
            "replay": self.replay.state_dict(),
            "learnt": self._learnt.tolist(),
            "n_observed": self._n_observed,
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to a snapshot from `state_dict`."""
        moments = deepcopy(state["adam"])
        if "steps" in moments:  # Version 1 has a list for each moment.
            rows = zip(moments["steps"], moments["first"], moments["second"], strict=True)
            names = "step", "exp_avg", "exp_avg_sq"
            moments = {index: dict(zip(names, row, strict=True)) for index, row in enumerate(rows)}
        self._load_moments(moments)
        self.replay.load_state_dict(state["replay"])
        self._learnt = np.array(state["learnt"])
        self._n_observed = state.get("n_observed", sum(state["learnt"]))
        self._rng.bit_generator.state = state["rng"]


class FullRetrainer(ContinualTrainer):
    """Starts afresh at each update and makes `5 n_steps` passes over the whole history.

    It takes the arguments of `ContinualTrainer`, and is the paper's ablation of it.

    Example:
        >>> from botorch_causal.models import DropoutNets
        >>> trainer = FullRetrainer(DropoutNets(2), n_steps=1)
        >>> trainer.update([[[0, 1], [0, 0]]], [[-3.0, -1.0]])
        >>> trainer.replay.counts
        array([1, 1])
    """

    def _train(self) -> Batch:
        self.surrogate.reset_parameters(self._rng)
        self._load_moments({})
        batches_a_pass = -(-self.replay.counts.max() // self.replay_size)
        return self._take_steps(5 * self.n_steps * batches_a_pass, self.replay.counts)
