import numpy as np
import pytest
import torch
from botorch.acquisition import MCAcquisitionFunction
from botorch.optim import optimize_acqf_discrete

from botorch_causal.acquisition import RandomAcquisition, ScoreObjective, ThompsonSampling
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.hardware import seeded
from botorch_causal.models import ContinualTrainer, DropoutNets, NodeGPs, ScoreModel
from botorch_causal.scores import EqualVarianceBIC, LinearBIC
from botorch_causal.spaces import SearchSpace

D = 6
SPACE = SearchSpace(D)
DATA = simulate_linear(random_dag(D, 1.5, random_state=0), random_state=0).data
POINTS = SPACE.sample(20, seed=1)[:, None]


def trained(surrogate):
    score, dags = LinearBIC().fit(DATA), SPACE.decode(SPACE.sample(12, seed=0))
    ContinualTrainer(surrogate).update(dags, score.local_values(dags))
    return ScoreModel(surrogate, score).requires_grad_(False)


def assert_samples_of(posterior, values):
    standardised = (values - posterior.mean.item()) / posterior.variance.sqrt().item()
    assert abs(standardised.mean()) < 4 / len(values) ** 0.5
    assert abs(standardised.std() - 1) < 4 / len(values) ** 0.5


@pytest.mark.parametrize("kind", [LinearBIC, EqualVarianceBIC])
def test_the_objective_of_true_local_values_is_the_score(kind):
    score, dags = kind().fit(DATA), SPACE.decode(POINTS)
    values = torch.tensor(score.local_values(dags))[None]
    for tau, X in ((SPACE.tau, POINTS), (None, SPACE.tau(POINTS))):
        np.testing.assert_allclose(ScoreObjective(score, tau)(values, X)[0], score(dags))
    with pytest.raises(ValueError, match="needs X"):
        ScoreObjective(score)(values)


def test_each_candidate_gets_its_own_sample():
    model = trained(DropoutNets(D, SPACE.tau, bayesian_head=False))
    acquisition = ThompsonSampling(model, seed=0)
    assert isinstance(acquisition, MCAcquisitionFunction)
    same = POINTS[:1].expand(2000, 1, -1)
    first, second = acquisition(same), ThompsonSampling(model, seed=1)(same)
    assert torch.equal(first, acquisition(same))
    assert_samples_of(model.posterior(POINTS[0]), first)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1


@pytest.mark.parametrize("kind", [DropoutNets, NodeGPs])
def test_one_draw_serves_all_candidates_when_asked(kind):
    model = trained(kind(D, SPACE.tau))
    acquisition = ThompsonSampling(model, per_candidate=False)
    in_chunks = torch.cat([acquisition(chunk) for chunk in POINTS.split(3)])
    torch.testing.assert_close(in_chunks, acquisition(POINTS), rtol=1e-5, atol=0.01)
    draws = [ThompsonSampling(model, per_candidate=False, seed=s)(POINTS[:1]) for s in range(300)]
    assert_samples_of(model.posterior(POINTS[0]), torch.cat(draws))


@pytest.mark.parametrize("kind", [DropoutNets, NodeGPs])
def test_any_model_is_sampled_through_its_posterior_and_an_objective(kind):
    model = trained(kind(D, SPACE.tau))
    acquisition = ThompsonSampling(model.surrogate, ScoreObjective(model.score, SPACE.tau), seed=0)
    assert_samples_of(model.posterior(POINTS[0]), acquisition(POINTS[:1].expand(500, 1, -1)))


@pytest.mark.parametrize("kind", [ThompsonSampling, RandomAcquisition])
def test_the_seed_alone_decides_the_values(kind):
    model, state = trained(DropoutNets(D, SPACE.tau)), torch.get_rng_state()
    first, again, other = (kind(model, seed=seed)(POINTS) for seed in (0, 0, 1))
    assert first.shape == (20,) and torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), state)


def test_joint_candidates_are_refused():
    with pytest.raises(AssertionError, match="q=1"):
        ThompsonSampling(trained(DropoutNets(D, SPACE.tau)))(POINTS.view(10, 2, -1))


@pytest.mark.parametrize("kind", [ThompsonSampling, RandomAcquisition])
def test_without_a_seed_each_instance_differs_and_torchs_seed_decides(kind):
    model, runs = trained(DropoutNets(D, SPACE.tau)), []
    for _ in range(2):
        with seeded(0):
            runs.append(torch.stack([kind(model)(POINTS) for _ in range(2)]))
    assert runs[0].equal(runs[1]) and not runs[0][0].equal(runs[0][1])


@pytest.mark.parametrize("kind", [ThompsonSampling, RandomAcquisition])
def test_a_pending_dag_is_not_chosen_again(kind):
    model, twins = trained(DropoutNets(D, SPACE.tau)), torch.cat([POINTS[:3], POINTS[:3] / 2])
    chosen, _ = optimize_acqf_discrete(kind(model, seed=0), 3, twins[:, 0])
    assert len(SPACE.decode(chosen).unique(dim=0)) == 3
