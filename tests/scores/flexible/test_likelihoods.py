"""The default score's likelihoods, against other libraries and against formulas."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.spatial.distance import cdist
from scipy.special import expit, ndtr
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss

from botorch_causal.scores.flexible import kernel, likelihoods, shape
from botorch_causal.scores.flexible.terms import evidence


def rated(seed, n_levels, n=300):
    """`2 x n` features, codes in rising order that depend on them, and each row's repeats."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(2, n))
    latent = np.array([1.0, -0.5]) @ features + rng.logistic(size=n)
    order = np.argsort(latent)
    return features[:, order], np.arange(n) * n_levels // n, rng.integers(1, 4, n).astype(float)


@pytest.mark.parametrize("n_levels", [2, 3, 7])
@pytest.mark.parametrize("link", [expit, ndtr])
def test_the_ordered_models_reach_the_maximum_of_the_textbook_likelihood(n_levels, link):
    features, codes, repeats = rated(n_levels, n_levels)

    def loss(point):
        cuts = np.r_[-np.inf, np.cumsum([point[2], *np.exp(point[3:])]), np.inf]
        shift = point[:2] @ features
        return -repeats @ np.log(link(cuts[codes + 1] - shift) - link(cuts[codes] - shift) + 1e-300)

    expected = -optimize.minimize(loss, np.zeros(n_levels + 1)).fun
    value = likelihoods.cumulative(features, codes, repeats, normal=link is ndtr)
    assert value == pytest.approx(expected, abs=0.1)


def test_the_poisson_model_agrees_with_scikit_learn():
    features, counts, repeats = rated(0, 9)
    means = PoissonRegressor(alpha=0).fit(features.T, counts, repeats).predict(features.T)
    expected = repeats @ stats.poisson.logpmf(counts, means)
    assert likelihoods.poisson(features, counts, repeats) == pytest.approx(expected, abs=0.1)


def test_a_hurdle_on_three_levels_is_two_logistic_regressions():
    features, codes, repeats = rated(0, 3)
    expected = 0
    for rows, outcome in ((codes >= 0, codes > 0), (codes > 0, codes > 1)):
        X, y, weights = features.T[rows], outcome[rows], repeats[rows]
        chances = LogisticRegression(C=1e6).fit(X, y, weights).predict_proba(X)
        expected -= log_loss(y, chances, normalize=False, sample_weight=weights)
    assert likelihoods.hurdle(features, codes, repeats) == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("n_levels", [2, 3, 7])
def test_the_multinomial_logit_agrees_with_scikit_learn(n_levels):
    features, codes, repeats = rated(n_levels, n_levels)
    model = LogisticRegression(C=1e6, tol=1e-8, max_iter=500).fit(features.T, codes, repeats)
    loss = log_loss(codes, model.predict_proba(features.T), normalize=False, sample_weight=repeats)
    assert likelihoods.multinomial(features, codes, repeats) == pytest.approx(-loss, abs=0.3)


@pytest.mark.parametrize("fit", [likelihoods.cumulative, likelihoods.multinomial])
def test_levels_that_can_be_told_apart_without_error_have_a_finite_likelihood(fit):
    codes = np.arange(300) // 100
    value = fit(stats.zscore(codes)[None], codes, np.ones(300))
    assert 0.1 * 300 * np.log(1 / 3) < value < 0


@pytest.mark.parametrize(
    "law", [stats.norm(3, 5), stats.uniform(), stats.expon(), stats.laplace(), stats.lognorm(1)]
)
def test_the_free_shape_likelihood_estimates_the_entropy(law):
    sample = law.rvs(20_000, random_state=0)
    entropy = stats.norm.entropy() - shape.log_likelihood(sample) / len(sample) / 2
    assert entropy == pytest.approx(law.entropy(), abs=0.03)


@pytest.mark.parametrize("n", [30, 300, 3000])
def test_a_free_shape_seldom_gains_on_gaussian_samples(n):
    samples = np.random.default_rng(n).normal(size=(100, n))
    gains = np.array([shape.log_likelihood(x) - shape.gaussian_log_likelihood(x) for x in samples])
    assert gains.min() >= 0 and np.mean(gains > np.log(n)) <= 0.05


def test_the_evidence_for_weights_is_the_best_bayes_factor_of_a_normal_prior():
    widths = np.append(0, np.geomspace(1e-3, 1e3, 5000))[:, None]
    for size, scale in [(1, 4.0), (5, 2.0), (40, 1.3), (8, 0.5)]:
        z = scale * np.random.default_rng(size).normal(size=size)
        factors = (stats.norm.logpdf(z, scale=np.sqrt(1 + widths)) - stats.norm.logpdf(z)).sum(1)
        assert evidence(z @ z, size) == pytest.approx(2 * factors.max(), abs=1e-3)


def joint_function(n):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2, n))
    return inputs, stats.zscore(np.sin(inputs[0] * inputs[1]) + 0.3 * rng.normal(size=n))


@pytest.mark.parametrize(("length", "ratio"), [(1.0, 0.1), (1.6, 0.5)])
def test_the_kernel_evidence_is_a_normal_density_at_its_best_variance(length, ratio):
    inputs, target = joint_function(150)
    shape = np.exp(-cdist(inputs.T, inputs.T, "sqeuclidean") / 2 / length**2) + ratio * np.eye(150)
    best = optimize.minimize_scalar(
        lambda log: -stats.multivariate_normal.logpdf(target, cov=np.exp(log) * shape), (-2, 1)
    )
    expected = 2 * (-best.fun - stats.norm.logpdf(target).sum())
    assert kernel._evidence(inputs, target, length, ratio) == pytest.approx(expected, abs=0.05)


def test_a_kernel_fit_of_many_rows_gains_as_much_a_row_and_gives_up_when_it_is_behind():
    few, many = (
        kernel.kernel_log_likelihood(*joint_function(n), 0.3, to_beat=0) / n for n in (1000, 2000)
    )
    assert few > 0.5 and many == pytest.approx(few, abs=0.15)
    assert kernel.kernel_log_likelihood(*joint_function(200), 0.3, to_beat=1000) == -np.inf
