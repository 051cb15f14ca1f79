"""The largest and smallest jobs, each in a fresh process."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import botorch_causal
from benchmarks.common import cpdag_shd, in_new_process, public, simulated, standardised, timed
from botorch_causal.datasets import Dataset


def _fit(estimator: str, dataset: Dataset) -> dict:
    search = getattr(botorch_causal, estimator)("linear", random_state=0)
    _, seconds = timed(search.fit, dataset.data)
    return {
        "s": seconds,
        "CPDAG SHD": cpdag_shd(search.adjacency_matrix_, dataset.graph),
        "true edges": int(dataset.graph.to_numpy().sum()),
        "score over the truth's": search.best_score_ - search.score_graph(dataset.graph),
    }


def _row(name: str, estimator: str, dataset: Dataset) -> dict:
    figures, peak = in_new_process(_fit, estimator, dataset)
    return {"data": name, "estimator": estimator, **figures, "peak memory, GB": peak}


def scale(folder: Path | None) -> Iterator[dict]:
    for name, estimator in (
        ("1000ER1", "OrderSearch"),
        ("1000ER2", "OrderSearch"),
        ("200ER2", "DrBO"),
    ):
        yield _row(name, estimator, standardised(simulated(name, 0, variances="unequal")))
    if folder:
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
            yield _row("sachs, first call ever", "DrBO", public(folder, "sachs"))
            yield _row("sachs, later", "DrBO", public(folder, "sachs"))
