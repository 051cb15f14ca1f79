import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.gaussian_process.kernels import RBF
from sklearn.neighbors import KNeighborsRegressor

from botorch_causal.datasets import mechanisms, random_dag, simulate_linear, simulate_nonlinear
from botorch_causal.graphs import shd

each_simulator = pytest.mark.parametrize("simulate", [simulate_linear, simulate_nonlinear])


def regress_on_parents(dataset):
    """All least-squares weights, and each node's residual variance."""
    values, weights, variances = dataset.data.to_numpy(), [], []
    for column, parents in zip(values.T, dataset.graph.to_numpy(bool).T, strict=True):
        fitted = np.linalg.lstsq(values[:, parents], column)[0]
        weights.extend(fitted)
        variances.append(np.var(column - values[:, parents] @ fitted))
    return np.array(weights), np.array(variances)


@pytest.mark.parametrize(("variances", "bounds"), [("equal", (1, 1)), ("unequal", (0.5, 2))])
def test_regression_recovers_the_stated_weights_and_variances(variances, bounds):
    graph = random_dag(50, 2, random_state=0)
    dataset = simulate_linear(graph, 20_000, variances=variances, random_state=0)
    weights, noise = regress_on_parents(dataset)
    assert stats.kstest(abs(weights), stats.uniform(0.5, 1.5).cdf).pvalue > 0.001
    assert (weights > 0).mean() == pytest.approx(0.5, abs=0.15)
    assert (noise.min(), noise.max()) == pytest.approx(bounds, abs=0.12)


@pytest.mark.parametrize(
    ("noise", "family"),
    [
        ("gaussian", stats.norm),
        ("uniform", stats.uniform),
        ("laplace", stats.laplace),
        ("exponential", stats.expon),
        ("gumbel", stats.gumbel_r),
    ],
)
def test_noise_has_the_named_shape_with_mean_0_and_variance_1(noise, family):
    drawn = simulate_linear(np.zeros((1, 1)), 20_000, noise=noise, random_state=0).data["X0"]
    assert stats.kstest(drawn * family.std() + family.mean(), family.cdf).pvalue > 0.001


def test_standardising_while_generating_hides_the_depth_of_a_node():
    dataset = simulate_linear(np.eye(40, k=1), 5000, standardise=True, random_state=0)
    np.testing.assert_allclose(dataset.data.mean(), 0, atol=1e-12)
    np.testing.assert_allclose(dataset.data.std(ddof=0), 1)
    # A weight of at most 2 on a parent of variance 1 leaves the noise at least a fifth.
    assert regress_on_parents(dataset)[1].min() > 0.18


@each_simulator
def test_neither_names_nor_columns_follow_the_causal_order(simulate):
    data, graph = simulate(np.eye(200, k=1), 5, random_state=0)
    assert list(data) == list(graph) == list(graph.index) == [f"X{i}" for i in range(200)]
    assert np.triu(graph).sum() / 199 == pytest.approx(0.5, abs=0.1)


@each_simulator
def test_shuffling_moves_names_with_their_values_and_edges(simulate):
    network = nx.path_graph(["a", 2, "p44/42", ("x", 1), *"efghij"], nx.DiGraph)
    plain = simulate(network, 20, shuffle=False, random_state=0)
    shuffled = simulate(plain.graph, 20, random_state=0)
    assert list(plain.data) == list(network) != list(shuffled.data)
    assert shd(shuffled.graph, network) == 0
    pd.testing.assert_frame_equal(shuffled.data[plain.data.columns], plain.data)


def test_gp_draws_have_the_rbf_covariance():
    rng = np.random.default_rng(0)
    points = 0.8 * rng.standard_normal((6, 2))
    draws = [mechanisms.gaussian_process(points, rng) for _ in range(2000)]
    np.testing.assert_allclose(np.cov(draws, rowvar=False), RBF(1)(points), atol=0.1)


@pytest.mark.parametrize("mechanism", ["gp", "mlp"])
def test_children_are_a_curved_function_of_their_parent_plus_the_stated_noise(mechanism):
    star = np.zeros((9, 9))
    star[0, 1:] = 1
    dataset = simulate_nonlinear(star, 4000, mechanism=mechanism, shuffle=False, random_state=0)
    root, children = np.split(dataset.data.to_numpy(), [1], axis=1)
    noise = np.var(children - KNeighborsRegressor(40).fit(root, children).predict(root), axis=0)
    assert 0.95 < root.var() < 2.1
    assert 0.35 < noise.min() < noise.max() < 0.85
    assert (regress_on_parents(dataset)[1][1:] - noise).mean() > 0.1


@pytest.mark.parametrize(
    ("simulate", "options", "message"),
    [
        (simulate_linear, {"graph": np.ones((2, 2))}, "cycle"),
        (simulate_linear, {"n_rows": 1}, "n_rows"),
        (simulate_linear, {"variances": "same"}, "unequal"),
        (simulate_linear, {"noise": "normal"}, "gaussian"),
        (simulate_nonlinear, {"mechanism": "tree"}, "mlp"),
    ],
)
def test_bad_settings_are_refused(simulate, options, message):
    with pytest.raises(ValueError, match=message):
        simulate(**{"graph": np.eye(2, k=1), **options})
