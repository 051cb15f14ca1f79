"""How often the default's edges and arrows are right, beside PC, FLOP and DirectLiNGAM."""

import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.accuracy.peers import PEERS
from benchmarks.accuracy.simulations import KINDS, simulate
from benchmarks.common import FIRST_SEED, parser, print_table, public, timed
from botorch_causal import DrBO
from botorch_causal.data import TableError

NETWORKS = (
    *("asia", "child", "alarm", "ecoli70", "magic-niab", "sachs"),
    *(f"gp_p10_e10/0{index}" for index in (1, 2, 3)),
    *(f"gp_p10_e40/0{index}" for index in (1, 2, 3, 4, 5)),
)


class Case(NamedTuple):
    """A table, and `truth[i, j]` where an edge `i -> j` is right."""

    table: pd.DataFrame
    truth: np.ndarray
    weight: float = 1
    about_rows: dict | None = None


def known_order(folder: Path) -> Iterator[Case]:
    for path in sorted((folder / "known-order").iterdir()):
        table = pd.read_csv(path / "data.csv").dropna()
        tiers = pd.read_csv(path / "tiers.csv", index_col="column").tier
        tier = tiers.reindex(table.columns).to_numpy()
        yield Case(table, tier[:, None] < tier)


def pairs(folder: Path) -> Iterator[Case]:
    weights = pd.read_csv(folder / "pairs" / "weights.csv", index_col="pair").weight
    for pair, rows in pd.read_csv(folder / "pairs" / "data.csv").groupby("pair"):
        yield Case(rows[["cause", "effect"]], np.eye(2, k=1, dtype=bool), weights[pair])


def network(folder: Path, name: str) -> Case:
    table, graph = public(folder, name)
    if name != "sachs_interventional":
        return Case(table, graph.to_numpy() > 0)
    conditions = table.pop("condition")
    targets = pd.read_csv(folder / name / "targets.csv", index_col="condition").target
    truth = graph.loc[table.columns, table.columns].to_numpy() > 0
    return Case(table, truth, 1, {"interventions": conditions.map(targets), "groups": conditions})


def ours(table: pd.DataFrame, **about_rows) -> np.ndarray:
    return DrBO(random_state=0).fit(table, **about_rows).cpdag_.to_numpy() > 0


def tally(method, cases: list[Case], whole_graph: bool) -> dict:
    """Counts over the cases, whose columns are shuffled and whose names are hidden."""
    counts = Counter()
    for index, (table, truth, weight, about_rows) in enumerate(cases):
        order = np.random.default_rng(FIRST_SEED + index).permutation(len(truth))
        names = {name: f"v{place}" for place, name in enumerate(table.columns[order])}
        table, truth = table.iloc[:, order].rename(columns=names), truth[np.ix_(order, order)]
        extras = {}
        if about_rows and method is ours:
            extras = about_rows | {"interventions": about_rows["interventions"].map(names)}
        try:
            pattern, seconds = timed(lambda: method(table, **extras))  # noqa: B023
        except TableError:
            pattern, seconds = np.zeros_like(truth), 0
            counts["refused"] += 1
        arrows, joined = pattern & ~pattern.T, pattern | pattern.T
        counts["s"] += seconds
        for name, edges in {
            "right": arrows & truth,
            "reversed": arrows.T & truth,
            "open": pattern & pattern.T & truth,
            "extra": np.triu(joined & ~truth & ~truth.T),
            "missed": truth & ~joined,
        }.items():
            counts[name] += weight * int(edges.sum())
    shown = ["right", "reversed", "open", *(["extra", "missed"] if whole_graph else ["refused"])]
    drawn = counts["right"] + counts["reversed"]
    share = f"{counts['right'] / drawn:.0%}" if drawn else "-"
    return {name: counts[name] for name in shown} | {"arrows right": share, "s": counts["s"]}


def main(argv: list[str] | None = None) -> None:
    options = parser(__doc__, ["known-order", "pairs", "devices", "simulations", "networks"])
    options.add_argument("--no-peers", action="store_true", help="run the default alone")
    options.add_argument("--seeds", type=int, default=10, help="tables of each simulated kind")
    args = options.parse_args(argv)
    warnings.simplefilter("ignore")
    methods = {"default": ours} | ({} if args.no_peers else PEERS)
    ours(simulate("mixed types", 0, 4, 100).data)  # Compiling is not timed.

    def show(title: str, sets: dict[str, list[Case]], whole_graph: bool = True, **only) -> None:
        rows = (
            {"data": name, "method": label} | tally(method, cases, whole_graph)
            for name, cases in sets.items()
            for label, method in (only or methods).items()
        )
        print_table(title, rows)

    if "simulations" in args.only:
        seeds, size = (range(1), (4, 100)) if args.smoke else (range(args.seeds), (10, 1000))
        drawn = {kind: [simulate(kind, FIRST_SEED + i, *size) for i in seeds] for kind in KINDS}
        cases = {k: [Case(t, g.to_numpy() > 0) for t, g in sets] for k, sets in drawn.items()}
        show("Simulations", cases)
    if args.data is None:
        return
    for name, read in (("known-order", known_order), ("pairs", pairs)):
        if name in args.only:
            show(name, {name: list(read(args.data))}, whole_graph=False)
    if "devices" in args.only:
        names = ("light-tunnel", "sachs_interventional")
        show("Real systems with a known graph", {n: [network(args.data, n)] for n in names})
    if "networks" in args.only:
        show("Networks", {name: [network(args.data, name)] for name in NETWORKS}, default=ours)


if __name__ == "__main__":
    main()
