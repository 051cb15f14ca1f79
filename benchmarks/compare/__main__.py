"""`DrBO` and `OrderSearch` beside FLOP, DAGMA, GES, BOSS and pgmpy.

The GP sets are downloaded, or read from the `archives` folder of `--data`.
"""

import os
import warnings

from benchmarks.common import parser, print_table, public, shuffled, simulated, standardised
from benchmarks.compare import peers
from benchmarks.compare.cheap import compare
from benchmarks.compare.costly import efficiency, times
from benchmarks.compare.scale import scale
from botorch_causal.datasets import fetch_gp_benchmark

_PARTS = ["efficiency", "gp-time", "equal", "unequal", "slow-peers", "discrete", "scale"]
_FLOP = {"FLOP": peers.flop}
_SLOW = {"GES": peers.ges, "BOSS": peers.boss, "pgmpy": peers.pgmpy}


def tables(folder, n_sets):
    """Each part's title and rows. Nothing runs until the rows are read."""

    def sets(name, count=n_sets, **how):
        return [simulated(name, index, **how) for index in range(count)]

    def unequal(name, count=n_sets, **how):
        if "ER" not in name:
            return [standardised(public(folder, name, index)) for index in range(count)]
        return [standardised(each) for each in sets(name, count, variances="unequal", **how)]

    def dense_gp():
        return [shuffled(fetch_gp_benchmark(i), i) for i in [*range(1, 6), *range(16, 21)][:n_sets]]

    def efficiency_rows():
        yield from efficiency("gp_p10_e40", dense_gp(), n_seeds=2)
        if folder:
            sparse = [public(folder, f"gp_p10_e10/0{i}", i) for i in (1, 2, 3)]
            yield from efficiency("gp_p10_e10", sparse, n_seeds=2)
        yield from efficiency("10ER1", sets("10ER1", n_rows=400, nonlinear=True), n_seeds=1)
        yield from efficiency("20ER2", sets("20ER2", n_rows=200, nonlinear=True), n_seeds=1)

    def gp_time_rows():
        yield from times("gp_p10_e40", dense_gp())

    def equal_rows():
        for name in ("30ER8", "100ER2"):
            # The first twenty sets had a say in this score's edge price.
            fresh = sets(name, 20 + n_sets)[20:]
            yield from compare(name, fresh, "linear-ev", {})
            yield from compare(
                f"{name}, three sets", fresh[:3], "linear-ev", {"DAGMA": peers.dagma}
            )

    def unequal_rows():
        networks = ["ecoli70", "magic-niab"] if folder else []
        for name in ["30ER4", "50ER4", "100ER2", "30ER8", *networks]:
            yield from compare(name, unequal(name), "linear", _FLOP)
        for name in ("30ER4", "100ER2", "30ER8"):
            yield from compare(
                f"{name}, as generated", unequal(name, standardise=True), "linear", _FLOP
            )

    def slow_rows():
        yield from compare("20ER2", unequal("20ER2", 1), "linear", _FLOP, _SLOW)

    def discrete_rows():
        for name in ("asia", "child", "alarm") if folder else ():
            shuffles = [public(folder, name, index) for index in range(3)]
            yield from compare(name, shuffles, "discrete", {"pgmpy": peers.pgmpy})

    rows = [efficiency_rows(), gp_time_rows(), equal_rows(), unequal_rows(), slow_rows()]
    return dict(zip(_PARTS, [*rows, discrete_rows(), scale(folder)], strict=True))


def smoke_tables():
    linear, curved = [simulated("4ER1", 0, 200)], [simulated("3ER1", 0, 60, nonlinear=True)]
    quick_peers = _FLOP | {"GES": peers.ges, "BOSS": peers.boss}
    return {
        "efficiency": efficiency("3ER1", curved, n_seeds=1),
        "gp-time": times("3ER1", curved),
        "unequal": compare("4ER1", linear, "linear", quick_peers),
    }


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__, _PARTS)
    options.add_argument("--sets", type=int, default=10, help="data sets of each kind")
    options = options.parse_args(arguments)
    if options.data:
        os.environ.setdefault("BOTORCH_CAUSAL_DATA", str(options.data / "archives"))
    parts = smoke_tables() if options.smoke else tables(options.data, options.sets)
    for title, rows in parts.items():
        if title in options.only:
            print_table(title, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
