"""A non-linear score: the marginal likelihood of a Gaussian process."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.families import Families, Family
from botorch_causal.scores.gram import factorise
from botorch_causal.scores.penalty import Penalty
from botorch_causal.scores.tails import tame_tails

# Rungs of (length scales, noise ratios). A target goes down a rung only while the signal
# variance that it fits is far below its own variance, the sign of too large a noise ratio.
_LADDER = (((1.0, 2.0), (1.0, 0.15)), ((2.0, 4.0), (0.02,)), ((2.0, 4.0), (0.003,)))
_LOW_SIGNAL_VARIANCE = 0.3
# In units of ln n. With the default discount, a linear edge costs what it does under LinearBIC.
_PRICE_OF_A_SLOPE = 1.5
# With few rows the marginal likelihood's own price of a parent no longer outweighs chance.
_SMALL_SAMPLE_PRICE = 200.0


class GPScore(Score):
    """Twice the log marginal likelihood of a GP regression, less a price for each edge.

    The price is `discount ln n + 200 / n`. Columns are standardised. A target with heavy
    tails (kurtosis over 8) is read as normal scores, unless the plain column is likelier; an
    input is if its kurtosis is over 20.

    The kernel is RBF, the signal variance is profiled out, and the length scale and noise ratio
    are the best of a small grid. Where a linear regression has the better evidence, that is the
    value: the kernel imitates a line at a cost that differs by direction.

    One factorisation serves every target node of a parent set. Past `exact_rows` rows the kernel
    is a Nystrom approximation, whose time is linear in the rows.

    Args:
        discount: See the price above.
        exact_rows: The most rows for which the exact kernel is used.
        rank: The rank of the approximation.
        device: Where torch computes.

    Attributes:
        n_factorisations: Kernel matrices factorised in this process since `fit`.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = GPScore().fit({"x": x, "y": x**2 + noise / 2})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(x_to_y.T))
        True
    """

    costly = order_free = True

    def __init__(
        self, discount: float = 0.5, exact_rows: int = 2000, rank: int = 384, device: str = "cpu"
    ) -> None:
        self.discount = discount
        self.exact_rows = exact_rows
        self.rank = rank
        self.device = device

    def move_to(self, device: str) -> None:
        self.device = device

    def _prepare(self, table: Table) -> Penalty:
        self._require_numbers()
        self._limit_parents_by_rows()
        groups, self._group = table.row_groups()
        self._columns = [tame_tails(table.values[rows]) for rows in groups]
        self._correlations = [
            each.targets.T @ each.targets / len(each.targets) for each in self._columns
        ]
        self._rungs: dict[tuple[int, tuple[int, ...], int], np.ndarray] = {}
        self.n_factorisations = 0
        price = self.discount * self.log_size + _SMALL_SAMPLE_PRICE / table.n_rows
        return Penalty.per_edge(np.full(table.n_columns, price))

    def tasks(self, families: Families) -> list[Sequence[Family]]:
        by_parents = defaultdict(list)
        for family in families:
            by_parents[family[1]].append(family)
        return list(by_parents.values())

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        return np.array([self._value(node, parents) for node, parents in families])

    def _value(self, node: int, parents: tuple[int, ...]) -> float:
        group = int(self._group[node])
        if not parents or not self._correlations[group][node, node]:
            return 0.0
        value = self._evidence(group, node, parents)
        if node not in self._columns[group].rivals:
            return value
        plain, handicap = self._columns[group].rivals[node]
        return max(value, self._evidence(group, plain, parents) - handicap)

    def _evidence(self, group: int, node: int, parents: tuple[int, ...]) -> float:
        best = -np.inf
        for rung in range(len(_LADDER)):
            if (group, parents, rung) not in self._rungs:
                self._rungs[group, parents, rung] = self._factorise(group, parents, rung)
            value, signal_variance = self._rungs[group, parents, rung][:, node]
            if value <= best:
                break
            best = value
            if signal_variance > _LOW_SIGNAL_VARIANCE:
                break
        return max(best, self._linear_evidence(group, node, parents))

    def _linear_evidence(self, group: int, node: int, parents: tuple[int, ...]) -> float:
        members, n = [*parents, node], len(self._columns[group].inputs)
        root = self._correlations[group][np.ix_(members, members)]
        factorise(root)
        return -2 * n * np.log(root[-1, -1]) - _PRICE_OF_A_SLOPE * len(parents) * np.log(n)

    def _factorise(self, group: int, parents: tuple[int, ...], rung: int) -> np.ndarray:
        """`2 x d`: every node's best value on this rung, and the signal variance behind it."""
        # Imported here so that the other scores load without torch.
        import torch

        from botorch_causal.hardware import keep_freed_memory, one_thread_each
        from botorch_causal.scores.gp_evidence import exact_terms, low_rank_terms

        keep_freed_memory()
        columns = self._columns[group]
        inputs, targets = (
            torch.from_numpy(part).to(self.device, torch.float32)
            for part in (columns.inputs[:, parents], columns.targets)
        )
        n = len(targets)
        lengths, ratios = _LADDER[rung]
        terms = exact_terms if n <= self.exact_rows else partial(low_rank_terms, rank=self.rank)
        with one_thread_each(self.device) as each:
            grid = torch.cat(list(each(partial(terms, inputs, targets, ratios=ratios), lengths)))
        self.n_factorisations += len(grid)
        squares, log_det = grid.cpu().numpy().swapaxes(0, 1)
        values = -n * np.log(np.maximum(squares / n, 1e-300)) - log_det
        best = values.argmax(0), np.arange(values.shape[1])
        return np.stack([values[best], squares[best] / n])
