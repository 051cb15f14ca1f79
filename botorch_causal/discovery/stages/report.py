"""What each edge is worth."""

from collections.abc import Iterator

from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.result import Result, Step, edges_of
from botorch_causal.discovery.stages.base import Stage
from botorch_causal.evaluation import Evaluator
from botorch_causal.optim.pruning import edge_gains


class Report(Stage):
    """Sets `result.gains`, what the score would lose without each edge. `fit` ends with it.

    Example:
        >>> from botorch_causal.datasets import simulate_linear
        >>> from botorch_causal.discovery import run_stages
        >>> data, truth = simulate_linear([[0, 1], [0, 0]], random_state=0)
        >>> result = run_stages(Problem.of(data, "linear", start=truth), [Report()])
        >>> [gain > 0 for gain in result.gains.values()]
        [True]
    """

    name, always = "report", True

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        gains = edge_gains(problem.score, result.dag, evaluator.lookup)
        result.gains = dict(zip(edges_of(result.dag), gains.tolist(), strict=True))
        yield Step(result.dag, evaluator.total(result.dag), overrules=True)
