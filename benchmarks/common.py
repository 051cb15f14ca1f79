"""What the benchmarks share: options, data sets, timing and tables."""

import argparse
import resource
import time
import warnings
from collections.abc import Callable, Iterable
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from botorch_causal.datasets import Dataset, random_dag, simulate_linear, simulate_nonlinear
from botorch_causal.graphs import cpdag, shd

# Defaults were tuned on seeds under 100, so benchmarks use later ones.
FIRST_SEED = 1000


def parser(description: str, parts: Iterable[str] = ()) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, help="the folder of public data sets")
    options.add_argument("--smoke", action="store_true", help="a tiny run that measures nothing")
    if parts := list(parts):
        options.add_argument("--only", nargs="+", choices=parts, default=parts)
    return options


def simulated(name: str, index: int, n_rows: int = 1000, nonlinear: bool = False, **how) -> Dataset:
    """Data set number `index` of a family such as "30ER8", with its columns shuffled."""
    n_nodes, density = map(int, name.split("ER"))
    graph = random_dag(n_nodes, density, random_state=FIRST_SEED + index)
    simulate = simulate_nonlinear if nonlinear else simulate_linear
    return simulate(graph, n_rows, random_state=FIRST_SEED + index, **how)


def public(folder: Path, name: str, index: int = 0) -> Dataset:
    """A public set with its columns shuffled, since their order may give the graph away."""
    data = pd.read_csv(folder / name / "data.csv", keep_default_na=False)
    graph = pd.DataFrame(0, data.columns, data.columns)
    for source, target in pd.read_csv(folder / name / "edges.csv").itertuples(index=False):
        graph.loc[source, target] = 1
    return shuffled(Dataset(data, graph), index)


def shuffled(dataset: Dataset, index: int) -> Dataset:
    names = np.random.default_rng(FIRST_SEED + index).permutation(dataset.data.columns)
    return Dataset(dataset.data[names], dataset.graph.loc[names, names])


def standardised(dataset: Dataset) -> Dataset:
    return dataset._replace(data=(dataset.data - dataset.data.mean()) / dataset.data.std(ddof=0))


def with_hidden_factors(dataset: Dataset, n_factors: int = 5) -> Dataset:
    """Add unobserved factors to every column, so that no sparse graph fits the table."""
    (n, d), rng = dataset.data.shape, np.random.default_rng(FIRST_SEED)
    factors = rng.standard_normal((n, n_factors)) @ rng.normal(0, 0.7, (n_factors, d))
    return standardised(dataset._replace(data=dataset.data + factors))


def cpdag_shd(dag: np.ndarray | pd.DataFrame, truth: pd.DataFrame) -> int:
    return shd(cpdag(np.asarray(dag)), cpdag(truth.to_numpy()))


def timed(function: Callable, *arguments) -> tuple:
    """The result of a call, and its wall-clock seconds."""
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def in_new_process(function: Callable, *arguments, seconds: float | None = None) -> tuple:
    """The result of a call made in a fresh process, and that process's peak memory in GB.

    Raises:
        multiprocessing.TimeoutError: After `seconds`.
    """
    with get_context("spawn").Pool(1) as pool:
        return pool.apply_async(_with_peak_memory, (function, arguments)).get(seconds)


def _with_peak_memory(function: Callable, arguments: tuple) -> tuple:
    warnings.simplefilter("ignore")
    result = function(*arguments)
    # Linux carries `ru_maxrss` over from the parent, but starts this figure afresh.
    status = Path("/proc/self/status")
    if status.exists():
        return result, int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def print_table(title: str, rows: Iterable[dict]) -> None:
    """Print rows as Markdown, each as soon as it is ready."""
    print(f"\n### {title}\n")
    for index, row in enumerate(rows):
        if index == 0:
            print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(map(_cell, row.values())) + " |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        if not np.isfinite(value):
            return "-" if np.isnan(value) else "never"
        return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 3 else 2}f}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)
