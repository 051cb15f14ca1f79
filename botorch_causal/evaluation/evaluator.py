"""The one way by which a run fits families."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs

from botorch_causal.deadline import check_deadline, deadline
from botorch_causal.evaluation.checkpoint import Checkpoint
from botorch_causal.evaluation.checkpoint_file import CheckpointError
from botorch_causal.parallel import Pool
from botorch_causal.scores import Families, Family, FamilyStore, Score
from botorch_causal.scores.families import of_graphs

_ROWS_BETWEEN_CHECKS, _LEAST_FITS_BETWEEN_CHECKS = 5_000_000, 16


class Evaluator:
    """Fits each family once, on workers, within a time limit, and saves the fits as they finish.

    Ask for a batch with `lookup`, or keep workers busy with `submit` and `take`. Use it in a
    `with` block, which starts the time limit and at its end stops the workers and saves.

    Args:
        score: A fitted score. Its `store` receives the values.
        n_jobs: Workers, as in joblib. A score that is not `costly` stays in this process, where
            a fit takes less time than a message to a worker.
        time_limit: Seconds after which any call that needs a fit raises `OutOfTime`.
        checkpoint: Saved as fits finish.

    Attributes:
        store: Every value known so far.
        on_fits: Called whenever fits have been made, for showing progress.

    Example:
        >>> from botorch_causal.scores import CallableScore
        >>> score = CallableScore(lambda X, node, parents: -len(parents))
        >>> score = score.fit(np.random.default_rng(0).normal(size=(20, 3)))
        >>> with Evaluator(score) as evaluator:
        ...     evaluator.lookup([(0, ()), (0, (1, 2))])
        ...     evaluator.submit([(1, (0,)), (0, (1, 2))])
        ...     evaluator.take(), evaluator.take(), evaluator.n_fits
        array([ 0., -2.])
        (((1, (0,)), -1.0), ((0, (1, 2)), -2.0), 3)
    """

    def __init__(
        self,
        score: Score,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.score, self.store, self.checkpoint = score, score.store, checkpoint
        self.on_fits: Callable[[], None] = lambda: None
        self._n_jobs, self._time_limit, self._stack = n_jobs, time_limit, ExitStack()
        self._pending: list[Family] = []
        self._n_outside_fits, self._stopped = 0, False
        self._pool = Pool(score.outcomes, n_jobs if score.costly else 1)
        if not self._pool.in_process:
            travelling = copy(score)
            travelling.store = FamilyStore(0)
            self._pool = Pool(travelling.outcomes, n_jobs)

    def __enter__(self) -> Self:
        self._stack.enter_context(deadline(self._time_limit))
        self._stack.enter_context(self._pool)
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        with self._stack:
            if self.checkpoint and not isinstance(error, CheckpointError):
                self.checkpoint.save()

    @property
    def n_workers(self) -> int:
        """How many fits can run at once."""
        return self._pool.n_workers

    @property
    def n_threads(self) -> int:
        """The threads that a search may use for fits of its own."""
        return 2 if self._n_jobs is None else effective_n_jobs(self._n_jobs)

    @property
    def n_fits(self) -> int:
        """Local values computed so far, those of a resumed checkpoint included."""
        return len(self.store) + self._n_outside_fits

    @property
    def pending(self) -> list[Family]:
        """The families that were submitted and not yet taken, oldest first."""
        return list(self._pending)

    def lookup(self, families: Sequence[Family]) -> np.ndarray:
        """The local value of each family, without the penalty. Pending fits finish first."""
        if self._stopped:
            return (self.store if self.score.costly else self.score).lookup(families)
        while self._pool.n_pending:
            self._collect()
        return self.store.fill(families, self._fit)

    def local_values(self, adjacency: np.ndarray) -> np.ndarray:
        """The `... x d` local values of `... x d x d` DAGs."""
        return self.lookup(of_graphs(adjacency)).reshape(adjacency.shape[:-1])

    def total(self, adjacency: np.ndarray) -> float:
        """The score of one `d x d` DAG."""
        return float(self.score.combine(self.local_values(adjacency), adjacency))

    def submit(self, families: Sequence[Family]) -> None:
        """Start fitting families without waiting. Each, known or not, is then taken once."""
        new = [
            family
            for family, row in dict(zip(families, self.store.find(families), strict=True)).items()
            if row < 0 and family not in self._pending
        ]
        self._pending += families
        if new and not self._stopped:
            check_deadline()
            self._pool.submit(self._tasks(Families.of(new)))

    def take(self, in_order: bool = True) -> tuple[Family, float]:
        """Wait for a submitted family, and return it with its local value.

        Args:
            in_order: Whether to take the oldest, so that what is taken does not depend on
                timing, or else whichever finishes first. Either way `store` gets each value as
                it finishes, so a repeatable search reads only the values that it has taken.
        """
        if not self._pending:
            raise ValueError("there is nothing to take: submit a family first")
        candidates = self._pending[:1] if in_order else self._pending
        while not self._stopped and (self.store.find(candidates) < 0).all():
            self._collect()
        family = self._pending.pop(int(np.argmax(self.store.find(candidates) >= 0)))
        return family, float((self if self._stopped else self.store).lookup([family])[0])

    def count_outside_fits(self, n_fits: int) -> None:
        """Count fits that a search made for itself."""
        self._n_outside_fits += n_fits
        self.on_fits()

    def stop(self) -> None:
        """Make no more costly fits: an unknown value is NaN from now on. Cheap ones go on."""
        self._stopped = True
        self._pending.clear()
        self._stack.enter_context(deadline(None))

    def _tasks(self, families: Families) -> list[Sequence[Family]]:
        tasks = self.score.tasks(families)
        # Thousands of cheap fits on a long table take long too.
        size = max(_LEAST_FITS_BETWEEN_CHECKS, _ROWS_BETWEEN_CHECKS // self.score.table.n_rows)
        if self.score.costly or len(families) <= size:
            return tasks
        return [task[at : at + size] for task in tasks for at in range(0, len(task), size)]

    def _fit(self, families: Families) -> Iterator[tuple[Sequence[Family], np.ndarray]]:
        check_deadline()
        self._pool.submit(self._tasks(families))
        while self._pool.n_pending:
            yield from self._pool.collect()
            self._after_fits()

    def _collect(self) -> None:
        for task, values in self._pool.collect():
            self.store.add(task, values)
        self._after_fits()

    def _after_fits(self) -> None:
        if self.checkpoint:
            self.checkpoint.save_if_due()
        self.on_fits()
        check_deadline()
