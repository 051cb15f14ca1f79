"""The contract that every score keeps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from botorch_causal.data import Table, check_table
from botorch_causal.data.names import listing
from botorch_causal.scores.families import Families, Family, of_graphs
from botorch_causal.scores.ordinal import refuse_columns, refuse_unordered
from botorch_causal.scores.penalty import Array, Penalty, on_host
from botorch_causal.scores.store import FamilyStore

# Claims about how values are computed, and the methods whose replacement voids each.
_FORMULA = ("_compute", "compute", "outcomes", "lookup", "pool", "combine")
_CLAIMS = {"linear": _FORMULA, "order_free": (*_FORMULA, "_prepare", "fit", "_value")}


class ScoreError(RuntimeError):
    """A local fit failed. The message names the node and its parents."""


class Score(BaseEstimator, ABC):
    """A score over DAGs, built from one local value a node. Higher is better.

    The constructor only stores settings and `fit` binds the data, so one object can be used on
    many tables. A subclass writes `_prepare` and `_compute`. Built-in scores are on the scale of
    twice a log-likelihood.

    A score declares what it can do in the class attributes below, and subclasses inherit them.
    `linear` and `order_free` lapse in a subclass that changes how values are computed, unless it
    declares them again.

    Attributes:
        additive: Whether the total is the sum of the local values, less the penalty.
        equivalent: Whether Markov-equivalent DAGs tie.
        costly: Whether a local fit takes a millisecond or more. Costly fits are handed out one
            at a time, and `DrBO` spends more effort on choosing them.
        linear: Whether the values are those of `LinearBIC`, which the order search can compute
            itself, many at a time.
        order_free: Whether the score treats every column position alike, so that estimators may
            sort the columns and so make the search independent of their order.
        models_groups: Whether the score accounts for `table.groups` itself. Other scores are
            given a table that is centred within groups.
        n_opinions: How many further numbers one fit gives, such as the family's value under
            simpler models. They are kept in `store.opinions`.
        patience: About how many fits a node may gain nothing before a guided search gives up.
        table: The data, after `fit`.
        penalty: The exact cost of parent sets, after `fit`.
        max_parents: The most parents that the rows can support, after `fit`.
        store: Every local value computed since `fit`.

    Example:
        >>> class FewestEdges(Score):
        ...     def _prepare(self, table):
        ...         return Penalty.per_edge(np.ones(table.n_columns))
        ...     def _compute(self, families):
        ...         return np.zeros(len(families))
        >>> score = FewestEdges().fit(np.random.default_rng(0).normal(size=(20, 3)))
        >>> float(score(np.eye(3, k=1))), score.n_fits
        (-2.0, 3)
    """

    additive: bool = True
    equivalent: bool = False
    costly: bool = False
    linear: bool = False
    order_free: bool = False
    models_groups: bool = False
    n_opinions: int = 0
    patience: float = math.inf

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for claim, methods in _CLAIMS.items():
            claimant = next(parent for parent in cls.__mro__ if claim in vars(parent))
            if any(getattr(cls, name, 0) is not getattr(claimant, name, 0) for name in methods):
                setattr(cls, claim, False)

    def fit(self, X: Any) -> Self:
        """Bind a DataFrame, an array or a checked `Table`, and forget any earlier one.

        Args:
            X: `n x d`. Its columns' positions are the nodes.

        Returns:
            The score itself.
        """
        self.__dict__.setdefault("_names_before_fit", tuple(vars(self)))
        self.table = check_table(X)
        if self.table.groups is not None and not self.models_groups:
            finding = (
                f"{type(self).__name__} adjusts for groups by centring numbers within them, but "
                "these columns hold text or categories"
            )
            refuse_columns(self.table, self.table.labelled, finding)
            self.table = self.table.centred_within_groups()
        self.store = FamilyStore(self.table.n_columns, n_opinions=self.n_opinions)
        self.max_parents = self.table.n_columns - 1
        self.penalty = self._prepare(self.table)
        return self

    def unfitted(self) -> Self:
        """A copy with the same settings and no data."""
        blank, settings = copy(self), vars(self).get("_names_before_fit", vars(self))
        for name in set(vars(self)) - set(settings):
            delattr(blank, name)
        return blank

    def move_to(self, device: str) -> None:
        """Compute on this torch device from now on. Most scores have no use for one."""

    @abstractmethod
    def _prepare(self, table: Table) -> Penalty:
        """Refuse unsuitable columns, precompute what fits share, and return the penalty."""

    @abstractmethod
    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        """The local values of `families`, each from `table.rows(node)`, without the penalty.

        A family that cannot be fitted, such as a singular one, still gets a finite value, so
        that it never ends a run. With opinions, the shape is `m x (1 + n_opinions)`, values first.
        """

    def tasks(self, families: Families) -> list[Sequence[Family]]:
        """Split `families` into the groups that are computed together."""
        return [[family] for family in families] if self.costly else [families]

    @property
    def n_nodes(self) -> int:
        """The number of columns."""
        return self.table.n_columns

    @property
    def n_fits(self) -> int:
        """How many local values have been computed."""
        return len(self.store)

    @property
    def log_size(self) -> float:
        """The `ln n` in an edge's price, raised where there are under five rows a column.

        Among the many pairs of a wide table, chance alone would pay the textbook price.
        """
        n, d = self.table.values.shape
        return math.log(n) + 2 * math.log(d) * max(0.0, 1 - n / (5 * d))

    @property
    def orientation_margin(self) -> float:
        """What reversing an edge must lose for it to count as oriented, unless DAGs tie."""
        return 3 * float(np.log(self.table.n_rows))

    def settles(self, source: int, target: int, ground: str, margins: np.ndarray) -> bool:
        """For a score with opinions: whether there is enough evidence for an arrow.

        Args:
            source, target: The arrow's ends.
            ground: What it would rest on: "collider", "intervention", "knowledge" if it follows
                from what the user gave, "implied" if from colliders, or else "mechanism".
            margins: What the best graph with the arrow reversed loses under the score itself,
                and under each of its opinions.
        """
        return bool((margins > self.orientation_margin).all())

    def simpler(self) -> "Score | None":
        """For a proxy: a plainer form of it, whose best graph is a second start for the search."""
        return None

    def joint_parents(self, node: int) -> list[tuple[int, int]]:
        """Pairs of parents that may matter only together, which a guided search tries at once."""
        return []

    def describe(self, family: Family) -> str:
        """The family in the user's column names, for messages."""
        node, parents = family
        return f"node {self.table.names[node]!r} with parents [{self._list(parents)}]"

    def _list(self, columns: Iterable[int]) -> str:
        """The names of `columns`, in the order of the user's table."""
        ordered = sorted(columns, key=self.table.positions.__getitem__)
        return listing(repr(self.table.names[column]) for column in ordered)

    def compute(self, families: Sequence[Family]) -> np.ndarray:
        """The local values of `m` families, computed afresh in this process and not stored."""
        return self.outcomes(families)[:, 0]

    def outcomes(self, families: Sequence[Family]) -> np.ndarray:
        """`compute`, as `m x (1 + n_opinions)` with each fit's opinions after its value."""
        outcomes = np.asarray(self._compute(families), dtype=np.float64)
        outcomes = outcomes.reshape(len(families), 1 + self.n_opinions)
        if not (finite := np.isfinite(outcomes[:, 0])).all():
            first = int(np.argmin(finite))
            family = self.describe(families[first])
            raise ScoreError(f"the score is {outcomes[first, 0]} for {family}")
        return outcomes

    def local(self, families: Iterable[tuple[int, Iterable[int]]]) -> np.ndarray:
        """The local value of each `(node, parents)`, fitting those that are not yet known.

        Args:
            families: `m` pairs of column positions; the parents may come in any order.

        Returns:
            `m` values, without the penalty.
        """
        return self.lookup([(node, tuple(sorted(parents))) for node, parents in families])

    def lookup(self, families: Sequence[Family]) -> np.ndarray:
        """`local` for families whose parents are already sorted tuples."""
        return self.store.fill(
            families, lambda new: ((task, self.outcomes(task)) for task in self.tasks(new))
        )

    def local_values(self, adjacency: Array) -> np.ndarray:
        """The `... x d` local values of `... x d x d` DAGs."""
        graphs = on_host(adjacency)
        return self.lookup(of_graphs(graphs)).reshape(graphs.shape[:-1])

    def pool(self, values: Array) -> Array:
        """Reduce `... x d` local values to one number. Non-additive scores override this."""
        return values.sum(-1)

    def combine(self, values: Array, adjacency: Array) -> Array:
        """The total score, from true or sampled local values, in numpy or torch.

        Args:
            values: `... x d` local values.
            adjacency: `... x d x d` floats, 0 or 1, or numpy booleans, that broadcast with
                `values`.

        Returns:
            `...` totals, with the penalty taken off.
        """
        return self.pool(values) - self.penalty(adjacency).sum(-1)

    def __call__(self, adjacency: Array) -> np.ndarray:
        """The total score of each of `... x d x d` DAGs."""
        graphs = on_host(adjacency).astype(np.float64)
        return self.combine(self.local_values(graphs), graphs)

    def state_dict(self) -> dict[str, np.ndarray]:
        """The known local values, as flat arrays."""
        return self.store.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Replace the known local values by those that `state_dict` gave for the same data."""
        self.store.load_state_dict(state)

    def _require_numbers(self) -> None:
        refuse_unordered(self.table, "This score")

    def _limit_parents_by_rows(self) -> None:
        """Keep regressions clear of a perfect fit where rows are few."""
        rows = int(self.table.row_counts().min())
        self.max_parents = min(self.max_parents, max(1, rows // 4))
