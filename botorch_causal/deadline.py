"""A time limit that long loops anywhere in the package can observe."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_END = ContextVar("end", default=math.inf)


class OutOfTime(Exception):
    """The time limit has passed."""


@contextmanager
def deadline(seconds: float | None) -> Iterator[None]:
    """Within this block, `check_deadline` raises once `seconds` have passed; never if None."""
    token = _END.set(math.inf if seconds is None else time.monotonic() + seconds)
    try:
        yield
    finally:
        _END.reset(token)


def check_deadline() -> None:
    if time.monotonic() > _END.get():
        raise OutOfTime
