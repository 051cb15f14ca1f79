"""Every score through the estimators, the parts and the command line, and large tables."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import botorch_causal
from benchmarks.common import in_new_process, parser, print_table, simulated, timed
from botorch_causal.scores import NAMED

_SIZES = {"small": (8, 500), "large": (30, 10_000)}
_COSTLY_SIZES = {
    "flexible": {"small": (8, 500), "large": (20, 5000)},
    "gp": {"small": (6, 500), "large": (5, 5000)},
    "gp-paper": {"small": (5, 300)},
    "logistic": {"small": (8, 500), "large": (20, 5000)},
}
_LEVELS = {"logistic": 2, "discrete": 3, "bdeu": 3}
# Ten times the usual 20 columns, 10,000 rows or 5 levels, and beyond.
_LARGE_TABLES = [
    ("linear", 200, 10_000, 0),
    ("linear", 20, 1_000_000, 0),
    ("basis", 20, 100_000, 0),
    ("discrete", 20, 100_000, 50),
    ("discrete", 200, 2000, 3),
]


def table_for(scoring: str, d: int, n: int, levels: int = 0) -> pd.DataFrame:
    """Simulated data of the kind that a score is for."""
    curved = scoring in ("gp", "gp-paper", "basis")
    data = simulated(f"{d}ER1", 1, n, nonlinear=curved, standardise=scoring != "linear-ev").data
    levels = levels or _LEVELS.get(scoring, 3 * (scoring == "mixed"))
    for name in data.columns[:: 2 if scoring == "mixed" else 1] if levels else ():
        data[name] = pd.qcut(data[name], levels, labels=[f"level {i}" for i in range(levels)])
    return data


def through_estimator(name: str, scoring: str, data: pd.DataFrame) -> None:
    getattr(botorch_causal, name)(scoring, random_state=0).fit(data)


def through_parts(scoring: str, data: pd.DataFrame) -> None:
    """256 evaluations of a hand-made trust-region loop."""
    from botorch_causal.generation import TrustRegion
    from botorch_causal.models import ContinualTrainer, DropoutNets
    from botorch_causal.optim import AskTellLoop
    from botorch_causal.spaces import SearchSpace

    score = NAMED[scoring]().fit(data)
    space = SearchSpace(score.n_nodes)
    trainer = ContinualTrainer(DropoutNets(score.n_nodes, space.tau))
    loop = AskTellLoop(score, trainer, TrustRegion(space, n_candidates=2048), batch_size=32)
    for _ in range(8):
        loop.step()


def through_command(scoring: str, path: Path) -> None:
    command = [sys.executable, "-m", "botorch_causal", "discover", path, "--scoring", scoring]
    subprocess.run(command, check=True, capture_output=True)


def every_score(smoke: bool) -> Iterator[dict]:
    for scoring in ["mixed"] if smoke else NAMED:
        ways = {name: partial(through_estimator, name, scoring) for name in ("OrderSearch", "DrBO")}
        ways["parts"] = partial(through_parts, scoring)
        ways["DrBO"](table_for(scoring, 3, 100))  # Loads compiled code.
        for d, n in [(4, 100)] if smoke else _COSTLY_SIZES.get(scoring, _SIZES).values():
            data = table_for(scoring, d, n)
            row = {"score": scoring, "columns": d, "rows": n}
            row |= {f"{name}, s": timed(way, data)[1] for name, way in ways.items()}
            with tempfile.TemporaryDirectory() as folder:
                data.to_csv(path := Path(folder, "table.csv"), index=False)
                row["command, s"] = np.nan if smoke else timed(through_command, scoring, path)[1]
            yield row


def _large_table(scoring: str, d: int, n: int, levels: int) -> float:
    through_estimator("OrderSearch", scoring, table_for(scoring, 3, 100))  # Loads compiled code.
    return timed(through_estimator, "OrderSearch", scoring, table_for(scoring, d, n, levels))[1]


def large_tables() -> Iterator[dict]:
    for case in _LARGE_TABLES:
        row = dict(zip(("score", "columns", "rows", "levels"), case, strict=True))
        row["s"], row["peak GB"] = in_new_process(_large_table, *case)
        yield row


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__, ["scores", "large"]).parse_args(arguments)
    if "scores" in options.only:
        print_table("Every score through every interface", every_score(options.smoke))
    if "large" in options.only and not options.smoke:
        print_table("Large tables", large_tables())


if __name__ == "__main__":
    main()
