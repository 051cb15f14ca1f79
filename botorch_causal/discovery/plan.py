"""Which parts `DrBO` composes, and how much it spends on them, unless it is told.

The choices depend on the problem's size and the kind of score, never on the clock.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from botorch_causal.acquisition import RandomAcquisition
from botorch_causal.discovery.problem import Problem
from botorch_causal.generation import DrawSearch, TrustRegion
from botorch_causal.models import (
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
        "dropout": DropoutNets,
        "paper-dropout": partial(DropoutNets, bayesian_head=False),
        "gp": NodeGPs,
        "sparse-gp": SparseNodeGPs,
        "direct-dropout": partial(DirectDropoutNet, bayesian_head=False),
        "direct-gp": DirectGP,
    },
    "trainer": {"continual": ContinualTrainer, "full": FullRetrainer},
    "generator": {"trust-region": TrustRegion, "draws": DrawSearch},
    "acquisition": {
        "thompson": thompson,
        "random": lambda model, best_score, seed: RandomAcquisition(model, seed=seed),
    },
}

_MOST_NODES_FOR_GPS = 50
_MOST_EVALS_FOR_EXACT_GPS = 500


@dataclass(frozen=True)
class Plan:
    """A loop, and the rule that ends it."""

    loop: AskTellLoop
    max_evals: int
    patience: float  # evaluations in a row that may fail to improve

    def next_batch_size(self) -> int:
        """How many DAGs to score next; 0 when it is time to stop."""
        loop = self.loop
        if loop.n_evals - loop.n_evals_at_best >= self.patience:
            return 0
        return min(loop.batch_size, self.max_evals - loop.n_evals)


def make_plan(settings: Any, problem: Problem) -> Plan:
    """Compose the public parts for a `DrBO`'s settings."""
    score, d = problem.score, problem.score.n_nodes
    seeds = np.random.default_rng(problem.seed).integers(1 << 62, size=4).tolist()
    space = SearchSpace(d, settings.rank, problem.constraints, settings.device)

    suits_gps = score.costly and d <= _MOST_NODES_FOR_GPS and settings.generator != "trust-region"
    long_run = (settings.max_evals or 0) > _MOST_EVALS_FOR_EXACT_GPS
    default = ("sparse-gp" if long_run else "gp") if suits_gps else "dropout"
    surrogate = _part(settings, "surrogate", default)(d, space.tau)
    surrogate.reset_parameters(np.random.default_rng(seeds[0]))
    trainer = _part(settings, "trainer")(surrogate.to(space.device), seed=seeds[1])

    can_draw = settings.acquisition == "thompson" and not surrogate.direct
    suits_draws = can_draw and score.costly and settings.n_candidates is None
    generator = _part(settings, "generator", "draws" if suits_draws else "trust-region")
    if generator is TrustRegion:
        generator = partial(TrustRegion, n_candidates=settings.n_candidates or 2048)
    generator = generator(space, seed=seeds[2])

    if isinstance(generator, DrawSearch):
        batch_size, max_evals, patience = 3, 20 * d, 3 * d // 2
    else:
        batch_size, max_evals, patience = 32, 256, 96
    loop = AskTellLoop(
        score,
        trainer,
        generator,
        _part(settings, "acquisition"),
        batch_size=settings.batch_size or batch_size,
        seed=seeds[3],
    )
    if settings.max_evals is not None:
        return Plan(loop, settings.max_evals, np.inf)
    return Plan(loop, max_evals, max(patience, 3 * loop.batch_size))


def _part(settings: Any, kind: str, default: str = "") -> Callable:
    choice = getattr(settings, kind)
    return (
        PARTS[kind][default if choice == "auto" else choice] if isinstance(choice, str) else choice
    )
