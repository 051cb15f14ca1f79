import copy

import numpy as np
import pytest
import torch

from botorch_causal.models import ContinualTrainer, DropoutNets, FullRetrainer, NodeGPs, Replay
from botorch_causal.spaces import SearchSpace

D = 12
SPACE = SearchSpace(D, rank=None)
WEIGHTS = torch.tensor(np.random.default_rng(0).normal(size=(D, D)))


def results(n, seed):
    dags = SPACE.decode(SPACE.sample(n, seed))
    return dags, (dags * WEIGHTS).sum(-2)


class WatchedNets(DropoutNets):
    """Keeps each step's batch and the state of the generator that its masks came from."""

    def __init__(self):
        super().__init__(D, n_hidden=8)
        self.steps = []

    def loss(self, batch, rng):
        self.steps.append((batch, copy.deepcopy(rng)))
        return super().loss(batch, rng)


def test_the_steps_are_those_of_torchs_adam_with_clipping():
    nets, plain = WatchedNets().double(), DropoutNets(D, n_hidden=8).double()
    trainer = ContinualTrainer(nets, n_steps=4, learning_rate=0.05, max_gradient_norm=0.2)
    for seed in range(2):
        trainer.update(*results(20, seed))
    optimiser = torch.optim.Adam(plain.parameters(), lr=0.05)
    for batch, rng in nets.steps:
        optimiser.zero_grad()
        plain.loss(batch, rng).backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.2)
        optimiser.step()
    assert len(nets.steps) == 8
    torch.testing.assert_close(list(nets.parameters()), list(plain.parameters()))


@pytest.mark.parametrize(("kind", "grows"), [(ContinualTrainer, False), (FullRetrainer, True)])
def test_only_full_retraining_does_more_work_as_the_history_grows(kind, grows):
    def rows_in_an_update(history):
        trainer = kind(WatchedNets(), n_steps=1, replay_size=32)
        trainer.update(*results(history, seed=0))
        trainer.surrogate.steps.clear()
        trainer.update(*results(4, seed=1))
        return sum(batch.targets.shape[1] for batch, _ in trainer.surrogate.steps)

    assert (rows_in_an_update(600) > 2 * rows_in_an_update(60)) == grows


def test_full_retraining_forgets_the_weights():
    first, second = (FullRetrainer(DropoutNets(D, seed=seed), n_steps=1) for seed in (0, 1))
    for trainer in (first, second):
        trainer.update(*results(10, seed=0))
    torch.testing.assert_close(first.surrogate.state_dict(), second.surrogate.state_dict())


@pytest.mark.parametrize("surrogate", [DropoutNets, NodeGPs])
@pytest.mark.parametrize("kind", [ContinualTrainer, FullRetrainer])
def test_both_trainers_learn(kind, surrogate):
    trainer, (dags, values) = kind(surrogate(D)), results(50, seed=9)
    for seed in range(3):
        trainer.update(*results(40, seed))
    errors = trainer.surrogate.posterior(dags.flatten(-2)).mean - values
    assert errors.square().mean() < 0.3 * values.var(0).mean()


def test_nothing_new_means_no_training():
    trainer = ContinualTrainer(WatchedNets(), n_steps=1)
    trainer.update()
    for _ in range(2):
        trainer.update(*results(5, seed=0))
    assert len(trainer.surrogate.steps) == 1


def test_bad_values_are_refused_and_not_stored():
    trainer, (dags, values) = ContinualTrainer(DropoutNets(D)), results(3, seed=0)
    with pytest.raises(ValueError, match="expected 3 x 12 values"):
        trainer.update(dags, values.sum(-1))
    with pytest.raises(ValueError, match="expected 3 x 12 values"):
        trainer.update(dags, values.T)
    values[1, 4] = torch.nan
    with pytest.raises(ValueError, match="output 4"):
        trainer.update(dags, values)
    assert not trainer.replay.counts.any()


def add_random(replay, known, n, rng):
    outputs = rng.choice(3, n, p=[0.7, 0.28, 0.02])
    inputs, values = rng.random((n, replay.width)) < 0.3, rng.normal(size=n)
    replay.add(outputs, inputs, values)
    for output, row, value in zip(outputs, inputs, values, strict=True):
        known.setdefault((output, tuple(row)), []).append(value)


def means(known):
    return {key: np.mean(values) for key, values in known.items()}


def contents(batch):
    return {
        (output, tuple(batch.inputs[output, row].bool().tolist())): float(
            batch.targets[output, row]
        )
        for output, row in batch.real.nonzero().tolist()
    }


@pytest.mark.parametrize("width", [3, 8, 13])
def test_the_replay_behaves_as_a_dictionary_of_means(width):
    replay, known, rng = Replay(3, width), {}, np.random.default_rng(width)
    for n in (1, 50, 400):
        add_random(replay, known, n, rng)
    restored = Replay(3, width)
    add_random(restored, {}, 20, rng)
    restored.load_state_dict(replay.state_dict())
    restored_repeats = restored.everything(WEIGHTS)
    assert (restored_repeats.repeats * restored_repeats.real).sum() == 451 == replay.n_observations
    known = means(known)
    outputs, inputs = rng.integers(3, size=100), rng.random((100, width)) < 0.3
    expected = [known.get((k, tuple(row)), np.nan) for k, row in zip(outputs, inputs, strict=True)]
    for each in (replay, restored):
        assert contents(each.everything(WEIGHTS)) == pytest.approx(known)
        np.testing.assert_allclose(each.lookup(outputs, inputs), expected)


def test_a_sample_holds_all_new_results_and_a_few_old_ones():
    replay, known, rng = Replay(3, 20), {}, np.random.default_rng(0)
    add_random(replay, known, 500, rng)
    since, n_old = replay.counts.copy(), len(known)
    add_random(replay, known, 10, rng)
    batch = replay.sample(16, since, rng, WEIGHTS)
    assert batch.targets.shape[1] <= 26 and len(contents(batch)) > 30
    found, known = contents(batch), means(known)
    assert set(list(known)[n_old:]) <= set(found)
    assert found == pytest.approx({key: known[key] for key in found})


@pytest.mark.parametrize("kind", [ContinualTrainer, FullRetrainer])
def test_with_no_steps_a_gp_still_conditions_on_the_results(kind):
    trainer, (dags, values) = kind(NodeGPs(D), n_steps=0), results(5, seed=0)
    trainer.update(dags, values)
    mean = trainer.surrogate.posterior(dags.flatten(-2)).mean
    torch.testing.assert_close(mean, values, rtol=0, atol=0.01)


def test_a_version_1_state_gives_adam_its_moments():
    original, restored = (ContinualTrainer(DropoutNets(D, n_hidden=8)) for _ in range(2))
    original.update(*results(9, seed=0))
    state = original.state_dict()
    names = {"first": "exp_avg", "second": "exp_avg_sq", "steps": "step"}
    lists = {old: [each[new] for each in state["adam"].values()] for old, new in names.items()}
    restored.load_state_dict(state | {"adam": lists})
    torch.testing.assert_close(restored.state_dict()["adam"], state["adam"])
