"""Handing out items, and collecting results as they finish."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from typing import Any

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend

from botorch_causal.deadline import check_deadline
from botorch_causal.parallel.executors import Workers, is_dask, workers

_SECONDS_BETWEEN_CHECKS = 0.1


class Pool(AbstractContextManager):
    """Workers that all hold one function, of the kind that `joblib.parallel_config` names.

    The function, with any data bound to it, goes to each worker once. Workers start on first
    use, and leaving the block abandons the items that are still running. After a failure no more
    items start: those that are running finish and are collected, and then the error of the
    earliest item is raised, as it would be in one process.

    Args:
        function: Takes one item. It may be a lambda or come from a notebook.
        n_jobs: As in joblib. With one worker, items run in this process as they are collected.

    Example:
        >>> with Pool(abs, n_jobs=1) as pool:
        ...     list(pool.run([-2, 3]))
        [(-2, 2), (3, 3)]
    """

    def __init__(self, function: Callable[[Any], Any], n_jobs: int | None) -> None:
        self._function, self._n_jobs = function, effective_n_jobs(n_jobs)
        self._backend, configured = get_active_backend()
        # A cluster that has one worker now may have more soon.
        self.in_process = ((n_jobs or configured) if is_dask(self._backend) else self._n_jobs) == 1
        self._stack = ExitStack()
        self._waiting: deque[Any] = deque()
        self._running: dict[Future, Any] = {}  # in the order of submission, failed ones included

    def __exit__(self, *error: Any) -> None:
        with self._stack:
            if not all(future.done() for future in self._running):
                self._workers.abandon()

    @property
    def n_workers(self) -> int:
        """How many items can run at once. A cluster's number may change."""
        return 1 if self.in_process else self._workers.capacity()

    @property
    def n_pending(self) -> int:
        """Items submitted and not yet collected."""
        return len(self._waiting) + len(self._running)

    def submit(self, items: Iterable[Any]) -> None:
        """Queue items, and start as many as there are idle workers."""
        self._waiting.extend(items)
        if not self.in_process:
            self._start()

    def collect(self) -> list[tuple[Any, Any]]:
        """Wait for a pending item, and return all the `(item, result)` pairs that are ready."""
        if self.in_process:
            item = self._waiting.popleft()
            return [(item, self._function(item))]
        while not (ready := [f for f in self._running if f.done() and not f.exception()]):
            self._start()
            if busy := [future for future in self._running if not future.done()]:
                with self._backend.retrieval_context():
                    if not wait(busy, _SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED).done:
                        check_deadline()
            elif all(future.exception() for future in self._running):
                next(iter(self._running)).result()
        results = [(self._running.pop(future), future.result()) for future in ready]
        self._start()
        return results

    def run(self, items: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        """Submit items, and yield each `(item, result)` as it finishes."""
        self.submit(items)
        while self.n_pending:
            yield from self.collect()

    def _start(self) -> None:
        # Only idle workers get an item, so there is never a queue to drain.
        done = [future for future in self._running if future.done()]
        if self._waiting and not any(future.exception() for future in done):
            executor, function, capacity, _ = self._workers
            for _ in range(min(len(self._waiting), capacity() - len(self._running) + len(done))):
                item = self._waiting.popleft()
                self._running[executor.submit(function, item)] = item

    @cached_property
    def _workers(self) -> Workers:
        return self._stack.enter_context(workers(self._function, self._backend, self._n_jobs))
