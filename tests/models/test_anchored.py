"""What is special to `AnchoredGPs`. It also keeps the contract in `test_surrogates.py`."""

import numpy as np
import pytest
import torch

from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.discovery import Problem, run_stages
from botorch_causal.discovery.stages.bayesian import BayesianOptimization
from botorch_causal.models import AnchoredGPs, ContinualTrainer
from botorch_causal.scores import FlexibleBIC, LinearBIC
from botorch_causal.search import exact_optimum
from botorch_causal.spaces import SearchSpace

D = 6
DATA = simulate_linear(random_dag(D, 1.2, random_state=0), standardise=True, random_state=0).data
PROXY, SPACE = LinearBIC().fit(DATA), SearchSpace(D)


def truth(dags):
    return 3 * PROXY.local_values(dags) - 5 * dags.sum(-2).numpy() + 100 * np.arange(D)


def test_a_family_with_no_fitted_subset_or_superset_is_predicted_through_the_empty_one():
    seen = SPACE.decode(SPACE.sample(12, seed=0))
    seen[:, :, 0], seen[:, 0], seen[:, 1, 0] = False, False, True  # Node 0 has parent 1 alone.
    unseen = torch.zeros(1, D, D, dtype=torch.bool)
    unseen[0, [2, 3], 0] = True
    trainer = ContinualTrainer(AnchoredGPs(D, proxy=PROXY))
    trainer.update(seen, truth(seen))
    mean = trainer.surrogate.posterior(unseen.flatten(-2)).mean
    assert mean.numpy() == pytest.approx(truth(unseen), abs=1e-4)


def test_a_node_without_results_is_as_uncertain_as_the_others_vary():
    trainer = ContinualTrainer(AnchoredGPs(D, proxy=PROXY))
    trainer.replay.add(np.array([1, 2]), np.zeros((2, D), bool), np.array([10.0, 50.0]))
    trainer.update()
    posterior = trainer.surrogate.posterior(torch.zeros(1, D * D))
    assert posterior.mean[0, :3].tolist() == [30, 10, 50]
    assert posterior.variance[0, 0] >= 40**2 and posterior.variance[0, 1] < 1e-6


@pytest.mark.parametrize("proxy", [FlexibleBIC().fit(DATA), LinearBIC().fit(DATA.iloc[:, :3])])
def test_a_proxy_that_is_costly_or_of_another_size_is_refused(proxy):
    with pytest.raises(ValueError, match="cheap score on 6 nodes"):
        AnchoredGPs(D, proxy=proxy)


@pytest.mark.parametrize("generator", ["draws", "trust-region"])
@pytest.mark.parametrize("name", ["anchored", "proxy-dropout"])
def test_the_stage_gives_its_proxy_to_the_surrogate(name, generator):
    problem = Problem.of(DATA, "bge")
    settings = {"generator": generator, "batch_size": 4, "n_candidates": 256}
    stage = BayesianOptimization(24, name, proxy="linear", **settings)
    assert isinstance(stage.make_loop(problem).trainer.surrogate.proxy, LinearBIC)
    best, empty = problem.score(np.stack([exact_optimum(problem.score), np.zeros((D, D))]))
    assert run_stages(problem, [stage]).score > best - 0.03 * (best - empty)


def test_the_stage_fits_no_proxy_that_its_surrogate_does_not_need():
    BayesianOptimization(surrogate="gp", proxy="no such score").make_loop(Problem.of(DATA, "bge"))
    with pytest.raises(ValueError, match="needs a proxy"):
        BayesianOptimization(surrogate="anchored", proxy=None)
