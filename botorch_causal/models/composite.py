"""The model of a DAG's total score."""

from botorch.posteriors import Posterior
from botorch.utils.transforms import is_ensemble
from torch import Tensor

from botorch_causal.models.reduction import reduced
from botorch_causal.models.surrogate import Draw, GraphModel, Surrogate
from botorch_causal.scores import Score


class ScoreModel(GraphModel):
    """A one-output model of the total score: sampled local values go through the score's formula.

    The penalty is exact. The model takes the same inputs as its surrogate, and BoTorch's Monte
    Carlo acquisition functions take it as it is.

    Args:
        surrogate: Models the local values. A direct surrogate is passed through as it is.
        score: Says how they combine.

    Example:
        >>> import torch
        >>> from botorch_causal.models import DropoutNets
        >>> from botorch_causal.scores import RemoteScore
        >>> model = ScoreModel(DropoutNets(3), RemoteScore(3, edge_price=2.0))
        >>> model.posterior(torch.zeros(5, 1, 9)).mean.shape
        torch.Size([5, 1, 1])
    """

    def __init__(self, surrogate: Surrogate, score: Score) -> None:
        super().__init__()
        if surrogate.n_nodes != score.n_nodes:
            raise ValueError(
                f"the surrogate has {surrogate.n_nodes} nodes and the score {score.n_nodes}"
            )
        self.surrogate, self.score = surrogate, score
        self.n_nodes, self.tau = surrogate.n_nodes, surrogate.tau
        self._is_ensemble = is_ensemble(surrogate)

    @property
    def num_outputs(self) -> int:
        return 1

    def posterior_at(self, adjacency: Tensor) -> Posterior:
        """The posterior of the total score at `batch x q x d x d` DAGs."""
        return self._total(self.surrogate.posterior_at(adjacency), adjacency)

    def noisy_posterior_at(self, adjacency: Tensor) -> Posterior:
        """`posterior_at`, with the surrogate's observation noise."""
        return self._total(self.surrogate.noisy_posterior_at(adjacency), adjacency)

    def _total(self, local: Posterior, adjacency: Tensor) -> Posterior:
        if self.surrogate.direct:
            return local
        # The nodes are independent, so the variance of a sum is a sum. Other totals have none.
        slopes = adjacency.new_ones(self.n_nodes) if self.score.additive else None
        return reduced(local, self.score.combine, adjacency, slopes)

    def totals(self, draw: Draw, adjacency: Tensor) -> Tensor:
        """The `...` scores of `... x d x d` DAGs under one of the surrogate's draws."""
        values = draw(self.surrogate.features(adjacency)).T.contiguous()
        values = values.view(*adjacency.shape[:-2], -1)
        return values[..., 0] if self.surrogate.direct else self.score.combine(values, adjacency)
