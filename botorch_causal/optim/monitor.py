"""Following a run through its stages: the best DAG so far, the history and the progress bar."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from botorch_causal.deadline import check_deadline
from botorch_causal.optim.checkpoint import Checkpoint
from botorch_causal.scores import Family, Score
from botorch_causal.scores.base import Runner
from botorch_causal.search import SearchResult

HISTORY_COLUMNS = ["stage", "n_evals", "n_fits", "seconds", "best_score"]
_ROWS_BETWEEN_CHECKS, _LEAST_FITS_BETWEEN_CHECKS = 5_000_000, 16


class Monitor:
    """Every stage reports here, so a run that is cut short still has an answer.

    Args:
        score: The fitted score.
        fallback: The answer until a stage gives one.
        started: `time.monotonic()` when the run began.
        verbose: Whether to show a progress bar on standard error.

    Attributes:
        best: The best DAG so far.
        history: A row of `HISTORY_COLUMNS` for each step.
        checkpoint: If set, it is saved as fits finish.
    """

    def __init__(self, score: Score, fallback: np.ndarray, started: float, verbose: bool) -> None:
        self.score, self.best, self.best_score = score, fallback, -np.inf
        self.stage, self.n_evals, self.stopped_by = "", 0, "converged"
        self.history: list[tuple] = []
        self.checkpoint: Checkpoint | None = None
        self._started, self._n_compiled_fits = started, 0
        self._bar = tqdm(unit=" steps", disable=not verbose, leave=False)

    @property
    def n_fits(self) -> int:
        return self.score.n_fits + self._n_compiled_fits

    def begin(self, stage: str, n_evals: int | None = None) -> None:
        """Start a stage, which will score `n_evals` DAGs if that is known."""
        self.stage = stage
        self._bar.set_description(stage, refresh=False)
        self._bar.total = n_evals
        self._bar.reset()

    def record(self, adjacency: np.ndarray, score: float, n_evals: int = 0) -> None:
        """End a step that scored `n_evals` DAGs, and take its DAG if it is the best so far."""
        if score > self.best_score:
            self.best, self.best_score = adjacency, float(score)
        self.n_evals += n_evals
        seconds = time.monotonic() - self._started
        self.history.append((self.stage, self.n_evals, self.n_fits, seconds, self.best_score))
        self._bar.set_postfix(fits=self.n_fits, best=f"{self.best_score:.1f}", refresh=False)
        self._bar.update(n_evals or 1)

    def overrule(self, adjacency: np.ndarray) -> None:
        """Make this DAG the answer even if it scores less, as pruning may."""
        score = float(self.score(adjacency))
        self.best, self.best_score = adjacency, score
        self.record(adjacency, score)

    def follow(self, stage: str, search: Iterable[SearchResult]) -> None:
        """Run an order search as a stage, with a row for each gain and one for its end."""
        self.begin(stage)
        earlier_fits = self._n_compiled_fits
        for found in search:
            self._n_compiled_fits = earlier_fits + found.n_compiled_fits
            if found.score > self.best_score:
                self.record(found.adjacency, found.score)
            check_deadline()
        self.record(self.best, self.best_score)

    def watching(self, runner: Runner) -> Runner:
        """`runner`, with the time limit checked between fits."""

        def run(score: Score, tasks: list[Sequence[Family]]) -> Iterator[Any]:
            check_deadline()
            if not score.costly:  # Thousands of cheap fits on a long table take long too.
                size = max(_LEAST_FITS_BETWEEN_CHECKS, _ROWS_BETWEEN_CHECKS // score.table.n_rows)
                tasks = [task[i : i + size] for task in tasks for i in range(0, len(task), size)]
            for result in runner(score, tasks):
                yield result
                if self.checkpoint:
                    self.checkpoint.save_if_due()
                if score.costly:
                    self._bar.set_postfix(fits=self.n_fits, refresh=False)
                    self._bar.update(0)
                check_deadline()

        return run

    def close(self) -> None:
        self._bar.close()

    def state_dict(self) -> dict[str, Any]:
        return {"history": list(self.history), "n_evals": self.n_evals}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.history, self.n_evals = list(state["history"]), state["n_evals"]
        self._started -= self.history[-1][HISTORY_COLUMNS.index("seconds")] if self.history else 0
