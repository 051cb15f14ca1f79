"""What both estimators do round their stages: the table in, and the named graph out."""

import warnings
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from botorch_causal.blas import one_blas_thread
from botorch_causal.compiled import announcing, clock
from botorch_causal.data import Table, check_independence, check_table
from botorch_causal.discovery.display import fitted_html
from botorch_causal.discovery.first_release import as_read_then, first_release_run, recorded_score
from botorch_causal.discovery.problem import Problem, check_n_jobs, check_number, user_adjacency
from botorch_causal.discovery.progress import on_terminal, say
from botorch_causal.discovery.result import CUT_SHORT, HISTORY_COLUMNS, Result
from botorch_causal.discovery.runner import run_stages
from botorch_causal.discovery.settings_record import settings_record
from botorch_causal.discovery.stages import Report, Stage
from botorch_causal.evaluation import Checkpoint
from botorch_causal.evaluation.checkpoint import fingerprint
from botorch_causal.graphs import adjacency_frame


class CausalEstimator(BaseEstimator, ABC):
    """The base of `DrBO` and `OrderSearch`. A subclass stores its settings and writes `stages`.

    Attributes:
        causal_graph_: The DAG, a `networkx.DiGraph` on the column names.
        adjacency_matrix_: The DAG as a DataFrame, row -> column.
        cpdag_: The same, with a 1 both ways where data, score and knowledge leave the direction
            open.
        edges_: A row for each edge, strongest first: `source`, `target`, `oriented`,
            `score_gain` (what the score would lose without it) and `oriented_by` ("knowledge",
            "intervention", "collider", "mechanism", "implied", or "" where it is open).
        best_score_: The score of `causal_graph_`. After a run that was cut short, this and
            `score_gain` are NaN where they would need more costly fits.
        n_evals_: DAGs that Bayesian optimisation proposed.
        n_fits_: Local values computed in all stages. The compiled linear search counts repeats.
        history_: A row for each step: `stage`, `n_evals`, `n_fits`, `seconds`, `best_score`.
        stopped_by_: "converged", "max_evals", "exhausted", "time_limit" or "interrupt".
        scoring_: The score that was used, with its settings.
        scoring_reason_: What `scoring="auto"` stood for.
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
    checkpoint: Any = None
    device: Any = "cpu"

    @abstractmethod
    def stages(self, problem: Problem) -> list[Stage]:
        """The algorithm that these settings ask for on `problem`, as new stages."""

    def fit(
        self,
        X: Any,
        y: None = None,
        *,
        interventions: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        start: Any = None,
    ) -> Self:
        """Learn a graph. Ctrl-C ends the search early with the best graph so far.

        Args:
            X: `n x d`: a pandas or polars DataFrame, or an array.
            y: Ignored.
            interventions: Which variables were set in which rows; see `data.check_table`.
            groups: `n` labels for each row's batch, site or condition, which is adjusted for.
            sample_weight: `n` whole counts: how often each row occurred.
            start: A DAG to start from: a `DiGraph`, an adjacency matrix, an edge table or pairs.

        Returns:
            The estimator, with the attributes that end in `_`.
        """
        started = clock()
        for name in [name for name in vars(self) if name.endswith("_") or name == "_score"]:
            delattr(self, name)
        with compiling_announced(self.verbose):
            problem = self.pose(
                X, start, interventions=interventions, groups=groups, sample_weight=sample_weight
            )
            stages, checkpoint = [*self.stages(problem), Report()], None
            if self.checkpoint is not None:
                settings = settings_record(self.get_params(deep=False), problem)
                checkpoint = Checkpoint(self.checkpoint, problem.score, settings, problem.seed)
                problem = replace(problem, seed=checkpoint.seed)
            result = run_stages(
                problem,
                stages,
                n_jobs=self.n_jobs,
                time_limit=self.time_limit,
                checkpoint=checkpoint,
                verbose=bool(self.verbose),
                started=started,
            )
        self._name(problem, result)
        if cause := CUT_SHORT.get(result.stopped_by):
            message = f"The search was cut short by {cause}; this is the best graph so far."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    @one_blas_thread()
    def pose(self, X: Any, start: Any = None, **about_rows: Any) -> Problem:
        """Check the settings and the table, and fit the score: all that precedes the stages.

        Args:
            X, start: As in `fit`.
            about_rows: `fit`'s `interventions`, `groups` and `sample_weight`.
        """
        check_number("time_limit", self.time_limit, least=0, whole=False)
        check_n_jobs(self.n_jobs)
        scoring, reason, earlier = self.scoring, "", first_release_run(self.checkpoint)
        if earlier:
            X = X if isinstance(X, Table) else as_read_then(X)
            if isinstance(scoring, str) and scoring == "auto" and (made := recorded_score(earlier)):
                scoring, reason = made, f"kept {made!r}: the checkpoint was made with it"
        table = check_table(X, missing=self.missing, **about_rows)
        if not earlier:
            check_independence(table)
        if table.n_dropped and table is not X:
            total = table.n_rows + table.n_dropped
            message = f"Dropped {table.n_dropped:,} of {total:,} rows for missing values."
            warnings.warn(message, stacklevel=4)  # One frame is the decorator's.
        problem = Problem.of(
            table,
            scoring,
            knowledge=self.knowledge,
            max_parents=self.max_parents,
            start=start,
            random_state=self.random_state,
            device=self.device,
            keep_order=earlier is not None and earlier["data"] == fingerprint(table),
        )
        problem = replace(problem, scoring_reason=reason or problem.scoring_reason)
        if problem.scoring_reason and self.verbose:
            say(f"scoring='auto' {problem.scoring_reason}")
        return problem

    def score_graph(self, graph: Any) -> float:
        """The score of any DAG on the fitted data, comparable with `best_score_`.

        Args:
            graph: A `DiGraph`, an adjacency matrix, an edge table or `(source, target)` pairs.
        """
        check_is_fitted(self)
        return float(self._score(user_adjacency(graph, self._score.table)))

    def _name(self, problem: Problem, result: Result) -> None:
        """Set the fitted attributes: the result, under the user's names and in the user's order."""
        score, table = problem.score, problem.table
        restore = np.argsort(table.positions)
        names, square = [table.names[column] for column in restore], np.ix_(restore, restore)
        self.adjacency_matrix_ = adjacency_frame(result.dag[square], names)
        self.cpdag_ = adjacency_frame(result.pattern[square], names)
        self.edges_ = _edge_table(result, restore, self.cpdag_.index)
        self.causal_graph_ = nx.DiGraph()
        self.causal_graph_.add_nodes_from(names)
        attributes = self.edges_.columns[2:].tolist()
        for source, target, *values in self.edges_.itertuples(index=False, name=None):
            self.causal_graph_.add_edge(
                source, target, **dict(zip(attributes, values, strict=True))
            )
        self.best_score_, self.stopped_by_ = result.score, result.stopped_by
        self.history_ = pd.DataFrame(result.history, columns=HISTORY_COLUMNS)
        self.n_evals_, self.n_fits_ = result.n_evals, result.n_fits
        self.n_dropped_, self.n_features_in_ = table.n_dropped, table.n_columns
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        # A score whose columns were sorted would mislead whoever called it by position.
        self.scoring_ = score.unfitted() if score.order_free else score
        self.scoring_reason_, self._score = problem.scoring_reason, score

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not hasattr(self, "causal_graph_"):
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": fitted_html(self)}

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")


def compiling_announced(verbose: bool) -> AbstractContextManager:
    """Within this block, anyone who is watching is told of a wait for the compiler."""
    return announcing(say) if verbose or on_terminal() else nullcontext()


def _edge_table(result: Result, restore: np.ndarray, labels: pd.Index) -> pd.DataFrame:
    sources, targets = np.nonzero(result.dag[np.ix_(restore, restore)])
    edges = list(zip(restore[sources].tolist(), restore[targets].tolist(), strict=True))
    columns = {
        "source": labels[sources],
        "target": labels[targets],
        "oriented": np.array([edge in result.oriented_by for edge in edges], dtype=bool),
        "score_gain": np.array([result.gains[edge] for edge in edges]),
        "oriented_by": np.array([result.oriented_by.get(edge, "") for edge in edges], dtype=str),
    }
    table = pd.DataFrame(columns)
    return table.sort_values("score_gain", ascending=False, kind="stable", ignore_index=True)
