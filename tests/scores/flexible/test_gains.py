"""What a parent gains under the default score and its proxy, against the mutual information."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import mutual_info_score

from botorch_causal.scores import FlexibleBIC, ProxyBIC

N = 3000
X, Z, NOISE = np.random.default_rng(0).normal(size=(3, N))


def information(score, y, **parents):
    """The nats a row that the parents gain."""
    score.fit({"y": y} | parents)
    with_them, alone = score.local([(0, range(1, len(parents) + 1)), (0, ())])
    return (with_them - alone) / N / 2


@pytest.mark.parametrize("kind", [FlexibleBIC, ProxyBIC])
@pytest.mark.parametrize(
    "rescale", [lambda x: x, np.exp, lambda x: x**3], ids=["as", "exp", "cube"]
)
def test_a_gaussian_pair_gains_its_information_on_any_monotone_scale(kind, rescale):
    y = X + NOISE
    expected = -np.log(1 - np.corrcoef(X, y)[0, 1] ** 2) / 2
    assert information(kind(), rescale(y), x=rescale(X)) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("kind", [FlexibleBIC, ProxyBIC])
def test_two_categories_gain_their_information(kind):
    x = np.digitize(X, [-0.5, 0.5])
    y = (x + (NOISE > 0.7) * np.digitize(Z, [0, 1])) % 3
    labels = np.array(["red", "green", "blue"])
    found = information(kind(), labels[y], x=labels[x])
    assert found == pytest.approx(mutual_info_score(x, y), abs=0.05 if kind is ProxyBIC else 0.02)


def test_a_changing_spread_gains_its_information():
    spread = np.exp(X / 2)
    y = spread * NOISE
    mixture = stats.norm.pdf(y[:, None], scale=spread[:500]).mean(axis=1)
    expected = np.mean(stats.norm.logpdf(y, scale=spread) - np.log(mixture))
    assert information(FlexibleBIC(), y, x=X) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("kind", [FlexibleBIC, ProxyBIC])
def test_parents_that_matter_only_together_gain_only_together(kind):
    signs = np.sign(X), np.sign(Z)
    y = signs[0] * signs[1] + NOISE
    assert information(kind(), y, x=signs[0]) < 0.002
    assert information(kind(), y, x=signs[0], z=signs[1]) == pytest.approx(0.34, abs=0.03)


def test_the_proxy_picks_the_joint_pair_out_of_many_columns():
    values = np.random.default_rng(1).normal(size=(600, 30))
    values[:, 4] = values[:, 11] * values[:, 23] + 0.7 * values[:, 4]
    assert ProxyBIC().fit(values).joint_parents(4)[0] == (11, 23)
