import numpy as np
import pandas as pd
import pytest

from botorch_causal.data import check_table
from botorch_causal.scores import resolve
from botorch_causal.scores.ordinal import find_categories
from botorch_causal.search import exact_optimum

RESPONSES = {
    "rating": lambda mean, rng: np.digitize(
        mean + rng.normal(size=len(mean)), [-2, -0.7, 0.4, 1.7]
    ),
    "count": lambda mean, rng: rng.poisson(np.exp(np.clip(mean, -2, 2) / 2)),
    "mostly zero": lambda mean, rng: np.maximum(mean + rng.normal(size=len(mean)) - 0.3, 0),
}


def learn(X):
    score, _ = resolve("auto", check_table(X))
    return np.argwhere(exact_optimum(score)).tolist()


@pytest.mark.parametrize("kind", RESPONSES)
def test_auto_finds_three_causes_of_an_ordered_response(kind):
    rng, respond = np.random.default_rng(0), RESPONSES[kind]
    causes = np.column_stack([respond(np.zeros(500), rng) for _ in range(3)])
    mean = ((causes - causes.mean(axis=0)) / causes.std(axis=0)) @ [0.6, -0.6, 0.6]
    edges = learn(np.column_stack([causes, respond(mean, rng)]))
    assert edges == [[0, 3], [1, 3], [2, 3]]


def test_a_size_class_with_rare_levels_does_not_hide_the_true_cause():
    rng = np.random.default_rng(0)
    weight = rng.uniform(1, 4, 400)
    size = np.digitize(weight + 0.15 * rng.normal(size=400), [0.95, 2.4, 2.44, 3.2])
    economy = np.round(40 / weight * np.exp(0.1 * rng.normal(size=400)))
    edges = learn(np.column_stack([weight, size, economy]))
    assert sorted(map(sorted, edges)) == [[0, 1], [0, 2]]


def test_codes_without_an_order_stay_categories():
    rng = np.random.default_rng(0)
    code, noise = rng.integers(5, size=400), rng.normal(size=(2, 400))
    frame = pd.DataFrame(
        {
            "site": code,
            "yield": np.array([0, 2, -1, 2, 0])[code] + noise[0],
            "dose": np.digitize(noise[1], [-1, 0, 1]),
            "grade": np.array(list("abcd"))[np.digitize(noise[1], [-0.8, 0.2, 1.2])],
            "third": rng.integers(3, size=400),
        }
    )
    assert find_categories(check_table(frame)).tolist() == [True, False, False, True, True]


@pytest.mark.parametrize("name", ["child", "alarm"])
def test_a_discrete_network_in_codes_is_mostly_read_as_categories(public_data, name):
    frame = pd.read_csv(public_data / name / "data.csv", keep_default_na=False)
    codes = frame.apply(lambda column: pd.factorize(column)[0])
    assert find_categories(check_table(codes)).mean() > 0.75
