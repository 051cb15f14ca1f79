"""The contract of a stage."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.result import Result, Step
from botorch_causal.evaluation import Evaluator


class Stage(ABC):
    """One part of an algorithm. It reads the result so far and yields its steps.

    Attributes:
        name: What `history_` and the progress line call it.
        always: Whether it runs even after a time limit or Ctrl-C. It then starts afresh with an
            evaluator that gives NaN for any costly value that is not known.
        max_evals: How many DAGs its steps will add up to, if that is known.

    Example:
        >>> import numpy as np
        >>> from botorch_causal.discovery import run_stages
        >>> class Chain(Stage):
        ...     name = "chain"
        ...     def run(self, problem, evaluator, result):
        ...         dag = np.eye(problem.score.n_nodes, k=1, dtype=bool)
        ...         yield Step(dag, evaluator.total(dag))
        >>> problem = Problem.of(np.random.default_rng(0).normal(size=(50, 3)), "linear")
        >>> int(run_stages(problem, [Chain()]).dag.sum())
        2
    """

    name: str
    always: bool = False
    max_evals: int | None = None

    @abstractmethod
    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        """Do the work, getting every local value from `evaluator`.

        Each `Step` is recorded in `result` before the stage goes on, so a run that is cut short
        keeps it. Findings other than a DAG are written to `result` directly.
        """
