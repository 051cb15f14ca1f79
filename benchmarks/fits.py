"""The local fits that `DrBO` and `OrderSearch` have made when they stop, in all their stages."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor

from benchmarks.accuracy.simulations import simulate
from benchmarks.common import FIRST_SEED, parser, print_table
from botorch_causal import DrBO, OrderSearch
from botorch_causal.scores import CallableScore, GPScore, ProxyBIC, RegressorScore

REAL_TABLES = ("athletes", "concrete", "pbc", "young-men")


def nearest_neighbours(X: np.ndarray, node: int, parents: list[int]) -> float:
    """A user's own score: the leave-one-out error of the mean of the 12 nearest rows."""
    n, columns = len(X), X[:, [node, *parents]]
    y, *inputs = ((columns - columns.mean(axis=0)) / columns.std(axis=0)).T
    if not parents:
        return 0.0
    distances = cdist(np.transpose(inputs), np.transpose(inputs), "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    predicted = y[np.argpartition(distances, 12)[:, :12]].mean(axis=1)
    return -n * np.log(np.mean((y - predicted) ** 2)) - 2 * np.log(n) * len(parents)


SCORES = {
    "kernel": GPScore(),
    "neighbours": CallableScore(nearest_neighbours, margin=20),
    "tree": RegressorScore(DecisionTreeRegressor(min_samples_leaf=10)),
}


class Remembered:
    """A score as a function that fits each family once for all the methods, to save time."""

    def __init__(self, score, table: pd.DataFrame) -> None:
        self.score, self.seconds = score.unfitted().fit(table), 0.0

    def __call__(self, X: np.ndarray, node: int, parents: list[int]) -> float:
        started, family = time.perf_counter(), [(node, tuple(parents))]
        value = self.score.lookup(family)[0] - self.score.penalty.of(family)[0]
        self.seconds += time.perf_counter() - started
        return value

    def scoring(self) -> CallableScore:
        return CallableScore(self, margin=self.score.orientation_margin)


class Unrelated(ProxyBIC):
    """The proxy of another table with as many columns."""

    def fit(self, table):
        return super().fit(simulate("curved", 1, table.n_columns, table.n_rows).data)


def compare(table: pd.DataFrame, score, ablate: bool) -> dict:
    """Fits at the stop, and how far each method ends above `OrderSearch`."""
    known = Remembered(score, table)
    ours = DrBO(known.scoring(), random_state=0).fit(table)
    own_time = ours.history_.seconds.iloc[-1] - known.seconds
    plain = OrderSearch(known.scoring(), random_state=0).fit(table)

    def cell(estimator) -> str:
        return f"{estimator.n_fits_:,} ({estimator.best_score_ - plain.best_score_:+.0f})"

    row = {"`OrderSearch`": plain.n_fits_, "`DrBO`": cell(ours)}
    row |= {
        "times fewer": plain.n_fits_ / ours.n_fits_,
        "own ms a fit": 1e3 * own_time / ours.n_fits_,
    }
    if ablate:
        start = DrBO(ProxyBIC(), random_state=0).fit(table).causal_graph_
        row["proxy alone"] = f"({plain.score_graph(start) - plain.best_score_:+.0f})"
        started = OrderSearch(known.scoring(), n_starts=0, random_state=0).fit(table, start=start)
        row["`OrderSearch` from it"] = cell(started)
        for name, proxy in (("no proxy", None), ("unrelated proxy", Unrelated())):
            row[name] = cell(DrBO(known.scoring(), proxy=proxy, random_state=0).fit(table))
    return row


def tables(size: str, options) -> Iterator[tuple[str, pd.DataFrame, list[str]]]:
    """Each table with its name and the scores to run on it."""
    if size == "real":
        for name in REAL_TABLES if options.data else ():
            table = pd.read_csv(options.data / "known-order" / name / "data.csv").dropna()
            yield f"`{name}`", table.select_dtypes("number").drop_duplicates()[:300], list(SCORES)
        return
    kinds = {"4": ["curved"], "100": ["curved"], "40": ["joint"]}.get(size)
    for kind in kinds or ["curved", "joint", "changing spread"]:
        table = simulate(kind, options.seed, int(size), 100 if options.smoke else 300).data
        yield f"{size} nodes, {kind}", table, ["neighbours"] if size == "100" else list(SCORES)


def main(argv: list[str] | None = None) -> None:
    arguments = parser(__doc__, ["10", "20", "40", "100", "real"])
    arguments.add_argument("--seed", type=int, default=FIRST_SEED)
    arguments.add_argument("--ablate", action="store_true", help="also try the parts alone")
    options = arguments.parse_args(argv)
    warnings.simplefilter("ignore")
    compare(simulate("curved", 0, 4, 100).data, SCORES["kernel"], False)  # Compiling is not timed.
    rows = (
        {"data": name, "score": score} | compare(table, SCORES[score], options.ablate)
        for size in (["4"] if options.smoke else options.only)
        for name, table, scores in tables(size, options)
        for score in scores
    )
    print_table("Fits at the stop", rows)


if __name__ == "__main__":
    main()
