from itertools import combinations

import numpy as np
import pytest

from botorch_causal.scores import Families
from botorch_causal.search.anchors import AnchoredRegression

D = 9
FAMILIES = Families.of(
    [
        (node, members)
        for node in range(D)
        for size in range(4)
        for members in combinations([u for u in range(D) if u != node], size)
    ]
)
FITTED = (FAMILIES.sizes == 0) | (np.random.default_rng(0).random(len(FAMILIES)) < 0.25)


def sums(seed):
    """Values that add up a random worth for each node and parent."""
    worth = np.random.default_rng(seed).exponential(10, (D, D))
    return (worth[FAMILIES.nodes] * FAMILIES.masks(D)).sum(axis=1)


def learnt(proxy, values):
    return AnchoredRegression(FAMILIES[FITTED], proxy[FITTED], values[FITTED], D)


def test_a_proxy_on_another_scale_predicts_exactly():
    values = 3 * sums(1) - 7 * FAMILIES.sizes + 100 * FAMILIES.nodes
    model = learnt(sums(1), values)
    assert model.weights == pytest.approx([3, -7]) and model.skill == pytest.approx(1)
    assert model.predict(FAMILIES, sums(1))[0] == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize(("error", "least", "most"), [(0.1, 0.9, 1), (100, 0, 0.4)])
def test_three_deviations_bound_nearly_all_values_whatever_the_proxy_knows(error, least, most):
    values = sums(1) + error * (sums(2) - 10 * FAMILIES.sizes)
    model = learnt(sums(1), values)
    mean, deviation = model.predict(FAMILIES, sums(1))
    assert least <= model.skill <= most
    assert np.array_equal(mean[FITTED], values[FITTED]) and not deviation[FITTED].any()
    assert np.mean((values <= mean + 3 * deviation)[~FITTED]) > 0.95
    assert np.median(deviation[~FITTED]) < 3 * np.std((values - mean)[~FITTED])
