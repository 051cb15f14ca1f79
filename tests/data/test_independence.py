import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from botorch_causal.data import TableError, check_independence, check_table
from botorch_causal.data.serial import serial_inflation


def chain(noise):
    return pd.DataFrame(lfilter([0.66], [1, -0.75], noise, axis=1))


def plain(rng, n=1000, d=6):
    return chain(rng.normal(size=(n, d)))


def remembering(rng, memory, n=1000, d=6):
    return lfilter([1], [1, -memory], rng.normal(size=(n, d)), axis=0)


def repeated(rng, frame, counts):
    return frame.loc[frame.index.repeat(counts)].sample(frac=1, random_state=rng)


def with_visits(rng, frame):
    n = len(frame)
    return frame.assign(visit=rng.integers(4, size=n), pulse=rng.normal(70, 9, n).round(1))


def curved(rng, n=1000):
    kind, x, noise = rng.integers(3, size=n), rng.normal(size=n), 0.2 * rng.normal(size=(3, n))
    curves = np.array([np.sin(3 * x), x**2 * (kind - 1), np.exp(x) + kind]) + noise
    return pd.DataFrame(curves.T).assign(kind=np.array(["b", "c", "a"])[kind], x=x)


def design(rng, runs):
    a, b, c = runs.T
    noise = 0.3 * rng.normal(size=(2, len(runs)))
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": a * b + c + noise[0], "z": a * c + noise[1]})


def panel(rng, units=40, years=25):
    walks = rng.normal(size=(units, years, 4)).cumsum(axis=1).reshape(-1, 4)
    unit, year = np.divmod(np.arange(units * years), years)
    return pd.DataFrame(walks).assign(unit=pd.Categorical(unit), year=year)


def waves(rng, period, n=1000, d=5):
    angles = 2 * np.pi * (np.arange(n)[:, None] / period + rng.random(d))
    return np.sin(angles) + 0.7 * rng.normal(size=(n, d))


def driven(rng):
    weather = remembering(rng, 0.98, d=1) / 5
    return np.c_[weather, np.c_[weather, np.tanh(weather), weather**2] + rng.normal(size=(1000, 3))]


GRID = np.array(list(itertools.product(range(4), range(5), range(3))))
REFUSED = {
    "even join": ("duplicate", lambda r: repeated(r, plain(r, 200), 10)),
    "uneven join": ("duplicate", lambda r: repeated(r, plain(r, 300), r.geometric(0.3, 300))),
    "small join": ("duplicate", lambda r: r.random((15, 30)).repeat(r.integers(1, 5, 15), axis=0)),
    "join of ratings": ("duplicate", lambda r: repeated(r, plain(r, 200, 12).round(), 8)),
    "join that adds": ("duplicate", lambda r: with_visits(r, repeated(r, plain(r, 200), 6))),
    "rounded join that adds": (
        "duplicate",
        lambda r: with_visits(r, repeated(r, plain(r, 200).round(2), r.integers(1, 12, 200))),
    ),
    "walks": ("time", lambda r: remembering(r, 1)),
    "short walks": ("time", lambda r: remembering(r, 1, n=100)),
    "many walks": ("time", lambda r: remembering(r, 1, n=200, d=300)),
    "walks and a clock": ("time", lambda r: np.c_[remembering(r, 1), np.arange(1000)]),
    "two walks among noise": ("time", lambda r: np.c_[remembering(r, 1, d=2), plain(r)]),
    "memory": ("time", lambda r: chain(remembering(r, 0.9))),
    "sticky states": ("time", lambda r: remembering(r, 0.98) > 0),
    "trends": ("time", lambda r: r.normal(size=(1000, 6)) + np.linspace(0, 3, 1000)[:, None]),
    "long trends": ("time", lambda r: (r.normal(size=(3, 50_000)) + np.linspace(0, 1, 50_000)).T),
    "months": ("time", lambda r: waves(r, 12)),
    "days": ("time", lambda r: waves(r, 365)),
    "panel": ("time", panel),
    "bare panel by year": ("time", lambda r: panel(r).sort_values(["year", "unit"]).iloc[:, :4]),
}
PASSED = {
    "plain": plain,
    "tiny": lambda r: plain(r, 12),
    "wide": lambda r: plain(r, 60, 400),
    "a few double entries": lambda r: repeated(r, plain(r), 1 + (r.random(1000) < 0.05)),
    "yes and no": lambda r: plain(r, 3000, 12) > 0.5,
    "rounded": lambda r: plain(r, 5000, 3).round(1),
    "piles": lambda r: np.exp(plain(r)) * (r.random((1000, 1)) < 0.4),
    "powers": lambda r: np.c_[r.integers(1, 40, (1000, 1)) ** [1, 2, 3], r.normal(size=1000)],
    "sorted": lambda r: plain(r).sort_values(2),
    "sorted curves": lambda r: curved(r).sort_values("x", ascending=False),
    "sorted twice": lambda r: curved(r).sort_values(["kind", "x"]),
    "sorted by all": lambda r: plain(r, 3000, 8).round().sort_values(list(range(8))),
    "stacked batches": lambda r: plain(r) + 2 * r.normal(size=(4, 6)).repeat(250, axis=0),
    "replicates together": lambda r: design(r, GRID.repeat(8, axis=0)),
    "replicates in turn": lambda r: design(r, np.tile(GRID, (8, 1))),
    "one driver": driven,
    "faint memory": lambda r: remembering(r, 0.3),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("word", "make"), REFUSED.values(), ids=REFUSED)
def test_dependent_rows_are_refused(word, make, seed):
    table = check_table(make(np.random.default_rng(seed)))
    with pytest.raises(TableError) as error:
        check_independence(table)
    assert error.value.faults[0].cause.startswith(word) and word in str(error.value)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("make", PASSED.values(), ids=PASSED)
def test_independent_rows_pass_in_any_order(make, seed):
    assert check_independence(check_table(make(np.random.default_rng(seed)))) is None


def test_each_remedy_works():
    rng = np.random.default_rng(0)
    walks, joined = pd.DataFrame(remembering(rng, 1)), repeated(rng, plain(rng, 200), 10)
    subject = np.arange(1000) // 10
    for X, options in [
        (walks.diff().dropna(), {}),
        (walks.sample(frac=1, random_state=0), {}),
        (joined.drop_duplicates(), {}),
        (joined, {"sample_weight": np.ones(2000)}),
        (plain(rng) + 2 * rng.normal(size=(100, 6))[subject], {"groups": subject}),
    ]:
        assert check_independence(check_table(X, **options)) is None


def test_the_inflation_matches_the_spread_of_simulated_correlations():
    series = remembering(np.random.default_rng(0), 0.8, n=4000, d=60)
    pairs = np.triu_indices(60, 1)
    estimated = serial_inflation(check_table(series))[1][pairs].mean()
    assert estimated == pytest.approx(4000 * np.corrcoef(series.T)[pairs].var(), rel=0.15)


def test_public_tables_pass_as_they_are_stored(public_data):
    paths = [*public_data.glob("known-order/*/data.csv"), *public_data.glob("*/data.csv")]
    for path in paths:
        frame = pd.read_csv(path).drop(columns=["condition", "set_by_hand"], errors="ignore")
        for _, part in frame.groupby(frame.pop("pair")) if "pair" in frame else [(None, frame)]:
            assert check_independence(check_table(part, missing="drop")) is None
