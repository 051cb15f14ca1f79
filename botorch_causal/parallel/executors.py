"""A `concurrent.futures.Executor` for each joblib backend, whose workers hold one function."""

import os
import pickle
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from joblib import cpu_count, parallel_config, wrap_non_picklable_objects
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend import resource_tracker
from joblib.parallel import LokyBackend, MultiprocessingBackend, ThreadingBackend

# Processes take seconds to start, so the last run's wait this long for another.
_IDLE_SECONDS = 300
_idle: list[tuple[Any, ProcessPoolExecutor]] = []


class Workers(NamedTuple):
    """An executor and the function to submit to it.

    Attributes:
        capacity: Says how many calls can run at once just now.
        abandon: Ends the calls that are running, where that is possible.
    """

    executor: Executor
    function: Callable[[Any], Any]
    capacity: Callable[[], int]
    abandon: Callable[[], None] = lambda: None


def is_dask(backend: Any) -> bool:
    """Whether this is joblib's Dask backend, which cannot be imported without Dask."""
    return hasattr(backend, "client")


def workers(function: Callable, backend: Any, n_jobs: int) -> AbstractContextManager[Workers]:
    """Workers of the kind that `backend` stands for. They last as long as the block."""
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
    with _stored(_pickled(function)) as path:
        kind = os.getpid(), n_jobs, env
        executor = _idle_executor(kind) or ProcessPoolExecutor(
            n_jobs, timeout=_IDLE_SECONDS, initializer=_nest_in_threads, env=env
        )
        kill = partial(executor.shutdown, kill_workers=True)
        try:
            yield Workers(executor, partial(_call_stored, path), lambda: n_jobs, kill)
        finally:
            _idle[:] = [(kind, executor)]


def _idle_executor(kind: Any) -> ProcessPoolExecutor | None:
    """The last run's executor, if it is of this kind and still takes work."""
    with suppress(IndexError, RuntimeError):
        its_kind, executor = _idle.pop()
        if its_kind == kind:
            executor.submit(int)
            return executor
    return None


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


@contextmanager
def _stored(content: bytes) -> Iterator[Path]:
    folder = tempfile.mkdtemp(prefix="botorch_causal-")
    # The file holds the user's table. The tracker removes it even if this process is killed.
    resource_tracker.register(folder, "folder")
    try:
        path = Path(folder, "function")
        path.write_bytes(content)
        yield path
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        resource_tracker.unregister(folder, "folder")


def _call_stored(path: Path, item: Any) -> Any:
    return _load(path)(item)


@lru_cache(maxsize=1)
def _load(path: Path) -> Callable:
    return pickle.loads(path.read_bytes())
