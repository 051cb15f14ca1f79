"""The ask/tell loop."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction
from torch import Tensor

from botorch_causal.acquisition import ThompsonSampling
from botorch_causal.generation import CandidateGenerator, Candidates, Ledger
from botorch_causal.generation.ledger import digests
from botorch_causal.graphs import is_acyclic
from botorch_causal.hardware import seeded
from botorch_causal.models import ContinualTrainer, Replay, ScoreModel
from botorch_causal.scores import Score

MakeAcquisition = Callable[[ScoreModel, float, int], AcquisitionFunction]
"""Builds one step's acquisition function from the model, the best score so far and a seed."""


def thompson(model: ScoreModel, best_score: float, seed: int) -> ThompsonSampling:
    """The default `MakeAcquisition`."""
    return ThompsonSampling(model, seed=seed)


class AskTellLoop:
    """Bayesian optimisation over DAGs, with the scoring left to the caller.

    Results may come back in any order, whole or a family at a time, asked for or not. The
    surrogate learns from them at the next `ask`.

    Args:
        score: Says how local values combine. Only `step` has it compute any.
        trainer: Holds the surrogate.
        generator: Proposes candidates.
        acquisition: Builds each step's acquisition function.
        batch_size: DAGs an `ask`.
        seed: For the acquisition functions. The other parts have their own.

    Attributes:
        model: The `ScoreModel` over the trainer's surrogate.
        ledger: The DAGs seen, the best one and its score.
        n_evals: DAGs whose results have come back.
        n_evals_at_best: `n_evals` when the best score last rose.

    Example:
        >>> from botorch_causal.generation import DrawSearch
        >>> from botorch_causal.models import NodeGPs
        >>> from botorch_causal.scores import RemoteScore
        >>> from botorch_causal.spaces import SearchSpace
        >>> trainer, generator = ContinualTrainer(NodeGPs(3)), DrawSearch(SearchSpace(3))
        >>> loop = AskTellLoop(RemoteScore(3), trainer, generator)
        >>> batch = loop.ask(2)
        >>> loop.tell(batch, batch.adjacency.sum(-2))  # Each parent is worth 1.
        >>> loop.ledger.best_score
        3.0
    """

    def __init__(
        self,
        score: Score,
        trainer: ContinualTrainer,
        generator: CandidateGenerator,
        acquisition: MakeAcquisition = thompson,
        *,
        batch_size: int = 64,
        seed: int = 0,
    ) -> None:
        self.score, self.trainer, self.generator = score, trainer, generator
        self.acquisition, self.batch_size = acquisition, batch_size
        self.model = ScoreModel(trainer.surrogate, score)
        d = score.n_nodes
        self._families = Replay(d, d) if trainer.surrogate.direct else trainer.replay
        self.ledger = Ledger(self._families)
        self.n_evals = self.n_evals_at_best = self._n_evals_at_ask = 0
        self._pending: dict[bytes, tuple[Tensor, Tensor | None]] = {}
        self._rng = np.random.default_rng(seed)

    @property
    def pending(self) -> Candidates:
        """The DAGs that were asked for and not yet told, as for an acquisition's `X_pending`."""
        d, pairs = self.score.n_nodes, self._pending.values()
        if not pairs:
            return Candidates(torch.zeros(0, d, d, dtype=torch.bool))
        points = [z for _, z in pairs if z is not None]
        z = torch.stack(points) if len(points) == len(pairs) else None
        return Candidates(torch.stack([dag for dag, _ in pairs]), z)

    def ask(self, n: int | None = None) -> Candidates:
        """Up to `n` DAGs never asked for or told. An empty batch means the space is used up."""
        if (size := self.batch_size if n is None else n) < 1:
            raise ValueError(f"a batch must have at least 1 DAG, not {size}")
        if self.n_evals > self._n_evals_at_ask > 0:
            self.generator.update(improved=self.n_evals_at_best > self._n_evals_at_ask)
        self._n_evals_at_ask = self.n_evals
        seed = int(self._rng.integers(1 << 31))
        with seeded(seed, self.generator.space.device):
            self.trainer.update()
            best_score = 0.0 if self.ledger.best is None else self.ledger.best_score
            acquisition = self.acquisition(self.model, best_score, seed)
            batch = self.generator.generate(acquisition, size, self.ledger)
        for index, key in enumerate(digests(batch.adjacency)):
            self._pending[key] = batch.adjacency[index], None if batch.z is None else batch.z[index]
        return batch

    def tell(self, dags: Candidates | Tensor | np.ndarray, values: Tensor | np.ndarray) -> None:
        """Hand back results. A call that is refused changes nothing.

        Args:
            dags: `b x d x d` DAGs, or one.
            values: Their `b x d` local values. A direct surrogate also takes `b` totals, which
                are used as they are, with no penalty.
        """
        given = dags if isinstance(dags, Candidates) else Candidates(torch.as_tensor(dags))
        d, direct, shape = self.score.n_nodes, self.trainer.surrogate.direct, given.adjacency.shape
        values = values.detach().cpu() if isinstance(values, Tensor) else values
        told = torch.as_tensor(np.asarray(values, dtype=np.float64))
        whole = direct and told.numel() == shape[:-2].numel()
        if shape[-2:] != (d, d) or not (whole or told.shape == shape[:-1]):
            raise ValueError(
                f"expected b x {d} x {d} DAGs and b x {d} local values, not {tuple(shape)} and "
                f"{tuple(told.shape)}. One value a DAG needs a direct surrogate."
            )
        adjacency = given.adjacency.bool().cpu().reshape(-1, d, d)
        keys = digests(adjacency)
        for index, key in enumerate(keys):
            if key not in self._pending and not is_acyclic(adjacency[index].numpy()):
                raise ValueError(f"graph {index} has a cycle")
        if direct:
            self.trainer.add(
                adjacency,
                told if whole else self.score.combine(told.reshape(-1, d), adjacency.double()),
            )
        if not whole:
            self._families.add(*_families_of(adjacency), told.numpy().ravel())
        self._revise_best()
        totals = self._totals(adjacency)
        # An illegal DAG teaches the surrogate, but must not become the answer.
        legal = self.generator.space.constraints.admits(adjacency.numpy())
        before = self.ledger.best_score
        for index, key in enumerate(keys):
            _, z = self._pending.pop(key, (None, None if given.z is None else given.z[index]))
            if legal[index]:
                one = slice(index, index + 1)
                self.ledger.record(adjacency[one], totals[one], None if z is None else z[None])
        self.n_evals += len(keys)
        if self.ledger.best_score > before:
            self.n_evals_at_best = self.n_evals

    def tell_local(self, node: int, parents: Iterable[int], value: float) -> None:
        """Hand back one local value. A DAG that was asked for is told once all of its are in."""
        d, members = self.score.n_nodes, list(parents)
        if node in members or not all(index in range(d) for index in (node, *members)):
            raise ValueError(f"node {node} with parents {members} is not a family on {d} nodes")
        mask = np.isin(np.arange(d), members)
        self._families.add(np.array([node]), mask[None], np.array([value], dtype=np.float64))
        self._revise_best()
        for adjacency, _ in list(self._pending.values()):
            values = self._families.lookup(np.arange(d), adjacency.numpy().T)
            if not np.isnan(values).any():
                self.tell(adjacency, values)

    def _totals(self, adjacency: Tensor) -> Tensor:
        """The scores of `b x d x d` told DAGs, with repeated values averaged."""
        if self.trainer.surrogate.direct:
            inputs = self.trainer.surrogate.features(adjacency)[0].numpy()
            return torch.from_numpy(self.trainer.replay.lookup(np.zeros(len(inputs), int), inputs))
        local = torch.from_numpy(self._families.lookup(*_families_of(adjacency)))
        return self.score.combine(local.view(adjacency.shape[:-1]), adjacency.double())

    def _revise_best(self) -> None:
        known = self.trainer.replay
        if self.ledger.best is not None and known.n_observations > len(known.store):
            self.ledger.revise(float(self._totals(self.ledger.best[None])))

    def step(self, n: int | None = None) -> int:
        """Ask, score here, and tell. Returns how many DAGs were scored."""
        batch = self.ask(n)
        if len(batch):
            self.tell(batch, self.score.local_values(batch.adjacency))
        return len(batch)

    def _parts(self) -> dict[str, Any]:
        parts = {
            "surrogate": self.trainer.surrogate,
            "trainer": self.trainer,
            "generator": self.generator,
            "ledger": self.ledger,
        }
        return parts | ({"families": self._families} if self.trainer.surrogate.direct else {})

    def state_dict(self) -> dict[str, Any]:
        """A snapshot, in tensors and plain values, from which a run goes on identically."""
        state = {name: part.state_dict() for name, part in self._parts().items()}
        return state | {
            "surrogate": deepcopy(dict(state["surrogate"])),
            "counts": [self.n_evals, self.n_evals_at_best, self._n_evals_at_ask],
            "pending": list(self._pending.values()),
            "rng": self._rng.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go back to a snapshot from `state_dict`, in a loop that was built the same way."""
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.n_evals, self.n_evals_at_best, self._n_evals_at_ask = state["counts"]
        self._pending = {digests(dag[None])[0]: (dag, z) for dag, z in state["pending"]}
        self._rng.bit_generator.state = state["rng"]


def _families_of(adjacency: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The `b d` nodes and `b d x d` parent masks of `b x d x d` DAGs."""
    d = adjacency.shape[-1]
    return np.tile(np.arange(d), len(adjacency)), adjacency.mT.reshape(-1, d).numpy()
