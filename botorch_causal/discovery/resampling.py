"""How often each edge appears when the search is repeated on resampled rows."""

import warnings
from contextlib import closing
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.exceptions import ConvergenceWarning

from botorch_causal.compiled import clock
from botorch_causal.data.limits import MIN_ROWS
from botorch_causal.discovery.consensus import Found, Tally
from botorch_causal.discovery.display import graph_html
from botorch_causal.discovery.estimator import CausalEstimator, compiling_announced
from botorch_causal.discovery.problem import Problem, check_n_jobs, seed_from
from botorch_causal.discovery.progress import Progress
from botorch_causal.discovery.runner import run_stages
from botorch_causal.parallel import Pool


@dataclass(frozen=True, eq=False)
class BootstrapResult:
    """What `bootstrap` found.

    Attributes:
        edges: A row for each pair that any resample joined, most frequent first. `frequency` is
            the share of resamples that joined it, and the sum of `forward` (`source -> target`),
            `backward` and `open` (direction not identified). `forward` is at least `backward`.
        consensus: A DAG of the pairs joined in more than half of the resamples, within the
            estimator's knowledge. Edges carry `frequency` and `oriented`.
        n_resamples: How many resamples finished.
        interrupted: Whether Ctrl-C ended the run before all had.
    """

    edges: pd.DataFrame
    consensus: nx.DiGraph
    n_resamples: int
    interrupted: bool

    def __repr__(self) -> str:
        return f"BootstrapResult: {self._summary()}\n{self.edges.round(2)}"

    def _repr_html_(self) -> str:
        return graph_html("Bootstrap", self._summary(), self.consensus, self.edges, "edges", 2)

    def _summary(self) -> str:
        return (
            f"{self.n_resamples} resamples{' (interrupted)' if self.interrupted else ''}; "
            f"{len(self.edges)} pairs joined, {len(self.consensus.edges)} in the consensus"
        )


def bootstrap(
    estimator: CausalEstimator,
    X: Any,
    n_resamples: int = 100,
    *,
    interventions: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    fraction: float | None = None,
    replace: bool = False,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> BootstrapResult:
    """Repeat a search on random subsets of the rows. Ctrl-C keeps the finished resamples.

    Args:
        estimator: A `DrBO` or an `OrderSearch`, fitted or not; it is not changed. `time_limit`
            applies to each resample, and `checkpoint` is not used.
        X: `n x d`: a pandas or polars DataFrame, or an array.
        n_resamples: How many searches to run.
        interventions, groups, sample_weight: As in `fit`. A row that occurred several times is
            that many rows to draw from.
        fraction: The share of the rows in each resample: by default a half, or 1 with `replace`.
        replace: Whether to draw rows with replacement. Repeated rows make false edges look real,
            above all under flexible scores.
        random_state: The seed of the rows and of the searches; by default the estimator's.
        n_jobs: joblib workers, each running whole resamples. The result does not depend on it.

    Returns:
        How often each edge and direction came back, and a DAG of the frequent ones.

    Example:
        >>> from botorch_causal import OrderSearch
        >>> from botorch_causal.datasets import simulate_linear
        >>> data = simulate_linear([[0, 1], [0, 0]], random_state=0).data
        >>> result = bootstrap(OrderSearch("linear"), data, 5, random_state=0)
        >>> result.edges[["frequency", "open"]]
           frequency  open
        0        1.0   1.0
    """
    if not isinstance(estimator, CausalEstimator):
        raise ValueError(f"estimator must be a DrBO or an OrderSearch object, not {estimator!r}")
    if not (isinstance(n_resamples, Integral) and n_resamples > 0):
        raise ValueError(f"n_resamples must be a whole number of at least 1, not {n_resamples!r}")
    check_n_jobs(n_jobs)
    template = _copy(estimator, checkpoint=None)
    if random_state is not None:
        template.random_state = random_state
    if effective_n_jobs(n_jobs) > 1:
        template.n_jobs = 1
    problem = template.pose(
        X, interventions=interventions, groups=groups, sample_weight=sample_weight
    )
    template.stages(problem)  # Bad settings fail here, not on a worker.
    search = _Search(template, problem, _size(problem.table.n_rows, fraction, replace), replace)

    found: dict[int, Found] = {}
    try:
        with (
            compiling_announced(estimator.verbose),
            closing(Progress(bool(estimator.verbose), "resamples")) as progress,
            Pool(search, n_jobs) as pool,
        ):
            progress.begin("bootstrap", n_resamples)
            for index, graph in pool.run(range(n_resamples)):
                found[index] = graph
                progress.done = len(found)
                progress.show()
    except KeyboardInterrupt:
        if not found:
            raise
        message = (
            f"The bootstrap was cut short by an interrupt; frequencies are from the {len(found)} "
            f"of {n_resamples} resamples that finished."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    if n_late := sum(graph.out_of_time for graph in found.values()):
        message = f"{n_late} of {len(found)} resamples were cut short by the time limit."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    tally = Tally([found[index] for index in sorted(found)], problem.table)
    consensus = tally.consensus(problem.constraints)
    return BootstrapResult(tally.edge_table(), consensus, len(found), len(found) < n_resamples)


@dataclass(frozen=True)
class _Search:
    """Runs one resample, which depends on the seed and its number alone."""

    estimator: CausalEstimator
    problem: Problem
    size: int
    replace: bool

    def __call__(self, index: int) -> Found:
        started, rng = clock(), np.random.default_rng([self.problem.seed, index])
        rows = np.sort(rng.choice(self.problem.table.n_rows, self.size, self.replace))
        problem, estimator = self.problem.on_rows(rows, seed_from(rng)), self.estimator
        result = run_stages(
            problem,
            estimator.stages(problem),
            n_jobs=estimator.n_jobs,
            time_limit=estimator.time_limit,
            started=started,
        )
        if result.stopped_by == "interrupt":
            raise KeyboardInterrupt
        sources, targets = np.nonzero(result.dag)
        return Found(sources, targets, ~result.pattern[targets, sources], result.cut_short)


def _copy(estimator: CausalEstimator, **changes: Any) -> CausalEstimator:
    """Unfitted. `clone` would copy the user's function, which may hold a connection."""
    settings = estimator.get_params(deep=False)
    return type(estimator)(**{name: changes.get(name, value) for name, value in settings.items()})


def _size(n_rows: int, fraction: float | None, replace: bool) -> int:
    """The rows in one resample."""
    if fraction is None:
        fraction = 1.0 if replace else 0.5
    if not (isinstance(fraction, Real) and 0 < fraction <= 1):
        raise ValueError(f"fraction must be above 0 and at most 1, not {fraction!r}")
    size = round(fraction * n_rows)
    if size == n_rows and not replace:
        raise ValueError(f"fraction={fraction} puts every row in every resample. Lower it.")
    if size < MIN_ROWS:
        raise ValueError(
            f"Too few rows: a resample would have {size} of the {n_rows}, and at least {MIN_ROWS} "
            "are needed. Bring more rows, or raise fraction."
        )
    return size
