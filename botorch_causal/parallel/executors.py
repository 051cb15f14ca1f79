"""A `concurrent.futures.Executor` for each joblib backend, whose workers hold one function."""

import os
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple
from uuid import uuid4

from joblib import cpu_count, parallel_config, wrap_non_picklable_objects
from joblib.externals.loky import ProcessPoolExecutor
from joblib.parallel import LokyBackend, MultiprocessingBackend, ThreadingBackend

# A process whose parent was killed leaves after this long.
_IDLE_SECONDS = 300
_held: Callable  # In a worker process, the function that it was given.


class Workers(NamedTuple):
    """An executor, the function to submit to it, and how many calls it can run just now."""

    executor: Executor
    function: Callable[[Any], Any]
    capacity: Callable[[], int]


def is_dask(backend: Any) -> bool:
    """Whether this is joblib's Dask backend, which cannot be imported without Dask."""
    return hasattr(backend, "client")


def workers(function: Callable, backend: Any, n_jobs: int) -> AbstractContextManager[Workers]:
    """Workers of the kind that `backend` stands for. Leaving the block abandons running calls."""
    if is_dask(backend):
        return _cluster(function, backend)
    if isinstance(backend, LokyBackend | MultiprocessingBackend):
        return _processes(function, backend, n_jobs)
    if isinstance(backend, ThreadingBackend):
        return _threads(function, n_jobs)
    raise ValueError(
        f"joblib's {type(backend).__name__} is not supported. Use the backend 'loky', "
        "'multiprocessing', 'threading' or 'dask'."
    )


@contextmanager
def _threads(function: Callable, n_jobs: int) -> Iterator[Workers]:
    executor = ThreadPoolExecutor(n_jobs, initializer=_nest_in_threads)
    try:
        yield Workers(executor, function, lambda: n_jobs)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _processes(function: Callable, backend: Any, n_jobs: int) -> Iterator[Workers]:
    # The workers share the cores between their BLAS and OpenMP threads, as joblib's do.
    chosen, share = backend.inner_max_num_threads, max(1, cpu_count() // n_jobs)
    env = {
        name: str(chosen or os.environ.get(name, share)) for name in backend.MAX_NUM_THREADS_VARS
    }
    executor = ProcessPoolExecutor(
        n_jobs, timeout=_IDLE_SECONDS, initializer=_hold, initargs=(_pickled(function),), env=env
    )
    try:
        yield Workers(executor, _call_held, lambda: n_jobs)
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _cluster(function: Callable, backend: Any) -> Iterator[Workers]:
    # Scattered data is lost with the workers that hold it. A plugin is kept by the scheduler,
    # which gives it to every worker that joins or restarts.
    from botorch_causal.parallel.dask_plugin import Holder, call_held

    client, name = backend.client, f"botorch_causal-{uuid4().hex}"
    plugin = Holder(_pickled(function))
    executor = client.get_executor(pure=False, **backend.submit_kwargs)

    @lru_cache(maxsize=1)
    def count_threads(second: int) -> int:
        # A cluster may grow, or have no worker for a while. Asking takes time, so once a second.
        return max(1, sum(client.nthreads().values()))

    try:
        client.register_plugin(plugin, name=name)
        yield Workers(executor, partial(call_held, name), lambda: count_threads(int(time.time())))
    finally:
        executor.shutdown(wait=False)
        # A worker that has just died cannot answer, which must not cost the run its result.
        with suppress(OSError, ValueError):
            client.unregister_worker_plugin(name)


def _pickled(function: Callable) -> bytes:
    """`function` for another process, lambdas and a notebook's functions included."""
    try:
        return pickle.dumps(wrap_non_picklable_objects(function, keep_wrapper=False))
    except (pickle.PicklingError, TypeError) as error:
        raise ValueError(
            f"the score or another setting cannot be sent to worker processes ({error}). Open "
            "files and connections inside the function, or use joblib's 'threading' backend."
        ) from error


def _nest_in_threads() -> None:
    """Keep a user's own `n_jobs`, such as a regressor's, from starting processes in a worker."""
    parallel_config(backend="threading")


def _hold(content: bytes) -> None:
    global _held
    _nest_in_threads()
    # Unpickled at the first call, whose future then carries any error back to the user.
    _held = lru_cache(maxsize=1)(partial(pickle.loads, content))


def _call_held(item: Any) -> Any:
    return _held()(item)
