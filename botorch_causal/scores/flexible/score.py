"""The default score."""

from collections.abc import Sequence

import numpy as np

from botorch_causal.blas import one_blas_thread
from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.families import Family
from botorch_causal.scores.flexible.column import Column
from botorch_causal.scores.flexible.data import Columns
from botorch_causal.scores.flexible.levels import LevelTarget
from botorch_causal.scores.flexible.numbers import NumberTarget
from botorch_causal.scores.flexible.proxy import ProxyBIC
from botorch_causal.scores.penalty import Penalty


class FlexibleBIC(Score):
    """For any mix of columns: each family gets the model that its own data supports.

    A local value is twice the log-likelihood that the parents add to the node's own distribution,
    less the price of the model's parts: curves, interactions, a warp of the scale, a changing
    spread, and noise of free shape. Discrete nodes get logit models or a probability table. An
    edge costs `discount (ln n + 2 ln d)`.

    Each fit also gives the values of three narrower classes of model, which `settles` consults.

    Args:
        discount: Multiplies the price of an edge.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> score = FlexibleBIC().fit({"x": x, "y": x**2 + noise})
        >>> forward, backward = score([[[0, 1], [0, 0]], [[0, 0], [1, 0]]])
        >>> bool(forward > backward > 0)
        True
    """

    costly = order_free = models_groups = True
    n_opinions, patience = 3, 5

    def __init__(self, discount: float = 1.0) -> None:
        self.discount = discount

    def _prepare(self, table: Table) -> Penalty:
        self._limit_parents_by_rows()
        self.columns = Columns(table)
        self.within_groups: list[Score] = []
        if self.columns.groups_are_small:
            # Only a regression's mean can be freed of that many offsets, so the rest is given up.
            curved = ProxyBIC().fit(table)
            self.within_groups = [curved, *3 * [curved.straight()]]
        return Penalty.per_edge(np.full(table.n_columns, self.discount * self.columns.edge_price))

    @one_blas_thread()
    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        if self.within_groups:
            return np.column_stack([score.compute(families) for score in self.within_groups])
        return np.array([self._gains(*family) for family in families]).reshape(-1, 4)

    def _gains(self, node: int, members: tuple[int, ...]) -> tuple[float, ...]:
        columns, rows = self.columns, self.columns.row_set_of[node]
        parents = [*columns.adjusted_for(rows), *(columns.column(rows, j) for j in members)]
        parents = [parent for parent in parents if parent.n_levels > 1]
        column = self._column(node)
        if not parents or column.n_levels == 1:
            return 0.0, 0.0, 0.0, 0.0
        if column.target is None:
            column.target = (LevelTarget if column.discrete else NumberTarget)(column)
        return column.target.gains(parents)

    def _column(self, node: int) -> Column:
        return self.columns.column(self.columns.row_set_of[node], node)

    def settles(self, source: int, target: int, ground: str, margins: np.ndarray) -> bool:
        """Whether there is enough evidence for an arrow.

        A flexible model also gains from a direction in which it misfits less, so its margin needs
        support. For an arrow that the graph's structure gives, straight lines in normal scores
        must agree. For one that rests on a mechanism, the target must be continuous, and the
        models of its values and of its ranks must both agree, or neither disagree with a margin
        that is too wide for misfit to be its usual cause.
        """
        if self._column(source).wide:  # Few models can have it as their target, so it always wins.
            return False
        n, continuous = max(self.table.n_rows, 100), not self._column(target).discrete
        overall, straight, *scales = margins / np.log(n)
        # On real tables the structure's arrows into discrete columns are the most often wrong.
        least = 1 if continuous else {"collider": 2, "implied": np.inf}.get(ground, 1)
        if ground != "mechanism" and min(overall, straight) > least:
            return True
        wide_margin = margins[0] > 3 * np.sqrt(n) and min(scales) > -1
        supported = min(overall, *scales) > 3 or wide_margin
        return bool(supported and continuous and not self.within_groups)
