import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from botorch_causal.data import check_table
from botorch_causal.scores import GPScore
from botorch_causal.scores.gp_evidence import exact_terms, low_rank_terms
from botorch_causal.search import exact_optimum


def curved(n=200, noise=0.5, seed=0):
    """0 -> 1 -> 2, and 3 on its own."""
    values = np.random.default_rng(seed).standard_normal((n, 4))
    values[:, 1] = np.sin(2 * values[:, 0]) + noise * values[:, 1]
    values[:, 2] = np.cos(2 * values[:, 1]) + noise * values[:, 2]
    return values


def closed_form(inputs, target, length, ratio):
    kernel = np.exp(-cdist(inputs, inputs, "sqeuclidean") / (2 * length**2))
    covariance = kernel + ratio * np.eye(len(inputs))
    return target @ np.linalg.solve(covariance, target), np.linalg.slogdet(covariance)[1]


def edges_of_optimum(values):
    return np.argwhere(exact_optimum(GPScore().fit(values))).tolist()


@pytest.mark.parametrize("terms", [exact_terms, lambda *given: low_rank_terms(*given, rank=200)])
@pytest.mark.parametrize(("length", "ratio"), [(1.0, 1.0), (2.0, 0.15), (4.0, 0.003)])
def test_single_precision_terms_match_the_closed_form(terms, length, ratio):
    values = zscore(curved())
    single = torch.from_numpy(values).float()
    found = terms(single[:, :2], single, length, [ratio])[0, :, 2]
    expected = closed_form(values[:, :2], values[:, 2], length, ratio)
    np.testing.assert_allclose(found, expected, rtol=2e-3)


@pytest.mark.parametrize(("node", "parents"), [(1, [0]), (2, [1]), (2, [0, 1, 3]), (3, [0])])
def test_a_value_is_scikit_learns_evidence_or_a_lines_if_that_is_better(node, parents):
    values = zscore(curved(noise=0.8))
    inputs, target, n = values[:, parents], values[:, node], len(values)

    def evidence(kernel):
        process = GaussianProcessRegressor(kernel, optimizer=None).fit(inputs, target)
        return process.log_marginal_likelihood_value_

    best = max(
        evidence(closed_form(inputs, target, s, r)[0] / n * (RBF(s) + WhiteKernel(r)))
        for s in (1.0, 2.0)
        for r in (1.0, 0.15)
    )
    line = np.linalg.lstsq(inputs, target)[1][0] / n
    linear = -n * np.log(line) - 1.5 * len(parents) * np.log(n)
    expected = max(2 * (best - evidence(WhiteKernel(1))), linear)
    with_parents, without = GPScore().fit(values).local([(node, parents), (node, [])])
    assert with_parents - without == pytest.approx(expected, abs=0.01)


def test_targets_of_one_parent_set_share_its_factorisations():
    together, alone = GPScore().fit(curved(noise=1)), GPScore().fit(curved(noise=1))
    values = together.local([(1, [0]), (2, [0]), (3, [0])])
    assert alone.local([(2, [0])]) == values[1]
    assert together.n_factorisations == alone.n_factorisations > 0


def test_the_low_rank_kernel_is_near_the_exact_one():
    values, families = curved(600), [(1, [0]), (2, [1]), (2, [0, 1]), (3, [0, 1])]
    low_rank = GPScore(exact_rows=100, rank=150).fit(values).local(families)
    np.testing.assert_allclose(low_rank, GPScore().fit(values).local(families), atol=1)


def test_a_node_is_scored_on_the_rows_where_it_was_not_set():
    values = curved()
    table = check_table(values, interventions={1: np.arange(200) < 80})
    expected = [*GPScore().fit(values[80:]).local([(1, [0])])]
    expected += [*GPScore().fit(values).local([(2, [1])])]
    np.testing.assert_allclose(GPScore().fit(table).local([(1, [0]), (2, [1])]), expected)


@pytest.mark.parametrize("noise", [0.3, 0.05, 0.01])
def test_near_deterministic_relations_gain_no_false_parents(noise):
    assert edges_of_optimum(curved(300, noise)) == [[0, 1], [1, 2]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.standard_normal(shape),
        lambda rng, shape: rng.standard_cauchy(shape),
        lambda rng, shape: rng.lognormal(0, 2, shape),
        lambda rng, shape: rng.poisson(1, shape),
        lambda rng, shape: rng.exponential(1, shape) * (rng.random(shape) < 0.3),
    ],
    ids=["gaussian", "cauchy", "log-normal", "counts", "mostly-zero"],
)
def test_independent_columns_get_no_edges(draw, seed):
    assert edges_of_optimum(draw(np.random.default_rng(seed), (200, 4))) == []


@pytest.mark.parametrize("distort", [lambda v: np.exp(3 * v), lambda v: np.round(2 * v)])
def test_dependence_is_found_through_heavy_tails_and_ties(distort):
    edges = edges_of_optimum(distort(curved(300, noise=0.3)))
    assert sorted(map(sorted, edges)) == [[0, 1], [1, 2]]
