"""A score as a BoTorch objective."""

from botorch.acquisition.objective import MCAcquisitionObjective
from torch import Tensor

from botorch_causal.scores import Score
from botorch_causal.spaces import Tau, to_adjacency


class ScoreObjective(MCAcquisitionObjective):
    """Combines a `d`-output model's samples into total scores, counting edges from `X`.

    A stock acquisition gives the same values with this and a surrogate as with a `ScoreModel`.

    Args:
        score: Says how local values combine.
        tau: The model's input transform, if it has one.

    Example:
        >>> import torch
        >>> from botorch_causal.scores import RemoteScore
        >>> objective = ScoreObjective(RemoteScore(2, edge_price=1.0))
        >>> objective(torch.tensor([[[3.0, 4.0]]]), X=torch.tensor([[0.0, 1.0, 0.0, 0.0]]))
        tensor([[6.]])
    """

    def __init__(self, score: Score, tau: Tau | None = None) -> None:
        super().__init__()
        self.score, self.tau = score, tau

    def forward(self, samples: Tensor, X: Tensor | None = None) -> Tensor:
        """`sample x batch x q` totals from `sample x batch x q x d` local values."""
        if X is None:
            raise ValueError("ScoreObjective needs X, to count the edges")
        adjacency = to_adjacency(X, self.score.n_nodes, self.tau)
        return self.score.combine(samples, adjacency.to(samples))
