"""The default estimator on kinds of table that people bring, each with its true graph.

It must join just the true pairs, and draw no arrow against the truth.
"""

import numpy as np
import pandas as pd
import pytest

from botorch_causal import DrBO

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
KINDS = []


def kind(make):
    KINDS.append(make)
    return make


def fork(rng, n):
    """Gaussian: b causes a, c and d, and d causes e."""
    a, b, c, d, e = rng.normal(size=(5, n))
    d += b
    return pd.DataFrame({"a": a + b, "b": b, "c": c - b, "d": d, "e": e + 0.7 * d}), "ba bc bd de"


@kind
def an_interaction_in_many_rows(rng, n=6000):
    a, b, y, z = rng.normal(size=(4, n))
    y += a * (1 + b) - b
    return {"a": a, "b": b, "y": y, "z": z + y / 2}, "ay by yz"


@kind
def a_pure_product_beside_labels(rng, n=700):
    a, b, y = rng.normal(size=(3, n))
    others = {"c": rng.choice(["north", "south", "east"], n), "d": rng.random(n) < 0.3}
    return {"a": a, "b": b, "y": y / 2 - a * b} | others, "ay by"


@kind
def an_exclusive_or_of_unfair_coins(rng, n=2000):
    a, b, flip, slip = rng.random((4, n)) < [[0.3], [0.65], [0.08], [0.2]]
    return {"a": a, "b": b, "y": a ^ b ^ flip, "z": a ^ b ^ flip ^ slip}, "ay by yz"


@kind
def a_spread_that_grows_with_the_cause(rng, n=1200):
    x = rng.uniform(0, 1, n)
    return {"x": x, "y": rng.normal(10, 0.4 + 2 * x), "z": rng.normal(size=n)}, "xy"


@kind
def concentrations_over_orders_of_magnitude(rng):
    table, edges = fork(rng, 1500)
    return 10 ** (table / 1.5), edges


@kind
def a_blank_row_saved_as_zeros(rng):
    table, edges = fork(rng, 800)
    table = table.assign(f=rng.normal(size=800)) + 30
    table.iloc[401] = 0
    return table, edges


@kind
def sentinels_in_some_columns_of_a_few_rows(rng):
    table, edges = fork(rng, 800)
    table["f"] = rng.normal(size=800)
    table.loc[rng.choice(800, 12), ["a", "e", "f"]] = -999
    table.loc[rng.choice(800, 3), "c"] = 9999
    return table, edges


@kind
def claims_that_are_mostly_zero(rng, n=2000):
    a = (rng.random(n) < 0.25) * rng.lognormal(size=n)
    b = (rng.random(n) < np.where(a > 0, 0.6, 0.1)) * rng.lognormal(np.log1p(a) / 2)
    c = (rng.random(n) < np.where(b > 0, 0.6, 0.1)) * rng.lognormal(np.log1p(b) / 2)
    return {"a": a, "b": b, "c": c}, "ab bc"


def counts(rng, n=1000):
    x = rng.normal(size=n)
    a = rng.poisson(np.exp(0.5 + x / 2))
    return {"x": x, "a": a, "b": rng.poisson(1 + a), "c": rng.poisson(3, n)}, "xa ab"


@kind
def a_label_with_dozens_of_levels(rng, n=1200):
    ward = rng.integers(40, size=n)
    a, b, c = rng.normal(size=(3, 40))[:, ward] + rng.normal(size=(3, n))
    return {"w": np.char.add("ward ", ward.astype(str)), "a": a, "b": b, "c": c}, "wa wb wc"


@kind
def a_label_with_hundreds_of_levels(rng, n=3000):
    school = rng.integers(500, size=n)
    a, b, c = rng.normal(size=(3, n))
    a += 1.5 * rng.normal(size=500)[school]
    return {"s": np.char.add("school ", school.astype(str)), "a": a, "b": a + b, "c": c}, "sa ab"


@kind
def categories_with_integer_codes(rng, n=900):
    code = rng.integers(20, size=n)
    a, b = rng.normal(size=(2, 20))[:, code] + rng.normal(size=(2, n))
    return {"k": pd.Categorical(100 + code), "a": a, "b": b}, "ka kb"


@kind
def answers_on_an_ordered_scale(rng, n=500):
    words = ["awful", "poor", "fair", "good", "very good", "superb"]
    a, b = rng.integers(6, size=(2, n))
    y = np.digitize(0.4 * (a + b - 5) + rng.logistic(size=n), [-2, -1, 0, 1, 2])
    codes = {"a": a, "b": b, "y": y}
    return {k: pd.Categorical.from_codes(x, words, ordered=True) for k, x in codes.items()}, "ay by"


@kind
def rows_that_are_merely_sorted(rng):
    table, edges = fork(rng, 600)
    return table.sort_values("d"), edges


@kind
def discrete_rows_with_natural_repeats(rng, n=3000):
    a, flip, slip, d = rng.random((4, n)) < [[0.4], [0.2], [0.2], [0.5]]
    return {"a": a, "b": a ^ flip, "c": a ^ flip ^ slip, "d": d}, "ab bc"


@kind
def a_single_column(rng):
    return {"a": rng.normal(size=10)}, ""


@kind
def near_copies_and_exact_curves(rng, n=400):
    a, b, c, d = rng.normal(size=(4, n))
    return {"a": a, "b": a + 1e-5 * b, "c": c, "d": d, "y": c * d}, "ab cy dy"


@kind
def tails_without_a_mean(rng, n=400):
    a, b, c = rng.standard_cauchy((3, n))
    return {"a": a, "b": a + b, "c": c, "d": rng.pareto(0.3, n)}, "ab"


@kind
def rare_levels_and_several_wide_labels(rng, n=600):
    a, b = rng.normal(size=(2, n))
    codes = {"r": np.minimum(rng.zipf(1.8, n), 50), "o": np.arange(n) == 7}
    codes |= {"v": rng.integers(90, size=n), "w": rng.integers(200, size=n)}
    return {"a": a, "b": a + b} | {name: pd.Categorical(x) for name, x in codes.items()}, "ab"


def found(table):
    """The arrows as two letters, and all joined pairs."""
    edges = DrBO(random_state=0).fit(table).edges_
    names = edges.source.astype(str) + edges.target.astype(str)
    return set(names[edges.oriented]), set(map(frozenset, names))


def test_counts_get_no_wrong_arrow_and_seldom_a_chance_edge():
    exact = 0
    for seed in range(5):
        table, edges = counts(np.random.default_rng(seed))
        arrows, joined = found(table)
        assert arrows <= set(edges.split())
        exact += joined == set(map(frozenset, edges.split()))
    assert exact >= 4


@pytest.mark.parametrize("make", KINDS)
def test_the_true_pairs_are_joined_and_no_arrow_is_wrong(make):
    table, edges = make(np.random.default_rng(0))
    arrows, joined = found(table)
    assert joined == set(map(frozenset, edges.split())) and arrows <= set(edges.split())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            lambda table: table.loc[table.index.repeat(8)].sample(frac=1, random_state=0),
            "duplicate",
        ),
        (lambda table: table.cumsum(), "time order"),
        (
            lambda table: pd.concat([table, table**2, table**3], axis=1, ignore_index=True).corr(),
            "correlation",
        ),
    ],
)
def test_rows_that_are_no_sample_are_refused_with_the_cause(spoil, cause):
    with pytest.raises(ValueError, match=cause):
        found(spoil(fork(np.random.default_rng(0), 400)[0]))


@pytest.mark.parametrize(
    "make",
    [a_pure_product_beside_labels, claims_that_are_mostly_zero, a_spread_that_grows_with_the_cause],
)
def test_units_and_the_order_of_columns_change_nothing(make):
    table = pd.DataFrame(make(np.random.default_rng(1))[0])
    numbers = table.select_dtypes("number").columns
    other = table.copy()
    other[numbers] = (table[numbers] + 1e4) * np.resize([1e9, 1e-9, 3], len(numbers))
    first, second = (
        DrBO(random_state=0).fit(each).edges_ for each in (table, other[other.columns[::-1]])
    )
    pd.testing.assert_frame_equal(first, second, rtol=1e-3)


def test_noise_with_more_columns_than_rows_gives_few_edges():
    noise = np.random.default_rng(0).normal(size=(20, 50))
    assert len(DrBO(random_state=0).fit(noise).edges_) <= 5  # Of 1,225 pairs.


@pytest.mark.parametrize("size", [2, 10])
def test_many_small_groups_are_adjusted_for_in_every_kind_of_column(size):
    rng = np.random.default_rng(0)
    groups = np.arange(800) // size
    a, b, c, d = 2 * rng.normal(size=groups[-1] + 1)[groups] + rng.normal(size=(4, 800))
    table = pd.DataFrame({"a": a, "b": a + b, "yes": c > 0, "label": np.where(d > 0, "y", "n")})
    edges = DrBO(random_state=0).fit(table, groups=groups).edges_
    assert [(sorted(e[:2]), e[2]) for e in edges.itertuples(index=False)] == [(["a", "b"], False)]


def test_labels_with_few_rows_each_make_no_edges():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 2)).cumsum(axis=1), columns=["a", "b"])
    table["label"] = [f"l{code}" for code in rng.integers(25, size=60)]
    assert found(table) == (set(), {frozenset("ab")})
