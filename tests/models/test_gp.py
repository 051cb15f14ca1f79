import gpytorch
import numpy as np
import pytest
import torch
from botorch.models import SingleTaskGP

from botorch_causal.models import ContinualTrainer, NodeGPs, SparseNodeGPs
from botorch_causal.models.gp import NUGGET
from botorch_causal.spaces import SearchSpace

D = 6
SPACE = SearchSpace(D, rank=None)
QUERIES = SPACE.decode(SPACE.sample(5, seed=9)).double()


def train(surrogate):
    """Nodes end with unequal numbers of results, so the batch is padded."""
    dags, trainer = SPACE.decode(SPACE.sample(30)).double(), ContinualTrainer(surrogate)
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
