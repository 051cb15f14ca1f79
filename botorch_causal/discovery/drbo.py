"""The estimator that searches by Bayesian optimisation."""

from typing import Any, Self

from botorch_causal.discovery.estimator import CausalEstimator
from botorch_causal.discovery.first_release import first_release_run, recorded_score
from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.stages import (
    Evidence,
    Guide,
    GuidedSearch,
    OrderStage,
    Orientation,
    ProxySearch,
    Pruning,
    Refinement,
    Rivals,
    Stage,
)
from botorch_causal.scores import NAMED

_LOOP_SETTINGS = (
    *("max_evals", "surrogate", "trainer", "generator", "acquisition"),
    *("rank", "batch_size", "n_candidates"),
)


class DrBO(CausalEstimator):
    """Learns a DAG by Bayesian optimisation.

    Under a costly score, such as the default, it searches a cheap proxy first, and then fits only
    the families that a surrogate cannot rule out. Under a cheap score it is order search alone.
    Giving `max_evals`, a part or one of the loop's sizes asks for the paper's kind of loop over
    whole DAGs instead, which order search then refines.

    Args:
        scoring: "auto", a name from `scores.NAMED`, a `Score`, a scikit-learn regressor, or
            `f(X, node, parents) -> float`, higher is better and summed over nodes.
        knowledge: Required edges, forbidden edges and tiers, as a `Knowledge`.
        max_parents: The most parents a node may have.
        missing: "error" refuses missing values; "drop" leaves their rows out.
        proxy: The cheap score that guides the search under a costly one: "auto" for `ProxyBIC`,
            or anything that `scoring` takes. With None the surrogate learns from fits alone.
        max_evals: Exactly how many DAGs Bayesian optimisation scores, if there are that many. By
            default it stops when it no longer improves.
        surrogate: "auto", "dropout", "paper-dropout", "gp", "sparse-gp", "direct-dropout",
            "direct-gp", "anchored", "proxy-dropout", or `f(n_nodes, tau) -> Surrogate`.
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
        repeatable: If false, the guided search uses each worker's result as it arrives, which
            is faster with many workers, but makes the result depend on timing.
        verbose: Whether to show progress on standard error.

    Example:
        >>> import numpy as np
        >>> sun, rain, noise = np.random.default_rng(0).normal(size=(3, 500))
        >>> table = {"sun": sun, "rain": rain, "crop": sun + rain + noise}
        >>> estimator = DrBO("linear", max_evals=8, random_state=0).fit(table)
        >>> list(estimator.causal_graph_.edges)
        [('sun', 'crop'), ('rain', 'crop')]
    """

    def __init__(
        self,
        scoring: Any = "auto",
        *,
        knowledge: Any = None,
        max_parents: int | None = None,
        missing: str = "error",
        proxy: Any = "auto",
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
        repeatable: bool = True,
        verbose: bool = False,
    ) -> None:
        self.scoring = scoring
        self.knowledge = knowledge
        self.max_parents = max_parents
        self.missing = missing
        self.proxy = proxy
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
        self.repeatable = repeatable
        self.verbose = verbose

    @classmethod
    def paper(cls, scoring: Any = "linear", **settings: Any) -> Self:
        """Algorithm 1 with the published settings: no refinement, and pruning only if asked.

        Args:
            scoring: As in `DrBO`, except that "auto" is the paper's own choice, "linear", and that
                the linear scores price an edge at `ln n`, as published. The paper's GP score is
                "gp-paper".
            settings: Any of `DrBO`'s, which makes each ablation one argument.

        Example:
            >>> DrBO.paper(rank=4).scoring
            LinearBIC(discount=1.0)
        """
        if isinstance(scoring, str) and scoring == "auto":
            earlier = first_release_run(settings.get("checkpoint"))
            scoring = (earlier and recorded_score(earlier)) or "linear"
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

    def stages(self, problem: Problem) -> list[Stage]:
        score, guide = problem.score, Guide(self.proxy, self.repeatable)
        loop = {name: getattr(self, name) for name in _LOOP_SETTINGS}
        own_loop = loop != {name: getattr(DrBO(), name) for name in loop}
        stages: list[Stage] = []
        if score.costly and score.additive and self.proxy is not None and not own_loop:
            stages += [ProxySearch(guide), GuidedSearch(guide)]
        # Under a cheap score a fit takes less time than choosing it, so a surrogate earns nothing.
        elif score.costly or own_loop or not self.refine:
            from botorch_causal.discovery.stages.bayesian import BayesianOptimization

            stages.append(BayesianOptimization(**loop, proxy=self.proxy, device=self.device))
            if self.refine:
                stages.append(Refinement())
        if self.refine and not score.costly:
            stages.append(OrderStage())
        pruning = [] if self.prune is None else [Pruning(problem.table, self.prune, self.threshold)]
        if score.n_opinions:
            return [*stages, Rivals(guide), *pruning, Evidence(guide)]
        return [*stages, *pruning, Orientation()]
