"""Local fits through joblib."""

from collections.abc import Iterator
from contextlib import contextmanager

from botorch_causal.scores.base import Runner, Score, run_here


@contextmanager
def workers(score: Score, n_jobs: int | None) -> Iterator[Runner]:
    """A `Runner` for `score` on `n_jobs` workers, for the length of the block."""
    yield run_here
