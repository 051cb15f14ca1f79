"""Bayesian optimisation over DAGs with the public BoTorch parts, as a stage."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from botorch_causal.acquisition import RandomAcquisition
from botorch_causal.deadline import check_deadline
from botorch_causal.discovery.problem import Problem, check_number
from botorch_causal.discovery.result import Result, Step
from botorch_causal.discovery.stages.base import Stage
from botorch_causal.discovery.stages.guided import Guide
from botorch_causal.evaluation import Evaluator
from botorch_causal.generation import DrawSearch, TrustRegion
from botorch_causal.models import (
    AnchoredGPs,
    ContinualTrainer,
    DirectDropoutNet,
    DirectGP,
    DropoutNets,
    FullRetrainer,
    NodeGPs,
    SparseNodeGPs,
)
from botorch_causal.optim.loop import AskTellLoop, thompson
from botorch_causal.spaces import SearchSpace

PARTS: dict[str, dict[str, Any]] = {
    "surrogate": {
        "auto": None,
        "dropout": DropoutNets,
        "paper-dropout": partial(DropoutNets, bayesian_head=False),
        "proxy-dropout": DropoutNets,
        "anchored": AnchoredGPs,
        "gp": NodeGPs,
        "sparse-gp": SparseNodeGPs,
        "direct-dropout": partial(DirectDropoutNet, bayesian_head=False),
        "direct-gp": DirectGP,
    },
    "trainer": {"continual": ContinualTrainer, "full": FullRetrainer},
    "generator": {"auto": None, "trust-region": TrustRegion, "draws": DrawSearch},
    "acquisition": {
        "thompson": thompson,
        "random": lambda model, best_score, seed: RandomAcquisition(model, seed=seed),
    },
}
"""What builds each named part. None leaves the choice to the stage."""

MAX_COLUMNS = 1000
_WITH_PROXY = ("anchored", "proxy-dropout")
_MOST_NODES_FOR_GPS = 50
_MOST_EVALS_FOR_EXACT_GPS = 500


@dataclass
class BayesianOptimization(Stage):
    """Asks an `AskTellLoop` for DAGs, scores them and tells it, until the budget is spent.

    The arguments are `DrBO`'s. What is left open is chosen by the problem's size and the kind of
    score, never by the clock. Without `max_evals` the stage stops when it no longer improves.

    Example:
        >>> from botorch_causal.discovery import run_stages
        >>> problem = Problem.of(np.random.default_rng(0).normal(size=(50, 4)), "linear")
        >>> result = run_stages(problem, [BayesianOptimization(max_evals=8, n_candidates=32)])
        >>> result.n_evals, result.stopped_by
        (8, 'max_evals')
    """

    max_evals: int | None = None
    surrogate: Any = "auto"
    trainer: Any = "continual"
    generator: Any = "auto"
    acquisition: Any = "thompson"
    rank: int | None = 8
    batch_size: int | None = None
    n_candidates: int | None = None
    device: Any = "cpu"
    proxy: Any = "auto"

    name = "bo"

    def __post_init__(self) -> None:
        for setting in ("max_evals", "rank", "batch_size", "n_candidates"):
            check_number(setting, getattr(self, setting), least=1)
        self._needs_proxy = isinstance(self.surrogate, str) and self.surrogate in _WITH_PROXY
        if self._needs_proxy and self.proxy is None:
            raise ValueError(f"surrogate={self.surrogate!r} needs a proxy, not proxy=None")
        for kind in PARTS:
            setattr(self, kind, _builder(kind, getattr(self, kind)))

    def run(self, problem: Problem, evaluator: Evaluator, result: Result) -> Iterator[Step]:
        loop, checkpoint = self.make_loop(problem), evaluator.checkpoint

        def load(snapshot: dict[str, Any]) -> None:
            loop.load_state_dict(snapshot["loop"])
            result.load_state_dict(snapshot["monitor"])

        def snapshot() -> dict[str, Any]:
            return {"loop": loop.state_dict(), "monitor": result.state_dict()}

        def step(n_evals: int) -> Step:
            assert loop.ledger.best is not None
            return Step(loop.ledger.best.numpy(), loop.ledger.best_score, n_evals)

        if checkpoint and not checkpoint.restore(load):
            loop = self.make_loop(problem)
        if loop.n_evals:
            yield step(0)
        elif problem.starts:
            loop.tell(problem.starts[0], evaluator.local_values(problem.starts[0]))
            yield step(1)
        while size := self._next_batch_size(loop):
            check_deadline()
            if not len(batch := loop.ask(size)):
                result.stopped_by = "exhausted"
                return
            loop.tell(batch, evaluator.local_values(batch.adjacency.cpu().numpy()))
            yield step(len(batch))
            if checkpoint:
                checkpoint.note(snapshot, force=not self._next_batch_size(loop))
        if loop.n_evals == self.max_evals:
            result.stopped_by = "max_evals"

    def make_loop(self, problem: Problem) -> AskTellLoop:
        """Compose fresh parts for `problem`."""
        score, d = problem.score, problem.score.n_nodes
        if d > MAX_COLUMNS:
            raise ValueError(
                f"Bayesian optimisation takes at most {MAX_COLUMNS:,} columns, not {d:,}: its "
                "surrogates grow with their square. Use OrderSearch."
            )
        seeds = np.random.default_rng(problem.seed).integers(1 << 62, size=4).tolist()
        space = SearchSpace(d, self.rank, problem.constraints, self.device)

        extras = {"proxy": Guide(self.proxy).new_pool(problem).proxy} if self._needs_proxy else {}
        surrogate = (self.surrogate or self._default_surrogate(problem))(d, space.tau, **extras)
        surrogate.reset_parameters(np.random.default_rng(seeds[0]))
        trainer = self.trainer(surrogate.to(space.device), seed=seeds[1])

        can_draw = self.acquisition is thompson and not surrogate.direct
        suits_draws = can_draw and score.costly and self.n_candidates is None
        build = self.generator or (DrawSearch if suits_draws else TrustRegion)
        if build is TrustRegion:
            build = partial(TrustRegion, n_candidates=self.n_candidates or 2048)
        generator = build(space, seed=seeds[2])

        size = self.batch_size or (3 if isinstance(generator, DrawSearch) else 32)
        return AskTellLoop(
            score, trainer, generator, self.acquisition, batch_size=size, seed=seeds[3]
        )

    def _default_surrogate(self, problem: Problem) -> Callable:
        # A GP is too slow for a trust region's large pools, however that was asked for.
        generator = getattr(self.generator, "func", self.generator)
        has_pool = isinstance(generator, type) and issubclass(generator, TrustRegion)
        if has_pool or not problem.score.costly or problem.score.n_nodes > _MOST_NODES_FOR_GPS:
            return DropoutNets
        return SparseNodeGPs if (self.max_evals or 0) > _MOST_EVALS_FOR_EXACT_GPS else NodeGPs

    def _next_batch_size(self, loop: AskTellLoop) -> int:
        """How many DAGs to score next; 0 when it is time to stop."""
        if self.max_evals is not None:
            return min(loop.batch_size, self.max_evals - loop.n_evals)
        d, draws = loop.score.n_nodes, isinstance(loop.generator, DrawSearch)
        budget, patience = (20 * d, 3 * d // 2) if draws else (256, 96)
        if loop.n_evals - loop.n_evals_at_best >= max(patience, 3 * loop.batch_size):
            return 0
        return min(loop.batch_size, budget - loop.n_evals)


def _builder(kind: str, choice: Any) -> Callable | None:
    if isinstance(choice, str) and choice in PARTS[kind]:
        return PARTS[kind][choice]
    if not callable(choice) or isinstance(choice, torch.nn.Module):
        raise ValueError(
            f"{kind} must be one of {list(PARTS[kind])}, or a class or function that builds one, "
            f"not {choice!r}"
        )
    return choice
