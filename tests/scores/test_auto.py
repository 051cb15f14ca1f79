import numpy as np
import pandas as pd
import pytest

from botorch_causal.data import check_table
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.scores.auto import choose


def chosen(X, **options):
    return choose(check_table(X, **options))[0]


def parabola(n=500, d=2):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(n, d))).add_prefix("x")
    return frame.assign(x1=frame.x0**2 + frame.x1 / 2)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((f"gp_p10_e40/0{index}", "gp") for index in range(1, 6)),
        *((f"gp_p10_e10/0{index}", "gp") for index in range(1, 4)),
        ("ecoli70", "linear"),
        ("magic-niab", "linear"),
        ("asia", "discrete"),
    ],
)
def test_public_data(public_data, name, expected):
    assert chosen(pd.read_csv(public_data / name / "data.csv")) == expected


@pytest.mark.parametrize("noise", ["gaussian", "uniform", "laplace", "exponential", "gumbel"])
@pytest.mark.parametrize(("d", "edges", "n"), [(2, 0.5, 20_000), (10, 3, 1000), (80, 2, 500)])
def test_linear_data_with_any_noise(noise, d, edges, n):
    data, _ = simulate_linear(random_dag(d, edges, random_state=0), n, noise=noise, random_state=0)
    assert chosen(data) == "linear"


@pytest.mark.parametrize("shape", [(12, 3), (30, 100), (1000, 10)])
def test_heavy_tailed_noise(shape):
    assert chosen(np.random.default_rng(0).standard_cauchy(shape)) == "linear"


def test_uneven_spread_is_not_a_curve():
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    assert chosen({"x": x, "y": x + np.exp(x / 2) * noise}) == "linear"


@pytest.mark.parametrize(
    ("n", "d", "expected"), [(100, 2, "gp"), (500, 200, "basis"), (20_000, 3, "basis")]
)
def test_a_curve_without_correlation(n, d, expected):
    name, reason = choose(check_table(parabola(n, d)))
    assert name == expected and "'x0' and 'x1'" in reason


@pytest.mark.parametrize("curve", [np.tanh, np.sin])
def test_a_curve_that_is_nearly_linear_the_other_way_round(curve):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    assert chosen({"x": x, "y": curve(2 * x) + 0.6 * noise}) == "gp"


def test_a_pure_interaction():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    assert chosen({"a": a, "b": b, "y": a * b + noise}) == "gp"


def test_the_choice_is_free_of_units_and_column_order():
    frame = parabola(d=4)
    moved = ((frame + 100) * [1e6, -1e-6, 1, 5]).iloc[:, ::-1]
    assert choose(check_table(moved)) == choose(check_table(frame))


def test_categories_beside_numbers():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=500)
    assert chosen(parabola().assign(kind=kind)) == "basis"
    # Three clusters in a V are curved when pooled, and linear given the category.
    clusters = np.array([[0, 0], [4, 4], [8, 0]])[kind] + rng.normal(size=(500, 2))
    assert chosen(clusters) == "gp"
    assert chosen(np.column_stack([clusters, kind])) == "mixed"
    assert chosen(np.column_stack([clusters[:, 0], kind])) == "mixed"


def test_an_intervention_is_not_a_curve():
    x, y = np.random.default_rng(0).normal(size=(2, 1000))
    was_set = np.arange(1000) < 400
    x = np.where(was_set, x + 6, x)
    y = np.where(was_set, y, y + 2 * x)
    assert chosen({"x": x, "y": y}) == "gp"
    assert chosen({"x": x, "y": y}, interventions={"x": was_set, "y": was_set}) == "linear"
