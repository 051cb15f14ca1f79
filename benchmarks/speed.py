"""The default's seconds and memory through each interface, with `"linear"` as a baseline."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.accuracy.simulations import simulate
from benchmarks.common import FIRST_SEED, in_new_process, parser, print_table, timed
from botorch_causal import DrBO, OrderSearch, bootstrap

SIZES = {
    "small": [(kind, 10, 1000, 1.5) for kind in ("Gaussian", "joint", "mixed types")],
    "medium": [
        (kind, 20, 5000, 1.5) for kind in ("Gaussian", "non-Gaussian", "joint", "mixed types")
    ],
    "long": [("curved", 10, rows, 1.5) for rows in (10_000, 100_000)],
    "large": [(kind, 100, 10_000, 1.5) for kind in ("Gaussian", "curved")],
    "wide": [("Gaussian", 1000, 1000, 1.0)],
}


def measure(kind: str, n_nodes: int, n_rows: int, density: float) -> dict:
    table, truth = simulate(kind, FIRST_SEED, n_nodes, n_rows, density)
    baseline = OrderSearch("mixed" if kind == "mixed types" else "linear", random_state=0)
    for estimator in (baseline, DrBO()):  # Loading compiled code is not timed.
        estimator.fit(table.iloc[:200, :4])
    found, seconds = timed(DrBO(random_state=0).fit, table)
    joined, true = (np.asarray(graph + graph.T) > 0 for graph in (found.adjacency_matrix_, truth))
    row = {"kind": kind, "columns": n_nodes, "rows": n_rows, "`DrBO()`, s": seconds}
    row |= {"fits": found.n_fits_, "extra or missed": int((joined != true).sum()) // 2}
    return row | {"linear, s": timed(baseline.fit, table)[1]}


def interfaces(n_nodes: int, n_rows: int, n_resamples: int) -> dict:
    table = simulate("curved", FIRST_SEED, n_nodes, n_rows).data.add_prefix("x")
    row = {"columns": n_nodes, "rows": n_rows}
    row["`DrBO()`"] = timed(DrBO(random_state=0).fit, table)[1]
    row["`OrderSearch()`"] = timed(OrderSearch(random_state=0).fit, table)[1]
    row[f"`bootstrap`, {n_resamples} resamples, 2 workers"] = timed(
        lambda: bootstrap(DrBO(), table, n_resamples, random_state=0, n_jobs=2)
    )[1]
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "table.csv"), index=False)
        command = [sys.executable, "-m", "botorch_causal", "discover", str(path)]
        row["command"] = timed(lambda: subprocess.run(command, check=True, capture_output=True))[1]
    return row


def main(argv: list[str] | None = None) -> None:
    options = parser(__doc__, [*SIZES, "interfaces"]).parse_args(argv)
    if options.smoke:
        print_table("Speed", [measure("Gaussian", 4, 200, 1.0)])
        return
    runs = (in_new_process(measure, *size) for name in options.only for size in SIZES.get(name, []))
    print_table("Speed", (row | {"peak GB": memory} for row, memory in runs))
    if "interfaces" in options.only:
        DrBO().fit(simulate("curved", 0, 4, 200).data)
        print_table("Seconds", (interfaces(*size, 100) for size in [(10, 1000)]))


if __name__ == "__main__":
    main()
