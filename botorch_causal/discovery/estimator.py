"""What both estimators do round their search."""

import sys
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from botorch_causal.data import Table, check_table
from botorch_causal.deadline import OutOfTime, deadline
from botorch_causal.discovery import problem as setup
from botorch_causal.discovery.display import fitted_html
from botorch_causal.discovery.orientation import settled_directions
from botorch_causal.discovery.problem import Problem
from botorch_causal.graphs import adjacency_frame
from botorch_causal.optim.monitor import HISTORY_COLUMNS, Monitor
from botorch_causal.optim.pruning import edge_gains
from botorch_causal.scores import Family, Score, resolve
from botorch_causal.scores.base import run_here
from botorch_causal.scores.families import of_graphs
from botorch_causal.scores.workers import workers
from botorch_causal.search import OrderOptimizer

_CUT_SHORT = {"time_limit": "the time limit", "interrupt": "an interrupt"}


class CausalEstimator(BaseEstimator, ABC):
    """The base of `DrBO` and `OrderSearch`.

    Attributes:
        causal_graph_: The DAG, a `networkx.DiGraph` on the column names.
        adjacency_matrix_: The DAG as a DataFrame, row -> column.
        cpdag_: The same, with a 1 both ways where data, score and knowledge leave the direction
            open.
        edges_: A row for each edge, strongest first: `source`, `target`, `oriented`, and
            `score_gain`, what the score would lose without it.
        best_score_: The score of `causal_graph_`. After a run that was cut short, this and
            `score_gain` are NaN where they would need more costly fits.
        n_evals_: DAGs scored by Bayesian optimisation.
        n_fits_: Local values computed in all stages. The compiled linear search counts repeats.
        history_: A row for each step: `stage`, `n_evals`, `n_fits`, `seconds`, `best_score`.
        stopped_by_: "converged", "max_evals", "exhausted", "time_limit" or "interrupt".
        scoring_: The score that was used, with its settings but no data.
        scoring_reason_: What `scoring="auto"` chose and why.
        n_dropped_: Rows left out by `missing="drop"`.
    """

    scoring: Any
    knowledge: Any
    max_parents: int | None
    missing: str
    time_limit: float | None
    random_state: Any
    n_jobs: int | None
    verbose: bool

    def fit(self, X: Any, y: None = None, *, interventions: Any = None, start: Any = None) -> Self:
        """Learn a graph. Ctrl-C ends the search early with the best graph so far.

        Args:
            X: `n x d`: a pandas or polars DataFrame, or an array.
            y: Ignored.
            interventions: Which variables were set in which rows; see `data.check_table`.
            start: A DAG to start from: a `DiGraph`, an adjacency matrix, an edge table or pairs.
        """
        self._run(X, interventions, start)
        if cause := _CUT_SHORT.get(self.stopped_by_):
            message = f"The search was cut short by {cause}; this is the best graph so far."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _run(self, X: Any, interventions: Any, start: Any) -> None:
        started = time.monotonic()
        for name in [name for name in vars(self) if name.endswith("_") or name == "_score"]:
            delattr(self, name)
        self._check_settings()
        with deadline(self.time_limit):
            problem, reason = self._pose(X, interventions, start)
            score = problem.score
            monitor = Monitor(score, problem.constraints.required, started, bool(self.verbose))
            if problem.starts:
                monitor.best = problem.starts[0]
            try:
                with self._session(problem, monitor) as problem:
                    with _cut_short_noted(monitor):
                        self._search(problem, monitor)
                    self._report(problem, monitor)
            finally:
                monitor.close()
        self.scoring_reason_ = reason

    def score_graph(self, graph: Any) -> float:
        """The score of any DAG on the fitted data, comparable with `best_score_`.

        Args:
            graph: A `DiGraph`, an adjacency matrix, an edge table or `(source, target)` pairs.
        """
        check_is_fitted(self)
        return float(self._score(setup.user_adjacency(graph, self._score.table)))

    def _check_settings(self) -> None:
        setup.check_number("time_limit", self.time_limit, least=0, whole=False)
        setup.check_n_jobs(self.n_jobs)

    def _pose(self, X: Any, interventions: Any, start: Any) -> tuple[Problem, str]:
        seed = setup.seed_from(self.random_state)
        table = X
        if not isinstance(X, Table):
            table = check_table(X, missing=self.missing, interventions=interventions)
            self._check_table(table)
            if table.n_dropped:
                total = table.n_rows + table.n_dropped
                message = f"Dropped {table.n_dropped:,} of {total:,} rows for missing values."
                warnings.warn(message, stacklevel=4)
        table = setup.hide_column_order(table, self.scoring)
        constraints = setup.user_constraints(table, self.knowledge, self.max_parents)
        score, reason = resolve(self.scoring, table)
        if reason and self.verbose:
            print(f"scoring='auto' {reason}", file=sys.stderr)
        constraints = setup.within_reach(constraints, score)
        starts = [] if start is None else [setup.legal_start(start, table, constraints)]
        return Problem(score, constraints, starts, seed), reason

    def _check_table(self, table: Table) -> None:
        """Refuse a table that passes the general checks but does not suit this estimator."""

    @contextmanager
    def _session(self, problem: Problem, monitor: Monitor) -> Iterator[Problem]:
        """Send the score's fits to the workers, under the monitor's eye."""
        with workers(problem.score, self.n_jobs) as runner:
            problem.score.runner = monitor.watching(runner)
            try:
                yield problem
            finally:
                problem.score.runner = run_here

    @abstractmethod
    def _search(self, problem: Problem, monitor: Monitor) -> None:
        """Run the stages, reporting each step to `monitor`."""

    def _order_optimizer(self, problem: Problem, **effort: Any) -> OrderOptimizer:
        n_threads = 2 if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        return OrderOptimizer(
            problem.score, problem.constraints, n_threads=n_threads, seed=problem.seed, **effort
        )

    def _report(self, problem: Problem, monitor: Monitor) -> None:
        """Set the fitted attributes, in the user's column order."""
        score, table, dag = problem.score, problem.score.table, monitor.best

        def lookup(families: Sequence[Family]) -> np.ndarray:
            if not score.costly:
                with deadline(None):
                    return score.lookup(families)
            if monitor.stopped_by not in _CUT_SHORT:
                with _cut_short_noted(monitor):
                    score.lookup(families)
            return score.store.lookup(families)

        restore = np.argsort(table.positions)
        names, square = [table.names[column] for column in restore], np.ix_(restore, restore)
        gains = edge_gains(score, dag, lookup)[square]
        pattern = settled_directions(score, dag, problem.constraints, lookup)[square]
        self.best_score_ = float(score.combine(lookup(of_graphs(dag)), dag.astype(float)))
        self.adjacency_matrix_ = adjacency_frame(dag[square], names)
        self.cpdag_ = adjacency_frame(pattern, names)
        self.edges_ = _edge_table(dag[square], pattern, gains, self.cpdag_.index)
        self.causal_graph_ = nx.DiGraph()
        self.causal_graph_.add_nodes_from(names)
        for source, target, oriented, gain in self.edges_.itertuples(index=False):
            self.causal_graph_.add_edge(source, target, oriented=oriented, score_gain=gain)
        monitor.stage = "report"
        monitor.record(dag, self.best_score_)
        self.history_ = pd.DataFrame(monitor.history, columns=HISTORY_COLUMNS)
        self.n_evals_, self.n_fits_ = monitor.n_evals, monitor.n_fits
        self.stopped_by_, self.n_dropped_ = monitor.stopped_by, table.n_dropped
        self.n_features_in_ = table.n_columns
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        self._score, self.scoring_ = score, _without_data(score)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not hasattr(self, "causal_graph_"):
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": fitted_html(self)}

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")


@contextmanager
def _cut_short_noted(monitor: Monitor) -> Iterator[None]:
    try:
        yield
    except OutOfTime:
        monitor.stopped_by = "time_limit"
    except KeyboardInterrupt:
        monitor.stopped_by = "interrupt"


def _edge_table(
    dag: np.ndarray, pattern: np.ndarray, gains: np.ndarray, labels: pd.Index
) -> pd.DataFrame:
    sources, targets = np.nonzero(dag)
    edges = {
        "source": labels[sources],
        "target": labels[targets],
        "oriented": ~pattern[targets, sources],
        "score_gain": gains[sources, targets],
    }
    table = pd.DataFrame(edges)
    return table.sort_values("score_gain", ascending=False, kind="stable", ignore_index=True)


def _without_data(score: Score) -> Score:
    """The fitted score has its columns in another order, so it is not handed out."""
    if score.order_free:
        return score.unfitted()
    fitted = copy(score)
    fitted.runner = run_here
    return fitted
