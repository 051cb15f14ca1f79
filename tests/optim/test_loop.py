import io
import pickle
import random
from functools import partial

import numpy as np
import pytest
import torch
from botorch.acquisition import qLogExpectedImprovement
from botorch.models import SingleTaskGP

from botorch_causal.acquisition import RandomAcquisition
from botorch_causal.data import Constraints
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.generation import DrawSearch, Ledger, TrustRegion
from botorch_causal.models import (
    ContinualTrainer,
    DirectDropoutNet,
    DirectGP,
    DropoutNets,
    FullRetrainer,
    NodeGPs,
    SparseNodeGPs,
)
from botorch_causal.optim import AskTellLoop
from botorch_causal.scores import EqualVarianceBIC, LinearBIC, RemoteScore
from botorch_causal.spaces import SearchSpace
from tests.spaces.legal_dags import is_legal, random_constraints

POOL = partial(TrustRegion, n_candidates=200)
GENERATORS = pytest.mark.parametrize("generator", [POOL, DrawSearch], ids=["pool", "draws"])


def log_ei(model, best_score, seed):
    return qLogExpectedImprovement(model, best_f=best_score)


def at_random(model, best_score, seed):
    return RandomAcquisition(model, seed=seed)


def fitted(d, kind=LinearBIC):
    graph = random_dag(d, min(1.5, (d - 1) / 2), random_state=0)
    return kind().fit(simulate_linear(graph, 200, random_state=0).data)


def make_loop(
    score,
    surrogate=DropoutNets,
    trainer=ContinualTrainer,
    generator=POOL,
    *,
    space=None,
    seed=0,
    batch_size=4,
    **settings,
):
    space = space or SearchSpace(score.n_nodes)
    return AskTellLoop(
        score,
        trainer(surrogate(score.n_nodes, space.tau), seed=seed),
        generator(space, seed=seed),
        batch_size=batch_size,
        seed=seed,
        **settings,
    )


def run(loop, n_steps):
    """The DAGs of `n_steps` batches."""
    dags = []
    for _ in range(n_steps):
        batch = loop.ask()
        loop.tell(batch, loop.score.local_values(batch.adjacency))
        dags.append(batch.adjacency)
    return torch.cat(dags)


@pytest.mark.parametrize("settings", [{}, {"acquisition": log_ei}], ids=["thompson", "qLogEI"])
def test_a_closed_loop_improves_and_beats_random_choice(settings):
    score = fitted(10)
    beaten = []
    for seed in range(5):
        guided = make_loop(score, batch_size=16, seed=seed, **settings)
        first, *later = score(run(guided, 8)).reshape(8, 16)
        unguided = score(run(make_loop(score, batch_size=16, seed=seed, acquisition=at_random), 8))
        assert np.max(later) > first.max()
        beaten.append(np.mean(np.median(later[-1]) > unguided[-64:]))
    assert min(beaten) > 0.5 and np.mean(beaten) > 0.75, beaten  # Chance would give 0.5.


def test_a_stock_gp_with_tau_as_its_input_transform_closes_the_loop():
    score, space, ledger = fitted(6), SearchSpace(6, rank=2), Ledger()
    region, z = POOL(space), space.sample(24).double()
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        for _ in range(6):
            totals = torch.tensor(score(space.decode(z)))
            ledger.record(space.decode(z), totals, z)
            model = SingleTaskGP(z, totals[:, None], input_transform=space.tau)
            batch = region.generate(log_ei(model, ledger.best_score, 0), 4, ledger)
            z = torch.cat([z, batch.z])
    assert model.train_inputs[0].shape[-1] == 36
    assert totals[24:].max() > totals[:24].max()
    assert totals[24:].median() > totals[:24].quantile(0.75)


@GENERATORS
@pytest.mark.parametrize("rank", [3, None])
@pytest.mark.parametrize(("d", "seed"), [(8, 0), (8, 1), (8, 2), (14, 3), (14, 4), (14, 5)])
def test_proposals_are_legal_and_never_repeat(d, seed, rank, generator):
    constraints = random_constraints(d, seed)
    score = fitted(d, EqualVarianceBIC if seed % 3 == 2 else LinearBIC)
    space = SearchSpace(d, rank, constraints)
    loop = make_loop(score, generator=generator, space=space, seed=seed, batch_size=2)
    dags = run(loop, 5)
    assert all(is_legal(dag, constraints) for dag in dags)
    assert len(dags.unique(dim=0)) == len(dags) == loop.n_evals >= 5
    assert loop.ledger.best_score == pytest.approx(score(dags).max())
    assert score(loop.ledger.best) == pytest.approx(loop.ledger.best_score)


@GENERATORS
@pytest.mark.parametrize(("d", "max_parents", "n_dags"), [(3, 2, 25), (2, 1, 3), (4, 0, 1)])
def test_a_small_space_is_used_up_cleanly(d, max_parents, n_dags, generator):
    space = SearchSpace(d, constraints=Constraints.free(d, max_parents))
    loop = make_loop(fitted(d), generator=generator, space=space, batch_size=8)
    while loop.step():
        assert loop.n_evals <= n_dags
    assert loop.n_evals == len(loop.ledger.seen) == n_dags
    assert run(loop, 1).shape == (0, d, d)


def test_the_trust_region_hears_of_each_batch_once():
    loop, outcomes = make_loop(RemoteScore(8)), []
    loop.generator.update = lambda improved: outcomes.append(improved)
    for level in (0, 1, -1, 2):
        for dag in loop.ask().adjacency:
            loop.tell(dag, np.full(8, level))
    loop.ask(), loop.ask()
    assert outcomes == [True, False, True]


@pytest.mark.parametrize("surrogate", [DropoutNets, DirectDropoutNet])
def test_results_come_back_in_any_order_whole_or_by_family(surrogate):
    score, rng = fitted(6), np.random.default_rng(0)
    loop = make_loop(RemoteScore(6, edge_price=2 * np.log(200)), surrogate)
    batches = [loop.ask() for _ in range(3)]
    dags, z = torch.cat([b.adjacency for b in batches]), torch.cat([b.z for b in batches])
    assert len(dags.unique(dim=0)) == 12
    for index in (9, 2, 5):
        loop.tell(dags[index].numpy().astype(int), score.local_values(dags[index]).tolist())
    assert loop.n_evals == 3
    for index, node in rng.permutation(list(np.ndindex(12, 6))):
        parents = np.flatnonzero(dags[index, :, node])
        loop.tell_local(node, parents, score.local([(node, parents)])[0])
    top = score(dags).argmax()
    assert loop.n_evals == 12
    assert loop.ledger.best_score == pytest.approx(score(dags[top]))
    assert torch.equal(loop.ledger.best, dags[top]) and torch.equal(loop.ledger.centre, z[top])
    assert len(loop.ask()) == 4


@GENERATORS
def test_an_unasked_dag_can_be_the_best_and_is_never_proposed(generator):
    loop, chain = make_loop(RemoteScore(3), generator=generator, batch_size=8), np.eye(3, k=1)
    loop.tell(chain, [9.0, 9.0, 9.0])
    assert loop.ledger.centre is None
    while batch := loop.ask():
        assert not (batch.adjacency.numpy() == chain).all((1, 2)).any()
        loop.tell(batch, 9.0 * (batch.adjacency.numpy() == chain).all(1))
    assert loop.n_evals == 25
    np.testing.assert_array_equal(loop.ledger.best, chain)


def test_the_box_moves_to_a_better_dag_that_came_without_a_point():
    loop = make_loop(RemoteScore(8))
    batch = loop.ask()
    loop.tell(batch, torch.arange(4.0)[:, None].expand(4, 8))
    loop.tell(np.eye(8, k=1), np.full(8, 90.0))
    assert torch.equal(loop.ledger.centre, batch.z[3])
    loop.ask()
    np.testing.assert_array_equal(loop.generator.space.decode(loop.ledger.centre), np.eye(8, k=1))


def test_a_warm_start_draws_the_first_batch_to_it():
    truth = random_dag(20, 1, random_state=0)
    distances = []
    for warm in (True, False):
        loop = make_loop(RemoteScore(20), acquisition=at_random, batch_size=16)
        if warm:
            loop.tell(np.asarray(truth), np.zeros(20))
        distances.append((loop.ask().adjacency.numpy() != np.asarray(truth)).sum())
    assert distances[0] < 0.7 * distances[1]


def test_repeated_values_of_a_family_are_averaged_everywhere():
    loop, chain = make_loop(RemoteScore(3), NodeGPs), np.eye(3, k=1)
    loop.tell(chain, [1.0, 2.0, 9.0])
    loop.ask()
    loop.tell(chain, [1.0, 2.0, 5.0])
    assert loop.ledger.best_score == 10
    loop.tell_local(2, [1], 1.0)
    assert loop.ledger.best_score == 8
    loop.ask()
    assert loop.model.posterior_at(torch.tensor(chain)[None]).mean.item() == pytest.approx(8, 1e-3)


def test_pending_dags_are_those_asked_for_and_not_told():
    loop = make_loop(RemoteScore(5))
    assert not loop.pending
    batch = loop.ask()
    loop.tell(batch.adjacency[0], np.zeros(5))
    assert loop.pending.adjacency.equal(batch.adjacency[1:]) and loop.pending.z.equal(batch.z[1:])


@GENERATORS
@pytest.mark.parametrize("surrogate", [DropoutNets, NodeGPs, SparseNodeGPs])
def test_a_lone_local_value_is_learnt(surrogate, generator):
    loop = make_loop(RemoteScore(4), surrogate, generator=generator)
    loop.tell_local(2, [0, 1], -5.0)
    batch = loop.ask()
    assert len(batch) and loop.n_evals == 0
    dag = torch.zeros(4, 4)
    dag[[0, 1], 2] = 1
    mean = loop.trainer.surrogate.posterior_at(dag[None].to(next(loop.model.parameters()))).mean
    assert mean.isfinite().all() and abs(mean[0, 2] + 5) < 0.1


def test_an_illegal_dag_teaches_but_is_never_the_best():
    loop = make_loop(RemoteScore(3), space=SearchSpace(3, constraints=Constraints.free(3, 1)))
    loop.tell(np.stack([np.triu(np.ones((3, 3)), 1), np.zeros((3, 3))]), [[0, 9, 9], [0, 0, 0]])
    assert loop.ledger.best_score == 0 and loop.trainer.replay.counts.tolist() == [1, 2, 2]


def test_values_may_carry_gradients():
    loop = make_loop(RemoteScore(3))
    loop.tell(np.zeros((3, 3)), torch.ones(3, requires_grad=True))
    assert loop.ledger.best_score == 3


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("tell", (np.zeros((2, 4, 4)), np.zeros((2, 4))), "b x 3 x 3"),
        ("tell", (np.zeros((2, 3, 3)), np.zeros(2)), "b x 3 local values"),
        ("tell", (np.roll(np.eye(3), 1, 0), np.zeros(3)), "cycle"),
        ("tell", (np.eye(3), np.zeros(3)), "cycle"),
        ("tell", (np.zeros((3, 3)), [0, np.nan, 0]), "finite"),
        ("tell_local", (1, [1], 0.0), "not a family"),
        ("tell_local", (3, [], 0.0), "not a family"),
        ("tell_local", (0, [-1], 0.0), "not a family"),
        ("tell_local", (0, [1.5], 0.0), "not a family"),
        ("tell_local", (0, [1], np.inf), "finite"),
        ("ask", (0,), "at least 1"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(method, arguments, message):
    loop = make_loop(RemoteScore(3))
    with pytest.raises(ValueError, match=message):
        getattr(loop, method)(*arguments)
    assert loop.n_evals == 0 and not loop.ledger.seen and not loop.trainer.replay.counts.any()


def test_a_remote_score_cannot_be_stepped():
    with pytest.raises(TypeError, match="ask and tell"):
        make_loop(RemoteScore(3)).step()


SMALL_REPLAY = partial(ContinualTrainer, replay_size=4)
RECIPES = {
    "dropout": {"trainer": SMALL_REPLAY},
    "dropout-draws": {"generator": DrawSearch},
    "dropout-draws-14": {"generator": DrawSearch, "d": 14, "batch_size": 2},
    "dropout-full": {"trainer": partial(FullRetrainer, n_steps=1)},
    "dropout-qLogEI": {"acquisition": log_ei},
    "direct-dropout": {"surrogate": DirectDropoutNet},
    "gp-draws": {"surrogate": NodeGPs, "generator": DrawSearch, "trainer": SMALL_REPLAY},
    "gp-full": {"surrogate": NodeGPs, "trainer": partial(FullRetrainer, n_steps=1)},
    "sparse-gp": {"surrogate": partial(SparseNodeGPs, n_inducing=4)},
    "direct-gp": {"surrogate": DirectGP},
}


def follow(recipe, seed=0):
    settings = dict(RECIPES[recipe])
    return make_loop(fitted(settings.pop("d", 6)), seed=seed, **settings)


@pytest.mark.parametrize("n_steps", [0, 4])
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_restored_loop_goes_on_identically(recipe, n_steps):
    original, restored, file = follow(recipe), follow(recipe, seed=1), io.BytesIO()
    for _ in range(n_steps):
        original.step()
    pending = original.ask().adjacency

    def go_on(loop):
        loop.tell(pending, loop.score.local_values(pending))
        return run(loop, 3)

    # Saved only after the original has moved on, so the state must be a snapshot.
    state, expected = original.state_dict(), go_on(original)
    torch.save(state, file)
    restored.step()
    restored.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert torch.equal(go_on(restored), expected)
    assert restored.generator.state_dict()["rng"] == original.generator.state_dict()["rng"]
    assert restored.n_evals == original.n_evals
    torch.testing.assert_close(
        restored.model.state_dict(), original.model.state_dict(), rtol=0, atol=0
    )


def test_a_restored_trust_region_keeps_its_side_and_streak():
    original, restored = POOL(SearchSpace(3)), POOL(SearchSpace(3))
    for _ in range(9):
        original.update(improved=False)
    restored.load_state_dict(original.state_dict())
    restored.update(improved=False)
    assert restored.side == 0.25


@pytest.mark.parametrize("recipe", RECIPES)
def test_global_random_state_is_untouched_and_has_no_effect(recipe):
    def global_state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return pickle.dumps((random.getstate(), numpy_state, torch.get_rng_state().numpy()))

    runs = []
    for _ in range(2):
        random.random(), np.random.random(), torch.rand(1)  # noqa: NPY002
        before = global_state()
        runs.append(run(follow(recipe), 3))
        assert global_state() == before
    assert torch.equal(*runs)
    assert not torch.equal(runs[0], run(follow(recipe, seed=1), 3))
