"""Order search beside peers at fixed settings: errors and time."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from benchmarks.common import cpdag_shd, timed
from botorch_causal import DrBO, OrderSearch
from botorch_causal.datasets import Dataset
from botorch_causal.graphs import shd


def compare(
    name: str, datasets: list[Dataset], scoring: str, peers: dict[str, Callable]
) -> Iterator[dict]:
    """A row for each method, with its means over the data sets."""
    ours = {
        "`OrderSearch`": OrderSearch(scoring, random_state=0),
        "`DrBO(refine=False)`": DrBO(scoring, refine=False, random_state=0),
    }
    methods = {label: _as_peer(estimator) for label, estimator in ours.items()} | peers
    # Equal variances identify the DAG itself; the other scores only its class.
    distance = shd if scoring == "linear-ev" else cpdag_shd
    for label, method in methods.items():
        method(datasets[0].data.iloc[:, :3])  # Imports and compiling are not timed.
        runs = [(*timed(method, data), truth) for data, truth in datasets]
        yield {
            "data": name,
            "method": label,
            "SHD": np.mean([distance(dag, truth) for dag, _, truth in runs]),
            "s": np.mean([seconds for _, seconds, _ in runs]),
        }


def _as_peer(estimator) -> Callable[[pd.DataFrame], np.ndarray]:
    return lambda data: estimator.fit(data).adjacency_matrix_.to_numpy(dtype=bool)
