"""Threads and processes on this machine."""

import pickle
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, wrap_non_picklable_objects
from joblib.externals.loky.backend import resource_tracker
from joblib.parallel import BatchedCalls, LokyBackend, MultiprocessingBackend, ThreadingBackend


class Workers(NamedTuple):
    """How to start an item, and how many can run at once just now."""

    submit: Callable[[Any], Future]
    capacity: Callable[[], int]


@contextmanager
def local_workers(function: Callable, backend: Any, n_jobs: int) -> Iterator[Workers]:
    """Run `function` on a joblib backend. Processes read it from a file, once each."""
    unfinished: set[Future] = set()

    def submit(item: Any) -> Future:
        future: Future = Future()
        unfinished.add(future)
        call = BatchedCalls([(function, (item,), {})], backend.get_nested_backend())
        backend.submit(call, callback=partial(finish, future))
        return future

    def finish(future: Future, outcome: Any) -> None:
        unfinished.discard(future)
        try:
            future.set_result(backend.retrieve_result_callback(outcome)[0])
        except BaseException as error:
            future.set_exception(error)

    with ExitStack() as stack:
        if isinstance(backend, LokyBackend | MultiprocessingBackend):
            function = partial(_call_stored, stack.enter_context(_stored(pickled(function))))
        elif not isinstance(backend, ThreadingBackend):
            raise ValueError(
                f"joblib's {type(backend).__name__} is not supported. Use the backend 'loky', "
                "'multiprocessing', 'threading' or 'dask'."
            )
        stack.enter_context(Parallel(n_jobs, backend=backend))
        try:
            yield Workers(submit, lambda: n_jobs)
        finally:
            if unfinished:
                backend.abort_everything(ensure_ready=False)


def pickled(function: Callable) -> bytes:
    """`function` for another process, lambdas and a notebook's functions included."""
    try:
        return pickle.dumps(wrap_non_picklable_objects(function, keep_wrapper=False))
    except (pickle.PicklingError, TypeError) as error:
        raise ValueError(
            f"the score or another setting cannot be sent to worker processes ({error}). Open "
            "files and connections inside the function, or use joblib's 'threading' backend."
        ) from error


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
