from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from botorch_causal.data import Constraints


@pytest.fixture(scope="session")
def all_dags():
    """`f(d)`: every DAG on `d` nodes, found by trying each state of each pair."""

    @cache
    def enumerate_dags(d):
        pairs = list(combinations(range(d), 2))
        states = np.array(list(product(range(3), repeat=len(pairs))))
        graphs = np.zeros((len(states), d, d), dtype=np.int64)
        for index, (i, j) in enumerate(pairs):
            graphs[:, i, j], graphs[:, j, i] = states[:, index] == 1, states[:, index] == 2
        return graphs[~np.linalg.matrix_power(graphs, d).any(axis=(1, 2))].astype(bool)

    return enumerate_dags


@pytest.fixture(scope="session")
def linear_values():
    """`f(d, seed)`: rows of a linear model with shuffled columns."""

    def draw(d, seed, n=300):
        rng = np.random.default_rng(seed)
        weights = np.triu(rng.uniform(-1.5, 1.5, (d, d)) * (rng.random((d, d)) < 0.5), 1)
        values = rng.standard_normal((n, d)) @ np.linalg.inv(np.eye(d) - weights)
        return values[:, rng.permutation(d)]

    return draw


@pytest.fixture(scope="session")
def random_constraints():
    """`f(d, seed)`: random masks; the parent limit goes round 0, 1, 2 and none."""

    def draw(d, seed):
        rng, limit = np.random.default_rng(seed), (0, 1, 2, d - 1)[seed % 4]
        rank = rng.permutation(d)
        required = (rank[:, None] < rank) & (rng.random((d, d)) < 0.2)
        required &= required.cumsum(axis=0) <= limit
        allowed = ((rng.random((d, d)) < 0.7) | required) & ~np.eye(d, dtype=bool)
        return Constraints(allowed, required, limit)

    return draw
