"""The model of a DAG's total score."""

import torch
from botorch.posteriors import Posterior, TransformedPosterior
from torch import Tensor

from botorch_causal.models.surrogate import Draw, GraphModel, Surrogate
from botorch_causal.scores import Score


class ScoreModel(GraphModel):
    """A one-output model: sampled local values go through the score's own formula.

    The penalty is exact. It takes the same inputs as its surrogate.

    Args:
        surrogate: Models the local values. A direct surrogate is passed through as it is.
        score: Says how they combine.
    """

    def __init__(self, surrogate: Surrogate, score: Score) -> None:
        super().__init__()
        if surrogate.n_nodes != score.n_nodes:
            raise ValueError(
                f"the surrogate has {surrogate.n_nodes} nodes and the score {score.n_nodes}"
            )
        self.surrogate, self.score = surrogate, score
        self.n_nodes, self.tau = surrogate.n_nodes, surrogate.tau

    @property
    def num_outputs(self) -> int:
        return 1

    def posterior_at(self, adjacency: Tensor) -> Posterior:
        local = self.surrogate.posterior_at(adjacency)
        return local if self.surrogate.direct else _TotalPosterior(local, self.score, adjacency)

    def totals(self, draw: Draw, adjacency: Tensor) -> Tensor:
        """The scores of `... x d x d` DAGs under one of the surrogate's draws."""
        values = draw(self.surrogate.features(adjacency)).T.contiguous()
        values = values.view(*adjacency.shape[:-2], -1)
        return values[..., 0] if self.surrogate.direct else self.score.combine(values, adjacency)


class _TotalPosterior(TransformedPosterior):
    def __init__(self, local: Posterior, score: Score, adjacency: Tensor) -> None:
        def total(values: Tensor) -> Tensor:
            return score.combine(values, adjacency).unsqueeze(-1)

        # The nodes are independent, so the moments of a sum are sums. Other totals have none.
        moments = (
            (lambda mean, _: total(mean), lambda _, variance: variance.sum(-1, keepdim=True))
            if score.additive
            else (None, None)
        )
        super().__init__(local, total, *moments)

    @property
    def batch_shape(self) -> torch.Size:
        return self._extended_shape()[:-2]

    def _extended_shape(self, sample_shape: torch.Size = torch.Size()) -> torch.Size:  # noqa: B008
        return torch.Size([*self._posterior._extended_shape(sample_shape)[:-1], 1])
