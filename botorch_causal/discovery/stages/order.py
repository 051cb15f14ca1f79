"""Local search over causal orders, as stages."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from botorch_causal.deadline import check_deadline
from botorch_causal.discovery.problem import Problem, check_number
from botorch_causal.discovery.result import Result, Step
from botorch_causal.discovery.stages.base import Stage
from botorch_causal.evaluation import Evaluator
from botorch_causal.search import OrderOptimizer


@dataclass
class OrderStage(Stage):
    """Order search from its own starts and the user's, with a step for each gain.

    Args:
        n_starts: Orders to descend from; see `search.OrderOptimizer`.
        patience: Perturbations in a row that may fail before the search ends.
        name: What the history calls it.

    Example:
        >>> from botorch_causal.datasets import simulate_linear
        >>> from botorch_causal.discovery import run_stages
        >>> data = simulate_linear([[0, 1, 0], [0, 0, 1], [0, 0, 0]], random_state=0).data
        >>> int(run_stages(Problem.of(data, "linear"), [OrderStage()]).dag.sum())
        2
    """

    n_starts: int | None = None
    patience: int | None = None
    name: str = "order"

    def __post_init__(self) -> None:
        check_number("n_starts", self.n_starts, least=0)
        check_number("patience", self.patience, least=0)

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        search = OrderOptimizer(
            problem.score,
            problem.constraints,
            n_starts=self.n_starts,
            patience=self.patience,
            n_threads=evaluator.n_threads,
            seed=problem.seed,
            lookup=evaluator.lookup,
        )
        counted = 0
        for found in search.steps(problem.starts):
            evaluator.count_outside_fits(found.n_compiled_fits - counted)
            counted = found.n_compiled_fits
            if found.score > result.score:
                yield Step(found.adjacency, found.score)
            check_deadline()
        yield Step(result.dag, result.score)


class Refinement(Stage):
    """Order search from the best DAG so far.

    The denser that DAG is, the more local optima lie near it, and the more perturbations are tried.

    Example:
        >>> from botorch_causal.datasets import simulate_linear
        >>> from botorch_causal.discovery import run_stages
        >>> data = simulate_linear([[0, 1], [0, 0]], random_state=0).data
        >>> int(run_stages(Problem.of(data, "linear"), [Refinement()]).dag.sum())
        1
    """

    name = "refine"

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        patience = max(0, round(result.dag.sum() / len(result.dag)) - 1)
        from_best = replace(problem, starts=[result.dag])
        return OrderStage(n_starts=0, patience=patience).run(from_best, evaluator, result)
