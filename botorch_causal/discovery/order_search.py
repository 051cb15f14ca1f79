"""The estimator that searches over causal orders."""

from typing import Any

from botorch_causal.discovery.estimator import CausalEstimator
from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.stages import (
    Evidence,
    Guide,
    GuidedSearch,
    OrderStage,
    Orientation,
    ProxySearch,
    Rivals,
    Stage,
)


class OrderSearch(CausalEstimator):
    """Learns a DAG by local search over causal orders: the quick way for cheap scores.

    The default score is too costly for that, so it is searched through its proxy, as in `DrBO`,
    unless `n_starts` or `patience` is given.

    Args:
        scoring: "auto", a name from `scores.NAMED`, a `Score`, a scikit-learn regressor, or
            `f(X, node, parents) -> float`, higher is better and summed over nodes.
        knowledge: Required edges, forbidden edges and tiers, as a `Knowledge`.
        max_parents: The most parents a node may have.
        missing: "error" refuses missing values; "drop" leaves their rows out.
        n_starts: Orders to descend from; see `search.OrderOptimizer`.
        patience: Perturbations in a row that may fail before the search ends.
        time_limit: Seconds after which the best graph so far is returned.
        random_state: The seed. With one, and no time limit, the result is repeatable.
        n_jobs: joblib workers for costly fits. Linear scores use two threads unless this is 1.
            The result does not depend on it.
        verbose: Whether to show progress on standard error.

    Example:
        >>> import numpy as np
        >>> sun, rain, noise = np.random.default_rng(0).normal(size=(3, 500))
        >>> table = {"sun": sun, "rain": rain, "crop": sun + rain + noise}
        >>> estimator = OrderSearch("linear", random_state=0).fit(table)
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
        n_starts: int | None = None,
        patience: int | None = None,
        time_limit: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.scoring = scoring
        self.knowledge = knowledge
        self.max_parents = max_parents
        self.missing = missing
        self.n_starts = n_starts
        self.patience = patience
        self.time_limit = time_limit
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def stages(self, problem: Problem) -> list[Stage]:
        plain, guide = OrderStage(self.n_starts, self.patience), Guide()
        if not problem.score.n_opinions:
            return [plain, Orientation()]
        search = [ProxySearch(guide), GuidedSearch(guide)] if plain == OrderStage() else [plain]
        return [*search, Rivals(guide), Evidence(guide)]
