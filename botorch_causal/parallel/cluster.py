"""Workers of a Dask cluster."""

import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import Any
from uuid import uuid4

from distributed import WorkerPlugin, get_worker

from botorch_causal.parallel.local import Workers, pickled


@contextmanager
def cluster_workers(function: Callable, backend: Any) -> Iterator[Workers]:
    """Run `function` on the cluster behind joblib's Dask backend.

    Scattered data is lost with the workers that hold it. A plugin is kept by the scheduler,
    which gives it to every worker that joins or restarts.
    """
    client, name = backend.client, f"botorch_causal-{uuid4().hex}"
    plugin = _Holder(pickled(function))
    executor = client.get_executor(pure=False, **backend.submit_kwargs)

    @lru_cache(maxsize=1)
    def count_threads(second: int) -> int:
        # A cluster may grow, or have no worker for a while. Asking takes time, so once a second.
        return max(1, sum(client.nthreads().values()))

    try:
        client.register_plugin(plugin, name=name)
        submit = partial(executor.submit, _call_held, name)
        yield Workers(submit, lambda: count_threads(int(time.monotonic())))
    finally:
        executor.shutdown(wait=False)
        # A worker that has just died cannot answer, which must not cost the run its result.
        with suppress(OSError, ValueError):
            client.unregister_worker_plugin(name)


class _Holder(WorkerPlugin):
    def __init__(self, content: bytes) -> None:
        self.content = content

    def setup(self, worker: Any) -> None:
        self.function, self.content = pickle.loads(self.content), b""


def _call_held(name: str, item: Any) -> Any:
    holder: Any = get_worker().plugins[name]
    return holder.function(item)
