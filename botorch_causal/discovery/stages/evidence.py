"""Drawing an arrow only where the graph clearly beats the best one with that arrow reversed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.result import Edge, Result, Step, edges_of
from botorch_causal.discovery.stages.base import Stage
from botorch_causal.discovery.stages.guided import Guide
from botorch_causal.discovery.stages.orientation import given_directions, marked
from botorch_causal.evaluation import Evaluator
from botorch_causal.graphs import colliders, cpdag, topological_order
from botorch_causal.optim.pool import thorough
from botorch_causal.search.listed import ListedSearch


@dataclass
class Evidence(Stage):
    """Sets `result.oriented_by` under a score with opinions, from what `Rivals` fitted.

    The score's `settles` judges each edge that the constraints leave free, colliders included.
    If the run was cut short before the rivals were fitted, all of those stay open. The reasons
    are named as in `Orientation`.

    Example:
        >>> from botorch_causal.discovery import run_stages
        >>> from botorch_causal.discovery.stages import Rivals
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> problem = Problem.of({"x": x, "y": x**2 + noise}, "auto", start=[("x", "y")])
        >>> guide = Guide()
        >>> list(run_stages(problem, [Rivals(guide), Evidence(guide)]).oriented_by.values())
        ['mechanism']
    """

    guide: Guide
    name, always = "orient", True

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        dag, d = result.dag, len(result.dag)
        given, allowed = given_directions(problem, dag), problem.constraints.allowed
        compelled = dag & ~cpdag(dag, marked(given, d)).T
        reasons = dict.fromkeys(edges_of(dag), "mechanism")
        reasons |= dict.fromkeys(edges_of(compelled), "implied")
        reasons |= dict.fromkeys(edges_of(colliders(dag)), "collider") | given
        settled = {edge for edge in given if given[edge] == "knowledge" or not allowed[edge[::-1]]}
        if self.guide.challenged:
            margins, settles = self._margins(problem, evaluator, dag), problem.score.settles
            grounds = reasons | dict.fromkeys(edges_of(compelled & cpdag(dag).T), "knowledge")
            # Only an edge that the required ones force has no rival.
            settled |= {
                edge
                for edge, ground in grounds.items()
                if edge not in margins or settles(*edge, ground, margins[edge])
            }
        result.oriented_by = {edge: reasons[edge] for edge in sorted(settled)}
        yield Step(dag, result.score)

    def _margins(
        self, problem: Problem, evaluator: Evaluator, dag: np.ndarray
    ) -> dict[Edge, np.ndarray]:
        """What each edge's best rival loses under the score, and under each of its opinions."""
        assert self.guide.loop is not None
        families, values = self.guide.loop.fitted()
        opinions = evaluator.store.opinions[evaluator.store.find(families)]
        prices, losses = problem.score.penalty.of(families), dict[Edge, list[float]]()
        for view in (values, *opinions.T):
            search = ListedSearch(families, view - prices, problem.constraints.required)
            best = search.improve(topological_order(dag), thorough(len(dag)), problem.seed)
            for edge, rival in search.rivals(best.order, dag):
                losses.setdefault(edge, []).append(best.total - rival.total)
        return {edge: np.array(loss) for edge, loss in losses.items()}
