"""Other libraries' searches. But for FLOP, each takes a DataFrame and returns a boolean DAG."""

import contextlib
import io
import logging
import random

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits


def flop(values: np.ndarray, restarts: int) -> np.ndarray:
    """FLOP's own output, so that `flop_dag` can be left out of its time."""
    import flopsearch

    return flopsearch.flop(values, 2.0, restarts=restarts)


def flop_dag(marks: np.ndarray) -> np.ndarray:
    return extension(marks > 0)


def dagma(data: pd.DataFrame) -> np.ndarray:
    from dagma.linear import DagmaLinear

    # numpy's and scipy's BLAS threads fight over two cores, so one thread is DAGMA's best.
    with contextlib.redirect_stderr(io.StringIO()), threadpool_limits(1):
        return DagmaLinear("l2").fit(data.to_numpy(copy=True), lambda1=0.02) != 0


def ges(data: pd.DataFrame) -> np.ndarray:
    from causallearn.search.ScoreBased.GES import ges

    return _from_causal_learn(ges(data.to_numpy(), lambda_value=1.0)["G"])


def boss(data: pd.DataFrame) -> np.ndarray:
    from causallearn.search.PermutationBased.BOSS import boss

    random.seed(0)
    return _from_causal_learn(boss(data.to_numpy(), parameters={"lambda_value": 1}, verbose=False))


def pgmpy(data: pd.DataFrame) -> np.ndarray:
    from pgmpy.causal_discovery import HillClimbSearch

    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    continuous = all(pd.api.types.is_float_dtype(dtype) for dtype in data.dtypes)
    # pgmpy puts names into formulas, so give it plain ones.
    plain = data.set_axis([f"v{index}" for index in range(data.shape[1])], axis=1)
    search = HillClimbSearch(
        "bic-g" if continuous else "bic-d", return_type="dag", show_progress=False
    )
    search.fit(plain if continuous else plain.astype(str).astype("category"))
    return search.adjacency_matrix_.loc[plain.columns, plain.columns].to_numpy(dtype=bool)


def _from_causal_learn(graph) -> np.ndarray:
    return extension(graph.graph == -1)  # -1 at [i, j] is a tail at i.


def extension(pattern: np.ndarray) -> np.ndarray:
    """A DAG of the class of a CPDAG that has a 1 both ways on its open edges (Dor and Tarsi)."""
    left, dag = pattern.copy(), pattern & ~pattern.T
    remaining = list(range(len(pattern)))
    while remaining:
        adjacent, undirected = left | left.T | np.eye(len(left), dtype=bool), left & left.T
        sink = next(
            node
            for node in remaining
            if not (left[node] & ~undirected[node]).any()
            and adjacent[np.ix_(undirected[node], adjacent[node])].all()
        )
        dag[undirected[sink], sink] = True
        left[sink] = left[:, sink] = False
        remaining.remove(sink)
    return dag
