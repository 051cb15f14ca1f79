"""The GP score: one fit beside scikit-learn's, and growth with the rows."""

from collections.abc import Iterator

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from benchmarks.common import in_new_process, parser, print_table, simulated, timed
from botorch_causal.scores import GPScore


def _families(n_rows: int) -> tuple[np.ndarray, list]:
    """Standardised data, and the true families that have parents."""
    data, truth = simulated("10ER4", 0, n_rows, nonlinear=True)
    values = ((data - data.mean()) / data.std()).to_numpy()
    families = [
        (node, np.flatnonzero(column).tolist()) for node, column in enumerate(truth.T.to_numpy())
    ]
    return values, [family for family in families if family[1]]


def fit_seconds(n_rows: int) -> float:
    values, families = _families(n_rows)
    GPScore().fit(values[:100]).local(families[:1])
    score = GPScore().fit(values)
    return np.mean([timed(score.local, [family])[1] for family in families])


def beside_scikit_learn(n_rows: int) -> Iterator[dict]:
    values, families = _families(n_rows)
    regressor = GaussianProcessRegressor(RBF(1.0), alpha=0.3)
    theirs = np.mean(
        [timed(regressor.fit, values[:, inputs], values[:, node])[1] for node, inputs in families]
    )
    ours = fit_seconds(n_rows)
    yield {
        "rows": n_rows,
        "GPScore, ms": 1e3 * ours,
        "scikit-learn, ms": 1e3 * theirs,
        "ratio": theirs / ours,
    }


def growth() -> Iterator[dict]:
    for n_rows in (10_000, 30_000, 100_000):
        seconds, peak = in_new_process(fit_seconds, n_rows)
        yield {"rows": n_rows, "s a fit": seconds, "peak memory, GB": peak}


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__, ["fit", "rows"]).parse_args(arguments)
    if "fit" in options.only:
        print_table("One fit", beside_scikit_learn(50 if options.smoke else 1000))
    if "rows" in options.only and not options.smoke:
        print_table("Many rows", growth())


if __name__ == "__main__":
    main()
