"""The linear search: a race with FLOP to the same score, and how much the seed matters."""

import math
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.common import cpdag_shd, timed
from benchmarks.compare.peers import flop, flop_dag
from botorch_causal import OrderSearch
from botorch_causal.datasets import Dataset

SAME_SCORE = 1.0  # FLOP need only come this close; an edge costs 13.8.


def race(name: str, datasets: list[Dataset]) -> dict:
    """Medians over the tables, except for the mean SHDs."""
    OrderSearch("linear").fit(datasets[0].data.iloc[:, :3])  # Imports and compiling are not timed.
    runs = pd.DataFrame([_race_on(*dataset) for dataset in datasets])
    lead = runs.flop_s / runs.s

    def median(values: pd.Series) -> str:
        """A run that FLOP gave up on only bounds its time from below."""
        is_bound = values.where(runs.reached, np.inf).median() > values.median()
        return "over " * int(is_bound) + f"{values.median():.{2 if values.median() < 3 else 1}f}"

    return {
        "data": name,
        "our s": runs.s.median(),
        "our CPU s": runs.cpu_s.median(),
        "FLOP's s": median(runs.flop_s),
        "times faster": median(lead),
        "twice as fast on": f"{(lead >= 2).sum()} of {len(runs)}",
        "FLOP gets there on": int(runs.reached.sum()),
        "our SHD": runs.shd.mean(),
        "FLOP's SHD": runs.flop_shd.mean(),
        "no restarts: s": runs.first_s.median(),
        "no restarts: SHD": runs.first_shd.mean(),
    }


def _race_on(data: pd.DataFrame, truth: pd.DataFrame) -> dict:
    cpu_before = time.process_time()
    ours, seconds = timed(OrderSearch("linear", random_state=0).fit, data)
    cpu_seconds, limit = time.process_time() - cpu_before, max(3 * seconds, 1)
    values, tries, restarts = np.ascontiguousarray(data), [], 0
    # Only the last try is charged to FLOP, as if its user had known how many restarts to ask for.
    # Its own `timeout` can run on for minutes, so the last try is sized from the one before.
    while True:
        marks, flop_seconds = timed(flop, values, restarts)
        dag = flop_dag(marks)
        tries.append((flop_seconds, cpdag_shd(dag, truth)))
        reached = ours.score_graph(dag) > ours.best_score_ - SAME_SCORE
        if reached or flop_seconds > 0.8 * limit:
            break
        growth = 2 if flop_seconds < limit / 4 else limit / flop_seconds
        restarts = math.ceil(growth * (restarts + 1)) - 1
    return {
        "s": seconds,
        "cpu_s": cpu_seconds,
        "shd": cpdag_shd(ours.adjacency_matrix_, truth),
        "reached": reached,
        **dict(zip(("first_s", "first_shd"), tries[0], strict=True)),
        **dict(zip(("flop_s", "flop_shd"), tries[-1], strict=True)),
    }


def seeds(datasets: list[Dataset], n_seeds: int) -> Iterator[dict]:
    """For each table, how many seeds end on the best score of any seed or of the true graph."""
    for index, (data, truth) in enumerate(datasets):
        fits = [OrderSearch("linear", random_state=seed).fit(data) for seed in range(n_seeds)]
        scores = np.array([fit.best_score_ for fit in fits]) - fits[0].score_graph(truth)
        errors = [cpdag_shd(fit.adjacency_matrix_, truth) for fit in fits]
        shortfalls = max(scores.max(), 0) - scores
        yield {
            "table": index,
            "seeds on the best score": f"{(shortfalls < 0.01).sum()} of {n_seeds}",
            "worst shortfall": shortfalls.max(),
            "best score over the truth's": scores.max(),
            "its SHD": errors[scores.argmax()],
            "SHD, least and most": f"{min(errors)}, {max(errors)}",
        }
