import numpy as np
import pytest
import torch
from torch import nn

from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.models import Batch, ContinualTrainer, DropoutNets, Replay
from botorch_causal.models.masks import dropout_masks
from botorch_causal.scores import LinearBIC
from botorch_causal.spaces import SearchSpace

D, HIDDEN, ROWS = 3, 5, 40


def make_nets(**settings):
    nets, rng = DropoutNets(D, n_hidden=HIDDEN, **settings).double(), np.random.default_rng(1)
    for parameter in (nets.norm_weight, nets.norm_bias):
        parameter.data = torch.tensor(rng.normal(size=parameter.shape))
    return nets


@pytest.fixture
def batch():
    rng = np.random.default_rng(0)
    inputs = torch.tensor(rng.integers(2, size=(D, ROWS, D))).double()
    return Batch(inputs, torch.tensor(rng.normal(50, 9, (D, ROWS))), torch.ones(D, ROWS).double())


def plain_layers(nets, node):
    first, norm, last = nn.Linear(D, HIDDEN), nn.BatchNorm1d(HIDDEN), nn.Linear(HIDDEN, 1)
    for parameter, value in (
        (first.weight, nets.input_weight[node].T),
        (first.bias, nets.input_bias[node, 0]),
        (norm.weight, nets.norm_weight[node]),
        (norm.bias, nets.norm_bias[node]),
        (last.weight, nets.output_weight[node, None]),
        (last.bias, nets.output_bias[node, None]),
    ):
        parameter.data = value.detach().clone()
    return first, norm.double(), last


def test_loss_and_gradient_equal_those_of_plain_layers(batch):
    nets = make_nets(dropout=0.3)
    loss = nets.loss(batch, np.random.default_rng(0))
    loss.backward()
    masks = dropout_masks(torch.empty(D, ROWS, HIDDEN).double(), 0.3, np.random.default_rng(0))
    total = 0
    for node, (x, y) in enumerate(zip(batch.inputs, batch.targets, strict=True)):
        first, norm, last = plain_layers(nets, node)
        predicted = last(norm((first(x) * masks[node]).relu()))[:, 0]
        share = nn.functional.mse_loss(predicted, (y - y.mean()) / y.std(correction=0)) / D
        share.backward()
        total += share
        plain = [slope.grad for layer in (first, norm, last) for slope in layer.parameters()]
        for batched, expected in zip(nets.parameters(), plain, strict=True):
            torch.testing.assert_close(batched.grad[node].squeeze(), expected.t().squeeze())
    torch.testing.assert_close(loss, total)


def test_groups_of_nets_give_the_gradient_of_all_at_once(batch, monkeypatch):
    nets, slopes = make_nets(dropout=0.0), []
    for size in (2, D):
        monkeypatch.setattr("botorch_causal.models.dropout._NETS_A_PASS", size)
        loss = nets.loss(batch, np.random.default_rng(0))
        slopes.append(torch.autograd.grad(loss, list(nets.parameters())))
    torch.testing.assert_close(*slopes)


def test_the_gradient_passes_gradcheck(batch):
    nets = make_nets()
    # gradcheck perturbs the parameters in place, so the loss sees the change.
    assert torch.autograd.gradcheck(
        lambda *_: nets.loss(batch, np.random.default_rng(0)), list(nets.parameters())
    )


@torch.no_grad()
def test_the_posterior_is_plain_dropout_under_frozen_batch_norm(batch):
    nets, dag, n = make_nets(dropout=0.3, bayesian_head=False), torch.ones(D, D).triu(1), 20_000
    nets.condition(batch, Replay(D, D))
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        posterior = nets.posterior(dag.view(1, -1))
        samples = posterior.rsample(torch.Size([n]))[:, 0]
        for node, (x, y) in enumerate(zip(batch.inputs, batch.targets, strict=True)):
            first, norm, last = plain_layers(nets, node)
            layers, norm.momentum = nn.Sequential(first, nn.Dropout(0.3), nn.ReLU(), norm, last), 1
            layers(x.repeat(n // 10, 1))
            norm.eval()
            plain = y.mean() + y.std(correction=0) * layers(dag[:, node].double().repeat(n, 1))
            assert abs(posterior.mean[0, node] - plain.mean()) < 0.05 * plain.std()
            assert abs(posterior.variance[0, node] / plain.var() - 1) < 0.06
            # Real masks give one value for each subset of the units, where normal ones give n.
            assert len(samples[:, node].round(decimals=6).unique()) <= 2**HIDDEN


@pytest.mark.parametrize("gaussian", [False, True])
def test_the_gaussian_approximation_is_used_only_when_named(gaussian):
    posterior = make_nets(bayesian_head=False, gaussian=gaussian).posterior(torch.ones(1, D * D))
    normals = torch.tensor(np.random.default_rng(0).normal(size=(500, D, HIDDEN)))
    samples = posterior.rsample_from_base_samples(torch.Size([500]), normals)
    assert (len(samples[:, 0, 0].unique()) == 500) == gaussian


@torch.no_grad()
def test_masks_drawn_for_each_point_have_the_posterior_moments(batch):
    nets, dag = make_nets(bayesian_head=False), torch.ones(D, D).triu(1).double()
    nets.condition(batch, Replay(D, D))
    draw = nets.draw(np.random.default_rng(0), per_point=True)
    posterior = nets.posterior(dag.view(1, -1))
    values = draw(nets.features(dag.expand(20_000, D, D))).T
    standardised = (values - posterior.mean) / posterior.variance.sqrt()
    assert standardised.mean(0).abs().max() < 0.04
    assert (standardised.std(0) - 1).abs().max() < 0.04


def test_masks_are_fresh_independent_coins():
    rng = np.random.default_rng(0)
    first, second = (dropout_masks(torch.empty(10_000, 8), 0.2, rng) for _ in range(2))
    assert set(first.unique().tolist()) == {0, 1}
    assert first.mean().item() == pytest.approx(0.8, abs=0.01)
    assert (torch.cat([first, second], 1).T.corrcoef() - torch.eye(16)).abs().max() < 0.05


@torch.no_grad()
def test_units_that_training_left_silent_do_not_spoil_predictions():
    data = simulate_linear(random_dag(30, 1.5, random_state=0), standardise=True, random_state=0)
    score, space = LinearBIC().fit(data.data), SearchSpace(30)
    trainer, unseen = ContinualTrainer(DropoutNets(30)), space.decode(space.sample(200, seed=1))
    for dags in space.decode(space.sample(64)).chunk(6):
        trainer.update(dags, score.local_values(dags))
    true = torch.tensor(score.local_values(unseen))
    errors = trainer.surrogate.posterior(unseen.flatten(-2)).mean - true
    assert errors.square().mean() < 0.35 * true.var(0).mean()


@torch.no_grad()
def test_the_bayesian_head_mends_over_confidence_far_from_the_data():
    d, rng = 20, np.random.default_rng(0)
    score = LinearBIC().fit(simulate_linear(random_dag(d, 2, random_state=0), random_state=0).data)
    space = SearchSpace(d)
    z = space.sample(256)
    near = space.decode(torch.where(torch.tensor(rng.random(z.shape) < 0.03), z, z[0]))
    far = space.decode(space.sample(100, seed=1))

    def coverage(bayesian_head):
        trainer = ContinualTrainer(DropoutNets(d, bayesian_head=bayesian_head))
        for dags in near.split(64):
            trainer.update(dags, score.local_values(dags))
        posterior = trainer.surrogate.posterior(far.flatten(-2))
        errors = posterior.mean - torch.tensor(score.local_values(far))
        return (errors.abs() < 1.96 * posterior.variance.sqrt()).double().mean()

    without, with_head = coverage(False), coverage(True)
    assert without < 0.5
    assert with_head > 0.7


@pytest.mark.parametrize("dropout", [-0.1, 1.0])
def test_an_impossible_dropout_rate_is_refused(dropout):
    with pytest.raises(ValueError, match="dropout must be"):
        DropoutNets(3, dropout=dropout)


@torch.no_grad()
def test_a_proxy_is_weighed_by_what_it_explains():
    def score_of(graph_seed, rows):
        data = simulate_linear(random_dag(12, 2, random_state=graph_seed), 400, random_state=0).data
        return LinearBIC().fit(data[rows])

    score, space = score_of(0, slice(None)), SearchSpace(12)
    seen, unseen = space.decode(space.sample(80)).chunk(2)
    true = torch.tensor(score.local_values(unseen))

    def learn(proxy):
        nets = DropoutNets(12, proxy=proxy)
        trainer = ContinualTrainer(nets)
        for dags in seen.chunk(4):
            trainer.update(dags, score.local_values(dags))
        mean = nets.posterior(unseen.flatten(-2)).mean
        drawn = nets.draw(np.random.default_rng(0), 0.0)(nets.features(unseen)[3:5], slice(3, 5))
        torch.testing.assert_close(drawn.T, mean[:, 3:5], rtol=1e-4, atol=0.01)
        return (mean - true).square().mean(), nets.proxy_weight

    (alone, _), (helped, weight), (misled, _) = map(
        learn, [None, score_of(0, slice(200)), score_of(1, slice(None))]
    )
    assert weight == pytest.approx(2, abs=0.1)  # Half of the rows give half of each value.
    assert helped < 0.1 * alone and misled < 1.5 * alone
