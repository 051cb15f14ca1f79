"""Keeping a function on every worker of a Dask cluster."""

import pickle
from typing import Any

from distributed import WorkerPlugin, get_worker


class Holder(WorkerPlugin):
    """Unpickles a function on each worker that it reaches."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def setup(self, worker: Any) -> None:
        self.function, self.content = pickle.loads(self.content), b""


def call_held(name: str, item: Any) -> Any:
    """On a worker: call the function of the `Holder` registered as `name`."""
    holder: Any = get_worker().plugins[name]
    return holder.function(item)
