"""`DrBO` and `OrderSearch` beside FLOP, DAGMA, GES, BOSS and pgmpy."""

import warnings

from benchmarks.common import (
    parser,
    print_table,
    public,
    simulated,
    standardised,
    with_hidden_factors,
)
from benchmarks.compare import peers
from benchmarks.compare.cheap import compare
from benchmarks.compare.linear import race, seeds
from benchmarks.compare.scale import first_use, scale

_PARTS = ["flop", "seeds", "peers", "scale", "first-use"]
_SLOW = {"GES": peers.ges, "BOSS": peers.boss, "pgmpy": peers.pgmpy}


def tables(folder, n_sets):
    """Each part's title and rows. Nothing runs until the rows are read."""

    def sets(name, count=n_sets, **how):
        return [simulated(name, index, **how) for index in range(count)]

    def unequal(name, count=n_sets, **how):
        if "ER" not in name:
            return [standardised(public(folder, name, index)) for index in range(count)]
        return [standardised(each) for each in sets(name, count, variances="unequal", **how)]

    def flop_rows():
        for name in ["30ER4", "50ER4", "100ER2", *(["ecoli70", "magic-niab"] if folder else [])]:
            yield race(name, unequal(name))
        for name in ("30ER4", "100ER2"):
            yield race(f"{name}, standardised as made", unequal(name, standardise=True))
        # FLOP is given several times our seconds, so there is room for few of the hard tables.
        yield race("30ER8", unequal("30ER8", 3))
        yield race("30ER8, standardised as made", unequal("30ER8", 3, standardise=True))
        for name in ("20ER1", "100ER1"):
            confounded = map(with_hidden_factors, unequal(name, 1, standardise=True))
            yield race(f"{name}, 5 hidden factors", list(confounded))

    def seed_rows():
        yield from seeds(unequal("30ER8", standardise=True), n_seeds=10)

    def peer_rows():
        for name in ("30ER8", "100ER2"):
            # The first twenty sets had a say in this score's edge price.
            fresh = [simulated(name, index) for index in range(20, 23)]
            yield from compare(
                f"{name}, equal variances", fresh, "linear-ev", {"DAGMA": peers.dagma}
            )
        yield from compare("20ER2", unequal("20ER2", 3), "linear", _SLOW)
        for name in ("asia", "child", "alarm") if folder else ():
            shuffles = [public(folder, name, index) for index in range(3)]
            yield from compare(f"`{name}`", shuffles, "discrete", {"pgmpy": peers.pgmpy})

    rows = [flop_rows(), seed_rows(), peer_rows(), scale()]
    return dict(zip(_PARTS, [*rows, first_use(folder)], strict=True))


def smoke_tables():
    linear = [simulated("4ER1", 0, 200)]
    return {
        "flop": [race("4ER1", [with_hidden_factors(linear[0])])],
        "seeds": seeds(linear, n_seeds=2),
        "peers": compare("4ER1", linear, "linear", {"GES": peers.ges, "BOSS": peers.boss}),
    }


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__, _PARTS)
    options.add_argument("--sets", type=int, default=10, help="data sets of each kind")
    options = options.parse_args(arguments)
    parts = smoke_tables() if options.smoke else tables(options.data, options.sets)
    for title, rows in parts.items():
        if title in options.only:
            print_table(title, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
