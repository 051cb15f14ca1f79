"""Local fits through joblib."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy

import numpy as np

from botorch_causal.parallel import Pool
from botorch_causal.scores.base import Results, Runner, Score, run_here
from botorch_causal.scores.families import Family
from botorch_causal.scores.store import FamilyStore


@contextmanager
def workers(score: Score, n_jobs: int | None) -> Iterator[Runner]:
    """A `Runner` for `score` on `n_jobs` workers, for the length of the block.

    Each worker gets the score and its table once. A score that is not `costly` stays in this
    process, where a fit takes less time than a message to a worker.
    """
    uncached = copy(score)
    uncached.store, uncached.runner = FamilyStore(0), run_here
    with Pool(uncached.compute, n_jobs if score.costly else 1) as pool:

        def run(score: Score, tasks: list[Sequence[Family]]) -> Results:
            for finished in pool.run(tasks):
                families = [family for task, _ in finished for family in task]
                yield families, np.concatenate([values for _, values in finished])

        yield run_here if pool.in_process else run
