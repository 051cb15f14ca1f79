"""The largest and smallest jobs, each in a fresh process."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import cpdag_shd, in_new_process, simulated, standardised, timed
from botorch_causal import OrderSearch


def _fit(name: str) -> dict:
    data, truth = standardised(simulated(name, 0, variances="unequal"))
    truth = truth.astype(bool)
    OrderSearch("linear").fit(data.iloc[:, :3])  # Compiling is not timed.
    search, seconds = timed(OrderSearch("linear", random_state=0).fit, data)
    return {
        "s": seconds,
        "true edges": int(truth.to_numpy().sum()),
        "SHD": cpdag_shd(search.adjacency_matrix_, truth),
        "score over the truth's": search.best_score_ - search.score_graph(truth),
    }


def scale() -> Iterator[dict]:
    """Large sparse tables. The peak includes the simulation and the checks of the result."""
    for name in ("1000ER1", "1000ER2", "5000ER1"):
        figures, peak = in_new_process(_fit, name)
        yield {"data": name, **figures, "peak GB": peak}


def first_use(folder: Path | None) -> Iterator[dict]:
    """A whole Python process that fits `sachs`, with an empty cache of compiled code and again."""
    for estimator in ('OrderSearch("linear")', "DrBO()") if folder else ():
        script = (
            f"import sys, pandas; from botorch_causal import DrBO, OrderSearch;"
            f"{estimator}.fit(pandas.read_csv(sys.argv[1]))"
        )
        command = [sys.executable, "-c", script, folder / "sachs" / "data.csv"]
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
            first, later = (timed(subprocess.check_call, command)[1] for _ in range(2))
        yield {"estimator": f"`{estimator}`", "first run, s": first, "later, s": later}
