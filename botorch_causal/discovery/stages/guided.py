"""The stages that search a costly score through a cheap proxy."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from botorch_causal.deadline import check_deadline
from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.result import Result, Step
from botorch_causal.discovery.stages.base import Stage
from botorch_causal.evaluation import Evaluator
from botorch_causal.graphs import topological_order
from botorch_causal.optim.guided import GuidedLoop
from botorch_causal.optim.pool import FamilyPool
from botorch_causal.scores import Family, ProxyBIC, resolve
from botorch_causal.scores.families import of_graphs
from botorch_causal.search import OrderOptimizer
from botorch_causal.search.starts import from_order

_MOST_CHALLENGES = 4


@dataclass
class Guide:
    """What the guided stages of one run share.

    Args:
        proxy: "auto" for `ProxyBIC`, or anything that `scoring` takes.
        repeatable: Whether the search must not depend on the workers or their timing.

    Attributes:
        loop: Made by the first stage that needs it.
        challenged: Whether each edge's rival has been fitted.

    Example:
        >>> from botorch_causal.discovery import run_stages
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> problem, guide = Problem.of({"x": x, "y": x**2 + noise}, "auto"), Guide()
        >>> int(run_stages(problem, [ProxySearch(guide), GuidedSearch(guide)]).dag.sum())
        1
    """

    proxy: Any = "auto"
    repeatable: bool = True
    loop: GuidedLoop | None = field(default=None, init=False)
    challenged: bool = field(default=False, init=False)

    def new_pool(self, problem: Problem) -> FamilyPool:
        """Fit the proxy to the problem's table."""
        is_default = self.proxy is None or (isinstance(self.proxy, str) and self.proxy == "auto")
        proxy, _ = resolve(ProxyBIC() if is_default else self.proxy, problem.table)
        return FamilyPool(proxy, problem.constraints)

    def loop_for(self, problem: Problem, result: Result) -> GuidedLoop:
        """The shared loop, or a new one that starts from the result so far."""
        if self.loop is None:
            self.loop = GuidedLoop(
                problem.score, self.new_pool(problem), [result.dag], problem.seed
            )
        return self.loop


@dataclass
class ProxySearch(Stage):
    """Maximises the proxy, with no fit of the real score.

    Example:
        >>> from botorch_causal.discovery import run_stages
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> problem = Problem.of({"x": x, "y": x**2 + noise}, "auto")
        >>> result = run_stages(problem, [ProxySearch(Guide())])
        >>> int(result.dag.sum()), result.n_fits
        (1, 0)
    """

    guide: Guide
    name = "proxy"

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        pool, rng = self.guide.new_pool(problem), np.random.default_rng(problem.seed)
        constraints, plainer = problem.constraints, pool.proxy.simpler()
        order = from_order(rng.permutation(problem.score.n_nodes), constraints).order
        starts = list(problem.starts)

        def follow(dags: Iterator[np.ndarray]) -> np.ndarray:
            for dag in dags:
                if not problem.starts:
                    result.dag = dag  # The answer if the run is cut short before any fit.
                check_deadline()
            starts.append(dag)
            pool.admit(of_graphs(dag))
            return topological_order(dag)

        if plainer and plainer.linear:
            search = OrderOptimizer(
                plainer, constraints, n_threads=evaluator.n_threads, seed=problem.seed
            )
            order = follow(found.adjacency for found in search.steps())
        elif plainer:
            order = follow(FamilyPool(plainer, constraints).explore(order, rng))
        follow(pool.explore(order, rng))
        self.guide.loop = GuidedLoop(problem.score, pool, starts, problem.seed)
        yield Step(result.dag, result.score)


@dataclass
class GuidedSearch(Stage):
    """Fits what the surrogate cannot rule out. It drives a `GuidedLoop`.

    Example:
        >>> from botorch_causal.discovery import run_stages
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> problem = Problem.of({"x": x, "y": x**2 + noise}, "auto")
        >>> result = run_stages(problem, [GuidedSearch(Guide())])
        >>> int(result.dag.sum()), result.n_fits
        (1, 4)
    """

    guide: Guide
    name = "bo"

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        loop = self.guide.loop_for(problem, result)
        drive = _in_rounds if self.guide.repeatable else _as_they_arrive
        for _ in drive(loop, evaluator):
            if loop.best is not None:
                yield Step(loop.best, loop.best_score, n_evals=1)


@dataclass
class Rivals(Stage):
    """Fits the best graphs with an edge reversed, which `Evidence` needs. One may be better.

    Example:
        >>> from botorch_causal.discovery import run_stages
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
        >>> problem = Problem.of({"x": x, "y": x**2 + noise}, "auto")
        >>> result = run_stages(problem, [Rivals(Guide())])
        >>> int(result.dag.sum())
        1
    """

    guide: Guide
    name = "rivals"

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        loop = self.guide.loop_for(problem, result)
        for number in count():
            # A new best graph has new edges, whose first rivals are always fitted.
            margin = 2 * problem.score.orientation_margin if number < _MOST_CHALLENGES else -np.inf
            if not (families := loop.ask_rivals(margin)):
                break
            if loop.best is not None:
                yield Step(loop.best, loop.best_score)
            loop.tell(families, evaluator.lookup(families))
        assert loop.best is not None
        self.guide.challenged = True
        yield Step(loop.best, loop.best_score)


def _in_rounds(loop: GuidedLoop, evaluator: Evaluator) -> Iterator[None]:
    """Tell each ask's results together and nothing else, so that timing decides nothing.

    Workers that would be idle fit what the loop is likely to ask for next.
    """
    store, started = evaluator.store, dict[Family, None]()
    while asked := loop.ask():
        yield
        evaluator.submit([family for family in asked if family not in started])
        started |= dict.fromkeys(asked)
        while (store.find(asked) < 0).any():
            if (idle := evaluator.n_workers - len(evaluator.pending)) > 0:
                guesses = loop.ahead(idle, list(started), store.lookup(list(started)))
                evaluator.submit(guesses)
                started |= dict.fromkeys(guesses)
            evaluator.take(in_order=False)
        loop.tell(asked, store.lookup(asked))
        for family in asked:
            del started[family]
    yield


def _as_they_arrive(loop: GuidedLoop, evaluator: Evaluator) -> Iterator[None]:
    """Tell each result when it comes, and ask again for as long as a worker is idle."""
    while True:
        while len(loop.pending) < evaluator.n_workers and (asked := loop.ask()):
            evaluator.submit(asked)
            yield
        if not loop.pending:
            yield
            return
        family, value = evaluator.take(in_order=False)
        loop.tell([family], np.array([value]))
