"""From an estimator's settings and a user's table to what a search needs."""

from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from botorch_causal.data import Constraints, Knowledge, Table, as_adjacency
from botorch_causal.scores import Score


@dataclass(frozen=True)
class Problem:
    """A fitted score, the legal DAGs, the user's start (none or one) and the seed."""

    score: Score
    constraints: Constraints
    starts: list[np.ndarray]
    seed: int


def hide_column_order(table: Table, scoring: Any) -> Table:
    """Sort the columns by a statistic that is free of units and unrelated to the graph.

    The search then runs the same way however the user ordered them. A user's own `Score`
    subclass may rely on column positions, so it keeps them.
    """
    if isinstance(scoring, Score) and not scoring.order_free:
        return table
    noise = np.random.default_rng(0).standard_normal(table.n_rows)
    centred = table.values - table.values.mean(axis=0)
    correlation = np.abs(noise @ centred) / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return table.reordered(np.argsort(correlation, kind="stable"))


def user_constraints(table: Table, knowledge: Any, max_parents: int | None) -> Constraints:
    if knowledge is not None and not isinstance(knowledge, Knowledge):
        raise ValueError(f"knowledge must be a Knowledge object or None, not {knowledge!r}")
    return (knowledge or Knowledge()).constraints(table.names, max_parents).rooted(table.parentless)


def within_reach(constraints: Constraints, score: Score) -> Constraints:
    """Bound the parents by what the rows can support, but never below the required ones."""
    supported = max(score.max_parents, int(constraints.required.sum(axis=0).max()))
    return replace(constraints, max_parents=min(constraints.max_parents, supported))


def user_adjacency(graph: Any, table: Table) -> np.ndarray:
    """A user's graph, by name or in the user's column order, in the table's order."""
    names = [table.names[column] for column in np.argsort(table.positions)]
    return as_adjacency(graph, names)[np.ix_(table.positions, table.positions)]


def legal_start(graph: Any, table: Table, constraints: Constraints) -> np.ndarray:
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
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None, a number of workers or -1 for all, not {n_jobs!r}")
