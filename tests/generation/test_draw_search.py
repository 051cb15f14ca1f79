import numpy as np
import pytest
import torch

from botorch_causal.acquisition import RandomAcquisition, ThompsonSampling
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.generation import DrawSearch, Ledger
from botorch_causal.models import ContinualTrainer, DirectGP, DropoutNets, NodeGPs, ScoreModel
from botorch_causal.optim import AskTellLoop
from botorch_causal.scores import LinearBIC, RemoteScore
from botorch_causal.search import exact_optimum
from botorch_causal.spaces import SearchSpace


def test_the_proposal_is_the_best_of_all_dags_under_the_draw_with_known_values_exact():
    space, score, rng = SearchSpace(4, None), RemoteScore(4, 0.2), np.random.default_rng(0)
    every = space.decode(space.sample(20_000)).unique(dim=0)
    nodes, masks = np.tile(np.arange(4), len(every)), every.mT.reshape(-1, 4).numpy()
    for seed in range(5):
        trainer, start = ContinualTrainer(NodeGPs(4)), every[rng.integers(543), None]
        values = torch.tensor(rng.normal(size=(1, 4)))
        trainer.update(start, values)
        model, ledger = ScoreModel(trainer.surrogate, score), Ledger(trainer.replay)
        ledger.record(start, score.combine(values, start.double()))
        batch = DrawSearch(space).generate(ThompsonSampling(model, seed=seed), 1, ledger)
        draw = ThompsonSampling(model, seed=seed).draw()
        drawn = draw(trainer.surrogate.features(every.double())).T.numpy()
        known = trainer.replay.lookup(nodes, masks).reshape(-1, 4)
        totals = np.where(np.isnan(known), drawn, known).sum(1) - 0.2 * every.sum((1, 2)).numpy()
        assert torch.equal(batch.adjacency[0], every[totals.argmax()])


@pytest.mark.parametrize("d", [4, 14])
def test_known_families_that_make_a_better_dag_are_proposed_alone(d):
    space = SearchSpace(d)
    loop = AskTellLoop(RemoteScore(d), ContinualTrainer(DropoutNets(d)), DrawSearch(space))
    dags = np.zeros((2, d, d), dtype=bool)
    dags[0, 0, 1] = dags[1, 2, 3] = True
    loop.tell(dags, dags.sum(1))
    np.testing.assert_array_equal(loop.ask().adjacency, [dags[0] | dags[1]])


@pytest.mark.parametrize("seed", range(3))
def test_gp_draws_come_far_nearer_the_optimum_than_random_dags_for_the_same_fits(seed):
    data = simulate_linear(random_dag(8, 2, random_state=seed), random_state=seed).data
    score, oracle, space = LinearBIC().fit(data), LinearBIC().fit(data), SearchSpace(8)
    loop = AskTellLoop(score, ContinualTrainer(NodeGPs(8)), DrawSearch(space))
    while score.n_fits < 120:
        loop.step(3)
    unguided = oracle(space.decode(space.sample(30))).max()
    assert oracle.n_fits >= score.n_fits
    best = oracle(exact_optimum(oracle))
    assert best - loop.ledger.best_score < 0.25 * (best - unguided)


@pytest.mark.parametrize(
    ("surrogate", "acquisition"), [(NodeGPs, RandomAcquisition), (DirectGP, ThompsonSampling)]
)
def test_parts_that_cannot_be_drawn_from_are_refused(surrogate, acquisition):
    trainer = ContinualTrainer(surrogate(3))
    model = ScoreModel(trainer.surrogate, RemoteScore(3))
    with pytest.raises(ValueError, match="TrustRegion takes any"):
        DrawSearch(SearchSpace(3)).generate(acquisition(model), 1, Ledger(trainer.replay))
