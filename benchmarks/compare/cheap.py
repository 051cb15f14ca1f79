"""Linear and discrete data: accuracy, score and time."""

import multiprocessing
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from benchmarks.common import cpdag_shd, in_new_process, timed
from botorch_causal import DrBO, OrderSearch
from botorch_causal.data import check_table
from botorch_causal.datasets import Dataset
from botorch_causal.graphs import shd
from botorch_causal.scores import resolve

SLOW_PEER_SECONDS = 30


def our_searches(scoring: str) -> dict:
    return {
        "BO alone": DrBO(scoring, refine=False, random_state=0),
        "order search alone": OrderSearch(scoring, random_state=0),
        "both": DrBO(scoring, random_state=0),
    }


def compare(
    name: str,
    datasets: list[Dataset],
    scoring: str,
    peers: dict[str, Callable],
    slow_peers: dict[str, Callable] | None = None,
) -> Iterator[dict]:
    """A row for each method. Scores are set against the first peer's, or else the truth's.

    Slow peers get the first data set only, and `SLOW_PEER_SECONDS`.
    """
    scores = [resolve(scoring, check_table(data))[0] for data, _ in datasets]
    # Equal variances identify the DAG itself; the other scores only its class.
    distance = (
        (lambda dag, truth: shd(dag, truth.to_numpy())) if scoring == "linear-ev" else cpdag_shd
    )
    found: dict[str, list[dict]] = {}
    for method, peer in peers.items():
        peer(datasets[0].data.iloc[:, :3])  # Imports are not timed.
        runs = (timed(peer, data) for data, _ in datasets)
        found[method] = [{"dag": dag, "seconds": seconds} for dag, seconds in runs]
    references = [truth.to_numpy() for _, truth in datasets]
    if found:
        references = [run["dag"] for run in next(iter(found.values()))]
    bar = np.array([score(dag) for score, dag in zip(scores, references, strict=True)])
    for method, estimator in our_searches(scoring).items():
        estimator.fit(datasets[0].data.iloc[:, :3])
        found[method] = [
            _ours(estimator, data, level) for (data, _), level in zip(datasets, bar, strict=True)
        ]
    for method, peer in (slow_peers or {}).items():
        try:
            (dag, seconds), _ = in_new_process(
                _warm, peer, datasets[0].data, seconds=SLOW_PEER_SECONDS + 3
            )
            found[method] = [{"dag": dag, "seconds": seconds}]
        except multiprocessing.TimeoutError:
            found[method] = []
    for method, runs in found.items():
        table = pd.DataFrame(runs, columns=["dag", "seconds", "reached", "evaluations"])
        lead = (
            np.array([score(dag) for score, dag in zip(scores, table.dag, strict=False)])
            - bar[: len(runs)]
        )
        errors = [
            distance(dag, truth) for dag, (_, truth) in zip(table.dag, datasets, strict=False)
        ]
        yield {
            "data": name,
            "method": method,
            "SHD": pd.Series(errors, dtype=float).mean(),
            "s": table.seconds.mean() if runs else f"over {SLOW_PEER_SECONDS}",
            "score lead": pd.Series(lead).median(),
            "no worse": f"{(lead > -0.01).sum()} of {len(runs)}",
            "s to match": float(table.reached.median()) if runs else np.nan,
            "BO evaluations": table.evaluations.mean() if runs else np.nan,
        }


def _ours(estimator, data: pd.DataFrame, level: float) -> dict:
    _, seconds = timed(estimator.fit, data)
    matched = estimator.history_.seconds[estimator.history_.best_score > level - 0.01]
    return {
        "dag": estimator.adjacency_matrix_.to_numpy(dtype=bool),
        "seconds": seconds,
        "reached": matched.min() if len(matched) else np.inf,
        "evaluations": estimator.n_evals_,
    }


def _warm(peer: Callable, data: pd.DataFrame) -> tuple:
    peer(data.iloc[:, :3])
    return timed(peer, data)
