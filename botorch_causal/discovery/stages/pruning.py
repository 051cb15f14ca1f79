"""Dropping edges, as a stage."""

from collections.abc import Iterator
from numbers import Real

from botorch_causal.data import Table
from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.result import Result, Step
from botorch_causal.discovery.stages.base import Stage
from botorch_causal.evaluation import Evaluator
from botorch_causal.optim import prune_by_kci, prune_by_score, prune_by_weight
from botorch_causal.scores.ordinal import refuse_unordered

_METHODS = ("score", "threshold", "kci")


class Pruning(Stage):
    """Drops edges of the best DAG, other than required ones, even if the score falls.

    Args:
        table: The data, so that columns that do not suit `method` are refused before any search.
        method: "score" drops edges that gain nothing, "threshold" those with a small linear
            weight, and "kci" those that pass an independence test.
        threshold: The least weight that stays, in the columns' own units.

    Example:
        >>> import numpy as np
        >>> from botorch_causal.discovery import run_stages
        >>> noise = np.random.default_rng(0).normal(size=(200, 3))
        >>> problem = Problem.of(noise, "linear", start=[(0, 1), (1, 2)])
        >>> int(run_stages(problem, [Pruning(problem.table)]).dag.sum())
        0
    """

    name = "prune"

    def __init__(self, table: Table, method: str = "score", threshold: float = 0.3) -> None:
        if method not in _METHODS:
            raise ValueError(f"prune must be one of {(*_METHODS, None)}, not {method!r}")
        if not (isinstance(threshold, Real) and threshold >= 0):
            raise ValueError(f"threshold must be a number of at least 0, not {threshold!r}")
        if method != "score":
            refuse_unordered(table, f"prune={method!r}", "Use prune='score'.")
        self.method: str = method
        self.threshold: float = threshold
        self.always = method == "threshold"  # It needs no costly fit.

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        required = problem.constraints.required
        if self.method == "score":
            dag = prune_by_score(problem.score, result.dag, required, evaluator.lookup)
        elif self.method == "threshold":
            dag = prune_by_weight(problem.score, result.dag, required, self.threshold)
        else:
            dag = prune_by_kci(problem.table, result.dag, required)
        yield Step(dag, evaluator.total(dag), overrules=True)
