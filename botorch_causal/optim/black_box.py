"""The ask/tell loop, set up for an objective that gives one number for a whole DAG."""

from typing import cast

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.acquisition.objective import ScalarizedPosteriorTransform
from torch import Tensor

from botorch_causal.data import Constraints
from botorch_causal.generation import Candidates, EdgeMoves
from botorch_causal.models import ContinualTrainer, GraphGP, ScoreModel
from botorch_causal.optim.loop import AskTellLoop
from botorch_causal.scores import RemoteScore
from botorch_causal.spaces import SearchSpace


class BlackBoxLoop(AskTellLoop):
    """`AskTellLoop` with a `GraphGP`, expected improvement and `EdgeMoves`.

    `tell` takes one value a DAG. DAGs that are still out count as if they had come back with
    their predicted values, so the DAGs of a batch test different things.

    Args:
        n_nodes: `d`.
        constraints: The legal DAGs; by default all.
        noise: Whether a DAG's value varies from one call to the next. If so, the best DAG is
            the one that the surrogate rates highest, not the one that was luckiest. This also
            turns true when a DAG is told with two values.
        seed: The source of all randomness.

    Example:
        >>> loop = BlackBoxLoop(3)
        >>> for _ in range(4):
        ...     batch = loop.ask(2)
        ...     loop.tell(batch, batch.adjacency.sum((1, 2)))  # Each edge is worth 1.
        >>> loop.ledger.best_score
        3.0
    """

    def __init__(
        self,
        n_nodes: int,
        constraints: Constraints | None = None,
        *,
        noise: bool = False,
        seed: int = 0,
    ) -> None:
        seeds = np.random.default_rng(seed).integers(1 << 62, size=3).tolist()
        super().__init__(
            RemoteScore(n_nodes),
            ContinualTrainer(GraphGP(n_nodes), seed=seeds[0]),
            EdgeMoves(SearchSpace(n_nodes, None, constraints), seed=seeds[1]),
            self._expected_improvement,
            batch_size=1,
            seed=seeds[2],
        )
        self._noise = noise

    @property
    def noise(self) -> bool:
        """Whether values are known to be noisy."""
        replay = self.trainer.replay
        return self._noise or replay.n_observations > len(replay.store)

    def ask(self, n: int | None = None) -> Candidates:
        """Up to `n` DAGs never asked for or told. An empty batch means the space is used up."""
        if n is None or n <= 1:
            return super().ask(n)
        return Candidates(torch.cat([self.ask(1).adjacency for _ in range(n)]))

    def tell(self, dags: Candidates | Tensor | np.ndarray, values: Tensor | np.ndarray) -> None:
        """Hand back `b x d x d` DAGs, or one, with their `b` values."""
        super().tell(dags, values)
        if self.noise and self.ledger.best is not None:
            self.trainer.update()
            d, (inputs, _) = self.score.n_nodes, self.trainer.replay.results(0)
            told = inputs.reshape(-1, d, d).swapaxes(1, 2)
            legal = torch.from_numpy(told[self.generator.space.constraints.admits(told)])
            value, index = self._predicted(legal).max(0)
            self.ledger.best, self.ledger.best_score = legal[index].clone(), float(value)

    @torch.no_grad()
    def _predicted(self, dags: Tensor) -> Tensor:
        gp = cast(GraphGP, self.trainer.surrogate)
        return gp.posterior_at(dags[:, None].to(gp.like)).mean.flatten()

    def _expected_improvement(
        self, model: ScoreModel, best_score: float, seed: int
    ) -> LogExpectedImprovement:
        gp = cast(GraphGP, model.surrogate)
        if len(out := self.pending.adjacency):
            believed = self._predicted(out)
            gp = gp.condition_on_observations(out.flatten(-2), believed[:, None])
            best_score = max(best_score, float(believed.max()))
        # In the GP's own units, since BoTorch rounds small variances up.
        in_units = ScalarizedPosteriorTransform(1 / gp.scale[None])
        return LogExpectedImprovement(gp, best_score / gp.scale, in_units)
