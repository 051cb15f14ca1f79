"""Non-linear data: local fits to the optimum, and time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.common import timed
from botorch_causal import DrBO, OrderSearch
from botorch_causal.datasets import Dataset
from botorch_causal.graphs import shd
from botorch_causal.scores import GPScore
from botorch_causal.search import exact_optimum

_EXACT_NODES = 10


def our_searches(scoring: str) -> dict:
    return {
        "BO alone": DrBO(scoring, refine=False, random_state=0),
        "order search alone": OrderSearch(scoring, random_state=0),
        "both": DrBO(scoring, random_state=0),
    }


class SharedFits(GPScore):
    """The GP score with its fits looked up in another's cache, so that runs can share them."""

    def __init__(self, fitted: GPScore) -> None:
        super().__init__()
        self.fitted = fitted

    def __deepcopy__(self, memo: dict) -> "SharedFits":
        self.latest = SharedFits(self.fitted)
        return self.latest

    def _compute(self, families):
        return self.fitted.lookup(list(families))


def efficiency(name: str, datasets: list[Dataset], n_seeds: int) -> Iterator[dict]:
    """Median fits until the target score is first reached, and until the run stops.

    The target is the exact optimum on up to 10 nodes, and `OrderSearch`'s final score above.
    """
    runs, optimum_errors = [], []
    for data, truth in datasets:
        fitted = GPScore().fit(data)
        shared = SharedFits(fitted)

        def as_callable(X, node, parents, fitted=fitted):
            return fitted.local([(node, parents)])[0] - len(parents) * fitted.penalty.child[node]

        exact = data.shape[1] <= _EXACT_NODES
        if exact:
            optimum = exact_optimum(fitted)
            optimum_errors.append(shd(optimum, truth.to_numpy()))
        for seed in range(n_seeds):
            searches = our_searches(shared)
            searches["both, dropout nets"] = DrBO(shared, surrogate="dropout")
            searches |= {
                f"{method}, callable": search
                for method, search in our_searches(as_callable).items()
                if method != "BO alone"
            }
            asked = {}
            for method, search in searches.items():
                search.set_params(random_state=seed).fit(data)
                if search.scoring is shared:
                    store = shared.latest.store
                    fitted_families = store.families(np.arange(len(store)))
                    asked[method] = len({parents for _, parents in fitted_families if parents})
            target = fitted(optimum) if exact else searches["order search alone"].best_score_
            for method, search in searches.items():
                hits = search.history_.n_fits[search.history_.best_score > target - 1e-6]
                runs.append(
                    {
                        "method": method,
                        "first hit": hits.min() if len(hits) else np.inf,
                        "stop": search.n_fits_,
                        "parent sets": asked.get(method, np.nan),
                        "evaluations": search.n_evals_,
                        "SHD": shd(search.adjacency_matrix_, truth),
                    }
                )
    for method, group in pd.DataFrame(runs).groupby("method", sort=False):
        yield {
            "data": name,
            "method": method,
            "fits to first hit": float(np.median(group["first hit"])),
            "fits at stop": group.stop.median(),
            "parent sets factorised": group["parent sets"].median(),
            "BO evaluations": group.evaluations.median(),
            "ends on target": f"{np.isfinite(group['first hit']).sum()} of {len(group)}",
            "SHD": group.SHD.mean(),
            "optimum's SHD": " ".join(map(str, optimum_errors)),
        }


def times(name: str, datasets: list[Dataset]) -> Iterator[dict]:
    for method, search in our_searches("gp").items():
        search.fit(datasets[0].data.iloc[:50, :3])
        runs = [
            (timed(search.fit, data)[1], shd(search.adjacency_matrix_, truth), search.n_evals_)
            for data, truth in datasets
        ]
        seconds, errors, evaluations = np.transpose(runs)
        yield {
            "data": name,
            "method": method,
            "SHD": errors.mean(),
            "mean s": seconds.mean(),
            "longest s": seconds.max(),
            "BO evaluations": evaluations.mean(),
        }
