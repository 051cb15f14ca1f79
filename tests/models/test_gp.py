import gpytorch
import numpy as np
import pytest
import torch
from botorch.models import SingleTaskGP
from gpytorch.kernels import MaternKernel, ScaleKernel
from gpytorch.likelihoods import GaussianLikelihood

from botorch_causal.models import ContinualTrainer, NodeGPs, SparseNodeGPs
from botorch_causal.models.gp import NUGGET
from botorch_causal.spaces import SearchSpace

D = 6
SPACE = SearchSpace(D, rank=None)
QUERIES = SPACE.decode(SPACE.sample(5, seed=9)).double()


def train(surrogate):
    """Nodes end with unequal numbers of results, so the batch is padded."""
    dags, trainer = SPACE.decode(SPACE.sample(30, seed=0)).double(), ContinualTrainer(surrogate)
    weights = torch.tensor(np.random.default_rng(0).normal(size=(D, D)))
    trainer.update(dags, 40 + 7 * (dags * weights).sum(-2).tanh())
    assert len(set(trainer.replay.counts)) > 1
    return trainer


def results(trainer, node):
    return (torch.tensor(part).double() for part in trainer.replay.results(node))


def rbf(gps, node, left, right):
    scaled = (left[:, None] - right) / gps.kernel.lengthscale[node]
    return (-0.5 * scaled.square().sum(-1)).exp()


def eye(x):
    return torch.eye(len(x)).double()


def test_the_cheap_kernel_is_gpytorchs():
    gps = train(NodeGPs(D)).surrogate
    x = gps.features(QUERIES)
    assert isinstance(gps.as_botorch(), SingleTaskGP)
    torch.testing.assert_close(
        gps.covariance(x, gps.support), gps.kernel(x, gps.support).to_dense()
    )


def test_the_loss_is_gpytorchs_marginal_likelihood_at_the_best_variance():
    trainer = train(NodeGPs(D))
    gps, batch = trainer.surrogate, trainer.replay.everything(QUERIES)
    log_lengths = gps.kernel.raw_lengthscale

    def reference(variance):
        total = 0
        for node in range(D):
            x, y = results(trainer, node)
            covariance = gps.kernel(x).to_dense()[node] + NUGGET * eye(x)
            normal = gpytorch.distributions.MultivariateNormal(
                gps.shift.expand_as(y), variance * covariance
            )
            total -= normal.log_prob(y)
        lengths = log_lengths[:, 0]
        prior = (lengths - 0.5 * np.log(0.4 * D)).square() + 2 * (lengths - lengths.T).square()
        return total + 0.5 * prior.sum()

    loss, expected = gps.loss(batch, None), reference(gps.scale**2)
    assert reference(0.9 * gps.scale**2) > expected < reference(1.1 * gps.scale**2)
    # The loss leaves out the normal's constants, and has one for each padded row.
    padded, real = (batch.real == 0).sum(), batch.real.sum()
    constants = 0.5 * (padded * np.log(1e10) - real * (1 + np.log(2 * np.pi)))
    assert abs(loss - constants - expected) < 1e-3
    torch.testing.assert_close(
        *(torch.autograd.grad(value, log_lengths)[0] for value in (loss, expected)),
        rtol=1e-4,
        atol=1e-5,
    )


def assert_posterior(gps, node, mean, covariance):
    posterior = gps.posterior(QUERIES.flatten(-2))
    normal = posterior.distribution[:, node]
    torch.testing.assert_close((normal.mean - gps.shift) / gps.scale, mean, rtol=0, atol=1e-4)
    standardised = normal.covariance_matrix / gps.scale**2
    torch.testing.assert_close(standardised, covariance, rtol=0, atol=2 * NUGGET)


@torch.no_grad()
def test_the_exact_posterior_has_the_closed_form():
    trainer = train(NodeGPs(D))
    gps = trainer.surrogate
    for node in range(D):
        (x, y), new = results(trainer, node), QUERIES[..., node]
        gain = rbf(gps, node, new, x) @ (rbf(gps, node, x, x) + NUGGET * eye(x)).inverse()
        covariance = rbf(gps, node, new, new) - gain @ rbf(gps, node, x, new)
        assert_posterior(gps, node, gain @ (y - gps.shift) / gps.scale, covariance)


@torch.no_grad()
def test_the_sparse_posterior_is_fitc():
    trainer = train(SparseNodeGPs(D, n_inducing=6))
    gps = trainer.surrogate
    for node, inducing in enumerate(gps.support):
        (x, y), new = results(trainer, node), QUERIES[..., node]
        assert len(inducing.unique(dim=0)) == 6 < len(x)
        assert (inducing == x[y.argmax()]).all(-1).any()
        inverse = (rbf(gps, node, inducing, inducing) + NUGGET * eye(inducing)).inverse()
        low_rank, cross = (
            rbf(gps, node, left, inducing) @ inverse @ rbf(gps, node, inducing, x)
            for left in (x, new)
        )
        gain = cross @ (low_rank + (1 + NUGGET - low_rank.diagonal()).diag()).inverse()
        covariance = rbf(gps, node, new, new) - gain @ cross.T
        assert_posterior(gps, node, gain @ (y - gps.shift) / gps.scale, covariance)


@pytest.mark.parametrize("kind", [NodeGPs, SparseNodeGPs])
@torch.no_grad()
def test_known_values_are_reproduced(kind):
    trainer = train(kind(D))
    batch, gps = trainer.replay.everything(QUERIES), trainer.surrogate
    errors = gps.draw(np.random.default_rng(0))(batch.inputs.double()) - batch.targets
    assert errors.abs().max() < 0.1 * gps.scale


@pytest.mark.parametrize("kind", [NodeGPs, SparseNodeGPs])
@pytest.mark.parametrize("name", ["argument", "kernel", "covar_module"])
def test_another_kernel_is_learnt_and_used(kind, name):
    kernel = ScaleKernel(MaternKernel(nu=0.5)).double()
    gps = kind(D, covar_module=kernel if name == "argument" else None)
    if name != "argument":
        setattr(gps, name, kernel)
    trainer = train(gps)
    assert gps.covar_module.base_kernel.raw_lengthscale != 0
    with torch.no_grad():
        (x, y), new = results(trainer, 0), QUERIES[..., 0]
        cross = gps.kernel(new, x).to_dense()
        gain = cross @ (gps.kernel(x).to_dense() + NUGGET * eye(x)).inverse()
        mean = gps.shift + gain @ (y - gps.shift)
        drawn = gps.draw(np.random.default_rng(0), spread=0)(new[None], torch.tensor([0]))
        torch.testing.assert_close(drawn[0], mean, rtol=0, atol=0.01)
    gps.reset_parameters(None)
    assert gps.covar_module.base_kernel.raw_lengthscale == 0


def test_a_likelihood_learns_the_noise():
    dags, rng = SPACE.decode(SPACE.sample(100, seed=0)).double(), np.random.default_rng(0)
    trainer = ContinualTrainer(NodeGPs(D, likelihood=GaussianLikelihood()), n_steps=60)
    for dag in dags:  # Each family is observed once.
        new = np.isnan(trainer.replay.lookup(np.arange(D), dag.T.numpy()))
        values = 3 * dag.sum(0).numpy() + rng.normal(size=D)
        trainer.replay.add(np.flatnonzero(new), dag.T.numpy()[new], values[new])
    trainer.update()
    plain, noisy = (
        trainer.surrogate.posterior(QUERIES.flatten(-2), None, x) for x in (False, True)
    )
    assert ((noisy.variance - plain.variance).sqrt() - 1).abs().max() < 0.3


@pytest.mark.parametrize("kind", [NodeGPs, SparseNodeGPs])
def test_a_known_noise_averages_away_over_repeats(kind):
    trainer, X = train(kind(D, noise_variance=4.0)), QUERIES[:1].flatten(-2)
    trainer.update(QUERIES[:1].expand(400, D, D), np.random.default_rng(0).normal(40, 2, (400, D)))
    plain, noisy = (trainer.surrogate.posterior(X, observation_noise=x) for x in (False, True))
    assert (plain.mean - 40).abs().max() < 0.4
    assert (plain.variance - 4 / 400).abs().max() < 0.01
    torch.testing.assert_close(noisy.variance, plain.variance + 4)


@torch.no_grad()
def test_conditioning_follows_the_normal_formula_and_leaves_the_original():
    gps, X = train(NodeGPs(D, noise_variance=1.0)).surrogate, QUERIES[:2].flatten(-2)
    before = gps.posterior(X)
    after = gps.condition_on_observations(X[:1], before.mean[:1] + 1).posterior(X)
    for node in range(D):
        covariance = before.distribution[:, node].covariance_matrix
        shift = (after.mean - before.mean)[:, node]
        torch.testing.assert_close(shift, covariance[0] / (covariance[0, 0] + 1), rtol=0, atol=0.01)
    assert gps.posterior(X).mean.equal(before.mean)
