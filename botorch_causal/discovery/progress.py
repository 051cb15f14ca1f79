"""Progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import math
import sys
import time
from collections.abc import Callable

from tqdm import tqdm

_SECONDS_BETWEEN_FRAMES, _SECONDS_BETWEEN_LINES = 0.1, 30.0
_WITH_TOTAL = "{desc}: {n:,}/{total:,} {unit}{postfix} |{bar}| {elapsed}<{remaining}"
_WITHOUT_TOTAL = "{desc}{postfix} [{elapsed}]"


class Progress:
    """Shows one named task at a time.

    Args:
        verbose: Whether to show anything.
        unit: What a task's total counts.

    Attributes:
        done: How much of the task's total is done.
    """

    def __init__(self, verbose: bool, unit: str = "DAGs") -> None:
        self._verbose, self._unit = verbose, unit
        self._bar: tqdm | None = None
        self._title, self._due, self.done = "", math.inf, 0

    def begin(self, title: str, total: int | None = None) -> None:
        """End the last task, and start one of `total` units if that is known."""
        self.close()
        if not self._verbose:
            return
        self._title, self._total, self.done = title, total, 0
        self._details: Callable[[], str] = str
        self._started = time.monotonic()
        if on_terminal():
            layout = _WITH_TOTAL if total else _WITHOUT_TOTAL
            self._bar = tqdm(desc=title, total=total, unit=self._unit, bar_format=layout)
        self._due = self._started + (0 if self._bar is not None else _SECONDS_BETWEEN_LINES)

    def show(self, details: Callable[[], str] = str) -> None:
        """Note that work was done. `details` is called only when it is time to show them."""
        self._details = details
        if time.monotonic() >= self._due:
            self._write()

    def close(self) -> None:
        """End the task, and leave its last state on the screen."""
        if self._title:
            self._write()
        if self._bar is not None:
            self._bar.close()
        self._bar, self._title, self._due = None, "", math.inf

    def _write(self) -> None:
        now = time.monotonic()
        if self._bar is not None:
            self._bar.n, self._due = self.done, now + _SECONDS_BETWEEN_FRAMES
            self._bar.set_postfix_str(self._details())
            return
        count = f"{self.done:,}/{self._total:,} {self._unit}" if self._total else ""
        parts = filter(None, [count, self._details(), f"{now - self._started:.1f} s"])
        say(f"{self._title}: {', '.join(parts)}")
        self._due = now + _SECONDS_BETWEEN_LINES


def on_terminal() -> bool:
    """Whether a person is watching standard error."""
    return sys.stderr is not None and sys.stderr.isatty()


def say(line: str) -> None:
    """Write a line to standard error, above any bar."""
    tqdm.write(line, file=sys.stderr)


def score_text(score: float) -> str:
    """A score to six significant digits, and at least one decimal."""
    if not math.isfinite(score):
        return "not known"
    digits_before_point = math.floor(math.log10(abs(score) or 1)) + 1
    return f"{score:,.{max(1, 6 - digits_before_point)}f}"
