"""One run of `DrBO.paper`, with the best DAG noted at every step."""

import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.reproduce.experiments import Run
from botorch_causal import DrBO
from botorch_causal.generation import TrustRegion
from botorch_causal.graphs import shd
from botorch_causal.optim import prune_by_weight


def trace(run: Run) -> pd.DataFrame:
    """A row for each step, on one core. `shd` is after pruning, where that is by threshold."""
    estimator = DrBO.paper(**run.settings, random_state=run.seed)
    steps = []

    class Watched(TrustRegion):
        def generate(self, acquisition, n, ledger):
            if ledger.best is not None:
                steps.append((time.process_time(), ledger.best.numpy(), acquisition.model.score))
            return super().generate(acquisition, n, ledger)

    def generator(space, seed):
        return Watched(space, n_candidates=estimator.n_candidates, seed=seed)

    data, truth = run.dataset
    started = time.process_time()
    with threadpool_limits(1):
        estimator.set_params(generator=generator).fit(data)
    seconds = [*(step[0] - started for step in steps), time.process_time() - started]
    distances = []
    for _, dag, score in steps:
        names = list(score.table.names)
        pruned = prune_by_weight(score, dag) if estimator.prune == "threshold" else dag
        distances.append(shd(pruned, truth.loc[names, names].to_numpy()))
    history = estimator.history_.query("stage == 'bo'")
    return pd.DataFrame(
        {
            "experiment": run.experiment,
            "variant": run.variant,
            "seed": run.seed,
            "evaluations": history.n_evals,
            "fits": history.n_fits,
            "CPU seconds": np.array(seconds),
            "gap": (estimator.score_graph(truth) - history.best_score) / data.size,
            "SHD": [*distances, shd(estimator.adjacency_matrix_, truth)],
        }
    )
