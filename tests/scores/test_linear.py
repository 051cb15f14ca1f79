from fractions import Fraction

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.scores import EqualVarianceBIC, LinearBIC


def exact_error(X, node, parents):
    """The residual mean square, by elimination in rational arithmetic."""
    columns = np.array([[Fraction(1), *map(Fraction, row)] for row in X[:, [*parents, node]]])
    gram = columns.T @ columns
    while len(gram) > 1:
        gram = gram[1:, 1:] - np.outer(gram[1:, 0], gram[0, 1:]) / gram[0, 0]
    return float(gram[0, 0] / len(X))


@pytest.fixture(scope="module")
def problem():
    data, graph = simulate_linear(random_dag(5, 1.5, random_state=0), 60, random_state=0)
    X, adjacency = data.to_numpy() + 30, graph.to_numpy()
    errors = [exact_error(X, node, np.flatnonzero(adjacency[:, node])) for node in range(5)]
    return X, adjacency, np.array(errors)


def test_unequal_variance_formula(problem):
    X, adjacency, errors = problem
    expected = -60 * np.log(errors).sum() - 2 * adjacency.sum() * np.log(60)
    assert LinearBIC().fit(X)(adjacency) == pytest.approx(expected, rel=1e-10)


def test_equal_variance_formula(problem):
    X, adjacency, errors = problem
    expected = -60 * 5 * np.log(errors.mean()) - adjacency.sum() * np.log(60)
    assert EqualVarianceBIC(discount=1).fit(X)(adjacency) == pytest.approx(expected, rel=1e-10)


def test_weights_are_least_squares(problem):
    X, adjacency, _ = problem
    node = adjacency.sum(axis=0).argmax()
    parents = np.flatnonzero(adjacency[:, node])
    expected = LinearRegression().fit(X[:, parents], X[:, node]).coef_
    assert LinearBIC().fit(X).weights(adjacency)[parents, node] == pytest.approx(expected)


def test_accurate_when_variances_span_twelve_orders():
    X = np.random.default_rng(0).normal(size=(80, 5))
    for node in range(1, 5):
        X[:, node] += 32 * X[:, node - 1]
    assert X[:, 4].var() / X[:, 0].var() > 1e12
    families = [(4, (3,)), (4, (0, 1, 2, 3)), (0, (3, 4)), (2, (1, 3, 4))]
    expected = [-80 * np.log(exact_error(X, *family)) for family in families]
    assert LinearBIC().fit(X).local(families) == pytest.approx(expected, abs=1e-6)
