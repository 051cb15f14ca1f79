"""A time limit that long loops anywhere in the package can observe."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from botorch_causal.compiled import clock

_END = ContextVar("end", default=math.inf)


class OutOfTime(Exception):
    """The time limit has passed."""


@contextmanager
def deadline(seconds: float | None) -> Iterator[None]:
    """Within this block, `check_deadline` raises once the time is up.

    Args:
        seconds: The time allowed, not counting compilation on first use. None lifts any limit.

    Example:
        >>> with deadline(-1):
        ...     check_deadline()
        Traceback (most recent call last):
        botorch_causal.deadline.OutOfTime
    """
    token = _END.set(math.inf if seconds is None else clock() + seconds)
    try:
        yield
    finally:
        _END.reset(token)


def check_deadline() -> None:
    """Raise `OutOfTime` if the innermost `deadline` has passed."""
    if clock() > _END.get():
        raise OutOfTime
