"""Which directions the data, the score and the knowledge settle, and why."""

from collections.abc import Iterator

import numpy as np

from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.result import Edge, Result, Step, edges_of
from botorch_causal.discovery.stages.base import Stage
from botorch_causal.evaluation import Evaluator
from botorch_causal.graphs import colliders, cpdag, equivalent_with_reversed, separated_by


class Orientation(Stage):
    """Sets `result.oriented_by` from the DAG's equivalence class and the score's margin.

    An edge gets the first reason that applies:

    - "knowledge": it is required, or its reverse is ruled out;
    - "intervention": some rows set one of its ends and not the other;
    - "collider": its target has another parent that is not joined to its source;
    - "mechanism": those leave it open, but equivalent DAGs do not tie, and one that reverses it
      loses the score's `orientation_margin`;
    - "implied": reversing it would make a cycle or a new collider.

    Example:
        >>> from botorch_causal.datasets import simulate_linear
        >>> from botorch_causal.discovery import run_stages
        >>> data, truth = simulate_linear(
        ...     [[0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]], random_state=0
        ... )
        >>> result = run_stages(Problem.of(data, "linear", start=truth), [Orientation()])
        >>> sorted(result.oriented_by.values())
        ['collider', 'collider', 'implied']
    """

    name, always = "orient", True

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        dag, score = result.dag, problem.score
        given = given_directions(problem, dag)
        reasons = dict.fromkeys(edges_of(colliders(dag)), "collider") | given
        fixed = marked(given, len(dag))
        pattern = cpdag(dag, fixed)
        if not score.equivalent and np.isfinite(score.orientation_margin):
            to_beat = evaluator.total(dag) - score.orientation_margin
            for edge in edges_of(dag & pattern.T):
                if evaluator.total(equivalent_with_reversed(dag, *edge, fixed)) <= to_beat:
                    reasons[edge] = "mechanism"
            pattern = cpdag(dag, marked(reasons, len(dag)))
        result.oriented_by = dict.fromkeys(edges_of(dag & ~pattern.T), "implied") | reasons
        yield Step(dag, result.score)


def given_directions(problem: Problem, dag: np.ndarray) -> dict[Edge, str]:
    """The edges of a `d x d` DAG that "knowledge" or an "intervention" orients."""
    table, constraints = problem.table, problem.constraints
    revealed = None if table.intervened is None else separated_by(table.intervened)
    reasons = {}
    for source, target in edges_of(dag):
        # A randomised column may have no parents, but that is not the user's knowledge.
        randomised = source in table.parentless
        ruled_out = not (constraints.allowed[target, source] or randomised)
        if constraints.required[source, target] or ruled_out:
            reasons[source, target] = "knowledge"
        elif randomised or (revealed is not None and revealed[source, target]):
            reasons[source, target] = "intervention"
    return reasons


def marked(edges: dict[Edge, str], n_nodes: int) -> np.ndarray:
    """The edges as `d x d` booleans."""
    marks = np.zeros((n_nodes, n_nodes), dtype=bool)
    for edge in edges:
        marks[edge] = True
    return marks
