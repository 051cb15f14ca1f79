"""Handing out items, and collecting results as they finish."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from itertools import islice
from typing import Any

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend

from botorch_causal.deadline import check_deadline
from botorch_causal.parallel.local import Workers, local_workers

_SECONDS_BETWEEN_CHECKS = 0.1


class Pool(AbstractContextManager):
    """Workers of the active joblib backend that all hold one function.

    The function, with any data bound to it, goes to each worker once. `joblib.Parallel` would
    send it with every call, and polls for results, which is slow for many small batches.
    Leaving the block abandons the items that are still running.

    Args:
        function: Takes one item. It may be a lambda or come from a notebook.
        n_jobs: As in joblib. With one worker, items run in this process.
    """

    def __init__(self, function: Callable[[Any], Any], n_jobs: int | None) -> None:
        self._function, self._n_jobs = function, effective_n_jobs(n_jobs)
        self._backend, configured = get_active_backend()
        self._on_dask = type(self._backend).__name__ == "DaskDistributedBackend"
        self._stack = ExitStack()
        # A cluster that has one worker now may have more soon.
        self.in_process = ((n_jobs or configured) if self._on_dask else self._n_jobs) == 1

    def __exit__(self, *error: Any) -> None:
        self._stack.close()

    def run(self, items: Iterable[Any]) -> Iterator[list[tuple[Any, Any]]]:
        """Yield the `(item, result)` pairs that have finished since the last yield.

        After a failure no more items start. Those that are running finish and are yielded, and
        then the error of the earliest item is raised, as it would be in one process.
        """
        if self.in_process:
            yield from ([(item, self._function(item))] for item in items)
            return
        waiting = enumerate(items)
        running: dict[Future, tuple[int, Any]] = {}
        errors: dict[int, BaseException] = {}
        finished: list[tuple[Any, Any]] = []
        while True:
            # Only idle workers get an item, so there is never a queue to drain.
            n_idle = 0 if errors else max(0, self._workers.capacity() - len(running))
            for index, item in islice(waiting, n_idle):
                running[self._workers.submit(item)] = index, item
            if finished:
                yield finished
                finished = []
            if not running:
                break
            for future in self._first_done(running):
                index, item = running.pop(future)
                if error := future.exception():
                    errors[index] = error
                else:
                    finished.append((item, future.result()))
        if errors:
            raise errors[min(errors)]

    def _first_done(self, futures: Iterable[Future]) -> set[Future]:
        with self._backend.retrieval_context():
            while not (done := wait(futures, _SECONDS_BETWEEN_CHECKS, FIRST_COMPLETED).done):
                check_deadline()
        return done

    @cached_property
    def _workers(self) -> Workers:
        """Started on first use."""
        if self._on_dask:
            from botorch_causal.parallel.cluster import cluster_workers

            return self._stack.enter_context(cluster_workers(self._function, self._backend))
        return self._stack.enter_context(local_workers(self._function, self._backend, self._n_jobs))
