"""From an estimator's settings and a user's table to what a search needs."""

from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from botorch_causal.data import Constraints, Knowledge, Table, as_adjacency, check_table
from botorch_causal.scores import Score, resolve


@dataclass(frozen=True)
class Problem:
    """All that a stage needs to know. Nodes are positions in `table`.

    Attributes:
        score: The fitted score.
        constraints: The legal DAGs.
        starts: The user's DAG to start from, if there is one.
        seed: The source of all randomness.
        scoring_reason: What `"auto"` chose and why; else an empty string.

    Example:
        >>> from botorch_causal.datasets import simulate_linear
        >>> data = simulate_linear([[0, 1], [0, 0]], random_state=0).data
        >>> problem = Problem.of(data, "linear", knowledge=Knowledge([("X0", "X1")]))
        >>> sorted(problem.table.names), int(problem.constraints.required.sum())
        (['X0', 'X1'], 1)
    """

    score: Score
    constraints: Constraints
    starts: list[np.ndarray]
    seed: int
    scoring_reason: str = ""

    @classmethod
    def of(
        cls,
        X: Any,
        scoring: Any,
        *,
        knowledge: Knowledge | None = None,
        max_parents: int | None = None,
        start: Any = None,
        random_state: Any = 0,
        device: Any = "cpu",
        keep_order: bool = False,
    ) -> "Problem":
        """Pose a problem from a table, checked or not, and an estimator's settings.

        The columns are sorted so that the search never sees the order they came in, unless
        `keep_order` is set or the score is not `order_free`.
        """
        seed, table = seed_from(random_state), check_table(X)
        if not keep_order and (not isinstance(scoring, Score) or scoring.order_free):
            table = _hide_column_order(table)
        if not isinstance(knowledge, Knowledge | None):
            raise ValueError(f"knowledge must be a Knowledge object or None, not {knowledge!r}")
        constraints = (knowledge or Knowledge()).constraints(table.names, max_parents)
        score, reason = resolve(scoring, table)
        if str(device) != "cpu":
            score.move_to(_available(device))
        constraints = _within_reach(constraints, score)
        starts = [] if start is None else [_legal_start(start, table, constraints)]
        return cls(score, constraints, starts, seed, reason)

    @property
    def table(self) -> Table:
        """The data, as the score reads it."""
        return self.score.table

    def on_rows(self, rows: np.ndarray, seed: int) -> "Problem":
        """The same problem on some of the rows, with another seed and no start."""
        score, _ = resolve(self.score.unfitted(), self.table.subset(rows))
        return Problem(score, _within_reach(self.constraints, score), [], seed)


def _hide_column_order(table: Table) -> Table:
    """Sort the columns by a statistic that is free of units and unrelated to the graph."""
    noise = np.random.default_rng(0).standard_normal(table.n_rows)
    centred = table.values - table.values.mean(axis=0)
    correlation = np.abs(noise @ centred) / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return table.reordered(np.argsort(correlation, kind="stable"))


def _within_reach(constraints: Constraints, score: Score) -> Constraints:
    """Allow only the parents that the rows can support, but always the required ones."""
    supported = max(score.max_parents, int(constraints.required.sum(axis=0).max()))
    bounded = replace(constraints, max_parents=min(constraints.max_parents, supported))
    return bounded.rooted(score.table.parentless)


def _available(device: Any) -> str:
    import torch

    try:
        torch.empty(0, device=device)
    except (AssertionError, RuntimeError, TypeError) as error:
        raise ValueError(f"device {device!r} is not available: {error}") from error
    return str(device)


def user_adjacency(graph: Any, table: Table) -> np.ndarray:
    """A user's graph, by name or in the user's column order, in the table's order."""
    names = [table.names[column] for column in np.argsort(table.positions)]
    return as_adjacency(graph, names)[np.ix_(table.positions, table.positions)]


def _legal_start(graph: Any, table: Table, constraints: Constraints) -> np.ndarray:
    """The user's start as an adjacency matrix, or an error that names its fault."""
    adjacency, names = user_adjacency(graph, table), table.names
    for wrong, fault in (
        (adjacency & ~constraints.allowed, "has edges that are ruled out"),
        (constraints.required & ~adjacency, "lacks required edges"),
    ):
        if wrong.any():
            edges = [(names[source], names[target]) for source, target in np.argwhere(wrong)]
            raise ValueError(f"start {fault}: {edges}")
    if crowded := [names[i] for i in np.flatnonzero(adjacency.sum(0) > constraints.max_parents)]:
        raise ValueError(f"start gives more than {constraints.max_parents} parents to {crowded}")
    return adjacency


def seed_from(random_state: Any) -> int:
    """A seed that leaves global random state, and the caller's generator, as they were."""
    if isinstance(random_state, np.random.RandomState):
        return int(deepcopy(random_state).randint(1 << 31))
    if not isinstance(random_state, np.random.Generator):
        check_number("random_state", random_state, least=0)
    return int(np.random.default_rng(deepcopy(random_state)).integers(1 << 62))


def check_number(name: str, value: Any, least: float, whole: bool = True) -> None:
    """Refuse a setting that is neither None nor a number of at least `least`."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if value is not None and not (is_number and value >= least):
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{name} must be None or {kind} of at least {least}, not {value!r}")


def check_n_jobs(n_jobs: Any) -> None:
    """Refuse what joblib would not take for a number of workers."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None, a number of workers or -1 for all, not {n_jobs!r}")
