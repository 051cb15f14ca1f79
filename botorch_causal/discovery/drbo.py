"""The estimator that searches by Bayesian optimisation."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import torch

from botorch_causal.data import Table
from botorch_causal.data.names import listing
from botorch_causal.deadline import OutOfTime, check_deadline
from botorch_causal.discovery.estimator import CausalEstimator
from botorch_causal.discovery.plan import PARTS, make_plan
from botorch_causal.discovery.problem import Problem, check_number
from botorch_causal.discovery.settings_record import settings_record
from botorch_causal.optim import prune_by_kci, prune_by_score, prune_by_weight
from botorch_causal.optim.checkpoint import Checkpoint, CheckpointError
from botorch_causal.optim.monitor import Monitor
from botorch_causal.scores import NAMED

MAX_COLUMNS = 1000
_PRUNINGS = ("score", "threshold", "kci", None)


class DrBO(CausalEstimator):
    """Learns a DAG by Bayesian optimisation, then refines it by order search.

    Args:
        scoring: "auto", a name from `scores.NAMED`, a `Score`, a scikit-learn regressor, or
            `f(X, node, parents) -> float`, higher is better and summed over nodes.
        knowledge: Required edges, forbidden edges and tiers, as a `Knowledge`.
        max_parents: The most parents a node may have.
        missing: "error" refuses missing values; "drop" leaves their rows out.
        max_evals: Exactly how many DAGs Bayesian optimisation scores, if there are that many. By
            default it stops when it no longer improves.
        surrogate: "auto", "dropout", "paper-dropout", "gp", "sparse-gp", "direct-dropout",
            "direct-gp", or `f(n_nodes, tau) -> Surrogate`.
        trainer: "continual", "full", or `f(surrogate, seed=...) -> ContinualTrainer`.
        generator: "auto", "trust-region", "draws", or `f(space, seed=...) -> CandidateGenerator`.
        acquisition: "thompson", "random", or `f(model, best_score, seed) -> AcquisitionFunction`.
        rank: Of the trust region's search space; None for full rank.
        batch_size: DAGs scored a step.
        n_candidates: The size of the trust region's pool.
        refine: Whether order search follows. Under a cheap score it includes all that
            `OrderSearch` does, so with the same seed the result is never worse.
        prune: "score" drops edges that gain nothing, "threshold" those with a linear weight
            under `threshold`, "kci" those that pass an independence test; None keeps all.
        threshold: For `prune="threshold"`, in the columns' own units.
        time_limit: Seconds after which the best graph so far is returned.
        checkpoint: A file that is saved as the run goes. If it exists, the run resumes from it.
        device: Where the surrogate, the candidates and the GP score are computed.
        random_state: The seed. With one, and no time limit, the result is repeatable.
        n_jobs: joblib workers for costly fits. The result does not depend on it.
        verbose: Whether to show progress on standard error.
    """

    def __init__(
        self,
        scoring: Any = "auto",
        *,
        knowledge: Any = None,
        max_parents: int | None = None,
        missing: str = "error",
        max_evals: int | None = None,
        surrogate: Any = "auto",
        trainer: Any = "continual",
        generator: Any = "auto",
        acquisition: Any = "thompson",
        rank: int | None = 8,
        batch_size: int | None = None,
        n_candidates: int | None = None,
        refine: bool = True,
        prune: str | None = "score",
        threshold: float = 0.3,
        time_limit: float | None = None,
        checkpoint: Any = None,
        device: Any = "cpu",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.scoring = scoring
        self.knowledge = knowledge
        self.max_parents = max_parents
        self.missing = missing
        self.max_evals = max_evals
        self.surrogate = surrogate
        self.trainer = trainer
        self.generator = generator
        self.acquisition = acquisition
        self.rank = rank
        self.batch_size = batch_size
        self.n_candidates = n_candidates
        self.refine = refine
        self.prune = prune
        self.threshold = threshold
        self.time_limit = time_limit
        self.checkpoint = checkpoint
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @classmethod
    def paper(cls, scoring: Any = "linear", **settings: Any) -> Self:
        """Algorithm 1 with the published settings: no refinement, and pruning only if asked.

        The linear scores price an edge at `ln n`, as published. The paper's own GP score is
        "gp-paper". Any of `DrBO`'s settings may be given, which makes each ablation one argument.
        """
        if isinstance(scoring, str) and scoring in ("linear", "linear-ev"):
            scoring = NAMED[scoring]().set_params(discount=1.0)
        published: dict[str, Any] = {
            "max_evals": 10_000,
            "surrogate": "paper-dropout",
            "generator": "trust-region",
            "rank": 8,
            "batch_size": 64,
            "n_candidates": 100_000,
            "refine": False,
            "prune": None,
        }
        return cls(scoring, **published | settings)

    def _check_settings(self) -> None:
        super()._check_settings()
        for name in ("max_evals", "rank", "batch_size", "n_candidates"):
            check_number(name, getattr(self, name), least=1)
        if not (isinstance(self.threshold, Real) and self.threshold >= 0):
            raise ValueError(f"threshold must be a number of at least 0, not {self.threshold!r}")
        for kind, named in PARTS.items():
            names = ["auto", *named] if kind in ("surrogate", "generator") else list(named)
            choice = getattr(self, kind)
            if choice not in names and (
                not callable(choice) or isinstance(choice, torch.nn.Module)
            ):
                raise ValueError(
                    f"{kind} must be one of {names}, or a class or function that builds one, "
                    f"not {choice!r}"
                )
        if self.prune not in _PRUNINGS:
            raise ValueError(f"prune must be one of {_PRUNINGS}, not {self.prune!r}")
        if not isinstance(self.checkpoint, str | os.PathLike | None):
            raise ValueError(f"checkpoint must be a file's path or None, not {self.checkpoint!r}")
        try:
            torch.empty(0, device=self.device)
        except (AssertionError, RuntimeError, TypeError) as error:
            raise ValueError(f"device {self.device!r} is not available: {error}") from error

    def _check_table(self, table: Table) -> None:
        if table.n_columns > MAX_COLUMNS:
            raise ValueError(
                f"DrBO takes at most {MAX_COLUMNS:,} columns, not {table.n_columns:,}: its "
                "surrogates grow with their square. Use OrderSearch."
            )
        labelled = np.flatnonzero(table.labelled & (table.levels > 2))
        if self.prune in ("threshold", "kci") and labelled.size:
            raise ValueError(
                f"prune={self.prune!r} needs numbers, but these columns hold text or categories: "
                f"{listing(repr(table.names[column]) for column in labelled)}. Use prune='score'."
            )

    @contextmanager
    def _session(self, problem: Problem, monitor: Monitor) -> Iterator[Problem]:
        if str(self.device) != "cpu":
            problem.score.move_to(str(self.device))
        if self.checkpoint is not None:
            record = settings_record(self.get_params(deep=False), problem)
            monitor.checkpoint = Checkpoint(self.checkpoint, problem.score, record, problem.seed)
            problem = replace(problem, seed=monitor.checkpoint.seed)
        try:
            with super()._session(problem, monitor):
                yield problem
        except CheckpointError:
            monitor.checkpoint = None
            raise
        finally:
            if monitor.checkpoint:
                monitor.checkpoint.save()

    def _search(self, problem: Problem, monitor: Monitor) -> None:
        try:
            self._run_stages(problem, monitor)
        except (OutOfTime, KeyboardInterrupt):
            if self.prune == "threshold":  # It needs no fit, so a run cut short is pruned too.
                required = problem.constraints.required
                pruned = prune_by_weight(problem.score, monitor.best, required, self.threshold)
                monitor.best, monitor.best_score = pruned, -math.inf
            raise

    def _run_stages(self, problem: Problem, monitor: Monitor) -> None:
        self._optimise(problem, monitor)
        score, required = problem.score, problem.constraints.required
        if self.refine:
            # The denser the graph, the more local optima lie near it.
            patience = max(0, round(monitor.best.sum() / score.n_nodes) - 1)
            descent = self._order_optimizer(problem, n_starts=0, patience=patience)
            monitor.follow("refine", descent.steps([monitor.best]))
            if not score.costly:
                monitor.follow("order", self._order_optimizer(problem).steps(problem.starts))
        if self.prune is not None:
            monitor.begin("prune")
            if self.prune == "score":
                monitor.overrule(prune_by_score(score, monitor.best, required))
            elif self.prune == "threshold":
                monitor.overrule(prune_by_weight(score, monitor.best, required, self.threshold))
            else:
                monitor.overrule(prune_by_kci(score.table, monitor.best, required))

    def _optimise(self, problem: Problem, monitor: Monitor) -> None:
        plan, checkpoint = make_plan(self, problem), monitor.checkpoint

        def load(snapshot: dict[str, Any]) -> None:
            plan.loop.load_state_dict(snapshot["loop"])
            monitor.load_state_dict(snapshot["monitor"])

        if checkpoint and not checkpoint.restore(load):
            plan = make_plan(self, problem)
        loop, ledger = plan.loop, plan.loop.ledger

        def record(n_evals: int) -> None:
            assert ledger.best is not None
            monitor.record(ledger.best.numpy(), ledger.best_score, n_evals)

        def snapshot() -> dict[str, Any]:
            return {"loop": loop.state_dict(), "monitor": monitor.state_dict()}

        monitor.begin("bo", self.max_evals)
        if loop.n_evals:
            record(0)
        elif problem.starts:
            loop.tell(problem.starts[0], problem.score.local_values(problem.starts[0]))
            record(1)
        while size := plan.next_batch_size():
            check_deadline()
            if not (n_evals := loop.step(size)):
                monitor.stopped_by = "exhausted"
                break
            record(n_evals)
            if checkpoint:
                checkpoint.note(snapshot, force=not plan.next_batch_size())
        if loop.n_evals == self.max_evals:
            monitor.stopped_by = "max_evals"
