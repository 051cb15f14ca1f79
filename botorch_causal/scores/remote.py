"""A stand-in for a score that is computed somewhere else."""

from collections.abc import Sequence

import numpy as np

from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.families import Family
from botorch_causal.scores.penalty import Penalty


class RemoteScore(Score):
    """Tells an ask/tell loop how to add up local values, without any data.

    Args:
        d: The number of nodes.
        edge_price: What each edge costs, if the values told do not already include it.

    Example:
        >>> score = RemoteScore(2, edge_price=0.5)
        >>> float(score.combine(np.array([1.0, 2.0]), np.eye(2, k=1)))
        2.5
    """

    costly = True

    def __init__(self, d: int, edge_price: float = 0.0) -> None:
        self.d, self.edge_price = d, edge_price
        self.penalty = Penalty.per_edge(np.full(d, edge_price))

    @property
    def n_nodes(self) -> int:
        return self.d

    def _prepare(self, table: Table) -> Penalty:
        raise TypeError("a RemoteScore takes no data: use it with AskTellLoop.ask and tell")

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        raise TypeError("a RemoteScore computes nothing: use AskTellLoop.ask and tell")

    lookup = _compute
