"""What every surrogate must do. To check a new one, add it to `SURROGATES`."""

import copy
import io
import pickle
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from botorch.acquisition import (
    qLogExpectedImprovement,
    qLogNoisyExpectedImprovement,
    qSimpleRegret,
    qUpperConfidenceBound,
)
from botorch.acquisition.objective import ScalarizedPosteriorTransform
from botorch.generation import MaxPosteriorSampling
from botorch.optim import optimize_acqf_discrete
from botorch.sampling import IIDNormalSampler

from botorch_causal.acquisition import ScoreObjective
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.models import (
    AnchoredGPs,
    ContinualTrainer,
    DirectDropoutNet,
    DirectGP,
    DropoutNets,
    NodeGPs,
    ScoreModel,
    SparseNodeGPs,
)
from botorch_causal.scores import EqualVarianceBIC, LinearBIC, ProxyBIC
from botorch_causal.spaces import SearchSpace

# BoTorch advises float64 wherever it sees float32.
pytestmark = pytest.mark.filterwarnings("ignore::botorch.exceptions.InputDataWarning")

D, N_INDUCING = 7, 24
SPACE = SearchSpace(D, rank=3)
SURROGATES = {
    "dropout": DropoutNets,
    "dropout-plain": partial(DropoutNets, bayesian_head=False),
    "dropout-gaussian": partial(DropoutNets, gaussian=True),
    "dropout-plain-gaussian": partial(DropoutNets, bayesian_head=False, gaussian=True),
    "direct-dropout": DirectDropoutNet,
    "gp": NodeGPs,
    "sparse-gp": partial(SparseNodeGPs, n_inducing=N_INDUCING),
    "direct-gp": DirectGP,
    "anchored": lambda *args: AnchoredGPs(*args, proxy=fitted_score(ProxyBIC, 30)),
}


@cache
def fitted_score(kind=LinearBIC, n_rows=None):
    graph = random_dag(D, 1.5, random_state=0)
    return kind().fit(simulate_linear(graph, standardise=True, random_state=0).data[:n_rows])


def targets(surrogate, dags):
    score = fitted_score()
    return torch.tensor(score(dags)[..., None] if surrogate.direct else score.local_values(dags))


@cache
def trained(name):
    trainer = ContinualTrainer(SURROGATES[name](D))
    n_dags = 180 if trainer.surrogate.direct else 90
    for dags in SPACE.decode(SPACE.sample(n_dags, seed=0)).chunk(6):
        trainer.update(dags, targets(trainer.surrogate, dags))
    return trainer


def make_case(name, tau):
    """A trained surrogate, and a function that gives inputs of the kind it takes."""
    surrogate = copy.deepcopy(trained(name).surrogate)
    surrogate.tau = tau
    like = surrogate.like

    def inputs(*shape, seed=1):
        points = SPACE.sample(int(np.prod(shape)), seed).unflatten(0, shape)
        return (SPACE.tau(points) if tau is None else points).to(like)

    def fresh():
        return SURROGATES[name](D, tau)

    return SimpleNamespace(surrogate=surrogate, inputs=inputs, fresh=fresh)


@pytest.fixture(params=SURROGATES)
def name(request):
    return request.param


@pytest.fixture(params=[SPACE.tau, None], ids=["points", "adjacency"])
def case(request, name):
    return make_case(name, request.param)


@pytest.fixture(params=[LinearBIC, EqualVarianceBIC], ids=["nv", "ev"])
def score(request):
    return fitted_score(request.param)


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(0)
        yield


def sampler(n=16):
    return IIDNormalSampler(torch.Size([n]), seed=0)


def moments(model, X):
    posterior = model.posterior(X)
    return torch.stack([posterior.mean, posterior.variance.sqrt()])


def assert_close(actual, expected):
    # Local values are in the hundreds, and the nets compute in float32.
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-2, check_dtype=False)


@pytest.mark.parametrize("shape", [(1,), (3,), (2, 1), (2, 3, 2)])
def test_posterior_shapes(name, shape):
    case = make_case(name, SPACE.tau)
    for model in (case.surrogate, ScoreModel(case.surrogate, fitted_score())):
        posterior = model.posterior(case.inputs(*shape))
        expected = (*shape, model.num_outputs)
        assert posterior.mean.shape == posterior.variance.shape == expected
        assert posterior.rsample(torch.Size([5])).shape == (5, *expected)
        assert sampler(4)(posterior).shape == (4, *expected)


def test_stock_acquisitions_run_unmodified(case, score):
    model, X = ScoreModel(case.surrogate, score), case.inputs(6, 2)
    best = model.posterior(X).rsample().median()
    for acquisition in (
        qSimpleRegret(model),
        qLogExpectedImprovement(model, best_f=best),
        qLogNoisyExpectedImprovement(model, case.inputs(5, seed=2)),
        qUpperConfidenceBound(model, beta=2.0, X_pending=case.inputs(1, seed=3)),
    ):
        values = acquisition(X)
        assert values.shape == (6,) and values.isfinite().all() and values.std() > 0


def test_stock_optimisers_choose_good_candidates(case, score):
    model, pool = ScoreModel(case.surrogate, score), case.inputs(40)
    acquisition = qLogExpectedImprovement(model, sampler(1)(model.posterior(pool)).max(), sampler())
    first = pool[acquisition(pool[:, None]).argmax()]
    greedy, _ = optimize_acqf_discrete(acquisition, q=2, choices=pool)
    assert torch.equal(greedy[0], first)
    sampled = MaxPosteriorSampling(model, replacement=False)(pool, num_samples=4)
    assert len(sampled.unique(dim=0)) == 4
    truth = fitted_score()
    for chosen in (greedy, sampled):
        assert truth(model.adjacency(chosen)).mean() > truth(model.adjacency(pool)).mean()


def test_the_objective_gives_the_same_values_as_the_composite(case, score):
    if case.surrogate.direct:
        pytest.skip("a direct surrogate has no local values to combine")
    model, X = ScoreModel(case.surrogate, score), case.inputs(6, 2)
    best = model.posterior(X).rsample().median()
    objective = ScoreObjective(score, case.surrogate.tau)
    assert_close(
        qLogExpectedImprovement(case.surrogate, best, sampler(), objective)(X),
        qLogExpectedImprovement(model, best, sampler())(X),
    )


def test_a_point_does_not_depend_on_chunks_or_neighbours(case):
    model, X = ScoreModel(case.surrogate, fitted_score()), case.inputs(8, 1)
    together = moments(case.surrogate, X)
    assert_close(torch.cat([moments(case.surrogate, part) for part in X.split(3)], 1), together)
    assert_close(moments(case.surrogate, X[:, 0]), together[:, :, 0])
    acquisition = qSimpleRegret(model, sampler())
    values = acquisition(X)
    assert_close(torch.cat([acquisition(part) for part in X.split(3)]), values)
    assert_close(acquisition(X[[2, 2, 7, 2]]), values[[2, 2, 7, 2]])


def test_points_and_their_adjacency_matrices_agree_over_many_chunks(name):
    points, flat = make_case(name, SPACE.tau), make_case(name, None)
    assert_close(
        moments(points.surrogate, points.inputs(100, 3))[:, -2:],
        moments(flat.surrogate, flat.inputs(100, 3)[-2:]),
    )


def test_unseen_families_are_predicted_far_better_than_by_the_mean(name):
    trainer = trained(name)
    surrogate, dags = trainer.surrogate, SPACE.decode(SPACE.sample(200, seed=1))
    true = targets(surrogate, dags)
    errors = surrogate.posterior(dags.flatten(-2)).mean - true
    outputs = np.repeat(np.arange(surrogate.num_outputs), len(dags))
    known = trainer.replay.lookup(outputs, surrogate.features(dags).flatten(0, 1).numpy())
    unseen = torch.tensor(np.isnan(known)).view(-1, len(dags)).T
    assert unseen.sum() > 100
    unexplained = errors[unseen].square().mean() / (true - true.mean(0))[unseen].square().mean()
    assert unexplained < (0.5 if surrogate.direct else 0.3)


def test_the_sparse_gp_is_tested_with_fewer_inducing_sets_than_results():
    assert trained("sparse-gp").replay.counts.min() > N_INDUCING


def test_state_dict_and_pickle_keep_the_posterior(case):
    X, file, restored = case.inputs(4, 2), io.BytesIO(), case.fresh()
    assert moments(restored, X).isfinite().all()
    torch.save(case.surrogate.state_dict(), file)
    restored.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert torch.equal(moments(restored, X), moments(case.surrogate, X))
    model = ScoreModel(case.surrogate, fitted_score())
    assert torch.equal(moments(pickle.loads(pickle.dumps(model)), X), moments(model, X))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_cast_surrogate_predicts_draws_and_trains(name, dtype):
    trainer, dags = copy.deepcopy(trained(name)), SPACE.decode(SPACE.sample(8, seed=1))
    surrogate, X = trainer.surrogate, dags.flatten(-2)
    before = surrogate.posterior(X).mean
    model = ScoreModel(surrogate, fitted_score()).to(dtype)
    assert (surrogate.posterior(X).mean - before).abs().max() < 0.02 * before.std()
    trainer.update(dags, targets(surrogate, dags))
    drawn = model.totals(surrogate.draw(np.random.default_rng(0)), dags.to(dtype))
    for values in (drawn, model.posterior(X).rsample()):
        assert values.dtype == dtype and values.isfinite().all()


def test_draws_have_the_mean_and_covariance_of_the_posterior(name):
    case, rng, n = make_case(name, None), np.random.default_rng(0), 400
    surrogate, X = case.surrogate, case.inputs(6)
    X[1] = X[0] * (X[0].cumsum(0) > 1)  # One edge fewer, so that two points are correlated.
    features, posterior = surrogate.features(surrogate.adjacency(X)), surrogate.posterior(X)
    # At a known parent set a GP's variance is all jitter, in which the two may differ.
    deviation = posterior.variance.sqrt() + 0.02 * posterior.mean.std()
    drawn = torch.stack([surrogate.draw(rng)(features).T for _ in range(n)])
    drawn, sampled = (
        ((values - posterior.mean) / deviation).flatten(1)
        for values in (drawn, posterior.rsample(torch.Size([10 * n])))
    )
    assert drawn.mean(0).abs().max() < 5 / n**0.5
    assert (sampled.var(0) - (posterior.variance / deviation**2).flatten()).abs().max() < 0.2
    assert (drawn.T.cov() - sampled.T.cov()).abs().max() < 7 / n**0.5


def test_a_draw_is_one_function(name):
    case = make_case(name, None)
    surrogate, X = case.surrogate, case.inputs(9)
    features = surrogate.features(surrogate.adjacency(X))

    def draw(spread):
        return surrogate.draw(np.random.default_rng(0), spread)

    function, last = draw(1.0), torch.tensor([surrogate.num_outputs - 1])
    values, mean = function(features), surrogate.posterior(X).mean.T
    assert_close(torch.cat([function(part) for part in features.split(2, 1)], 1), values)
    assert_close(function(features[last], last), values[last])
    assert_close(draw(0.0)(features), mean)
    assert_close(draw(3.0)(features), mean + 3 * (values - mean))


def test_the_composite_has_the_moments_of_its_samples(name):
    case = make_case(name, None)
    posterior = ScoreModel(case.surrogate, fitted_score()).posterior(case.inputs(3))
    standardised = (sampler(4000)(posterior) - posterior.mean) / posterior.variance.sqrt()
    assert standardised.mean(0).abs().max() < 0.1
    assert (standardised.std(0) - 1).abs().max() < 0.1


def test_equal_targets_give_a_finite_posterior(name):
    trainer, dags = ContinualTrainer(SURROGATES[name](D)), SPACE.decode(SPACE.sample(5, seed=0))
    trainer.update(dags, torch.full((5, trainer.surrogate.num_outputs), 3.0))
    posterior = trainer.surrogate.posterior(dags.flatten(-2))
    assert_close(posterior.rsample()[0], torch.full_like(posterior.mean, 3.0))


def test_inputs_of_the_wrong_kind_are_refused(case):
    with pytest.raises(ValueError, match="not 5"):
        case.surrogate.posterior(torch.zeros(2, 5))


def test_the_composite_refuses_a_score_of_another_size():
    with pytest.raises(ValueError, match="4 nodes and the score 7"):
        ScoreModel(DropoutNets(4), fitted_score())


def test_a_scalarized_posterior_is_the_weighted_sum(name):
    case = make_case(name, None)
    X = case.inputs(4, 1)
    for model in (case.surrogate, ScoreModel(case.surrogate, fitted_score())):
        weights = torch.arange(1.0, model.num_outputs + 1).to(X)
        plain = model.posterior(X)
        summed = model.posterior(X, posterior_transform=ScalarizedPosteriorTransform(weights, 2.0))
        assert_close(summed.mean[..., 0], plain.mean @ weights + 2)
        assert_close(summed.variance[..., 0], plain.variance @ weights**2)
        assert sampler(3)(summed).shape == (3, 4, 1, 1)


def test_what_has_no_closed_form_is_refused_with_a_remedy():
    model, X = ScoreModel(DropoutNets(D), fitted_score()), torch.zeros(1, D * D)
    with pytest.raises(NotImplementedError, match="X_pending"):
        model.fantasize(X, sampler())
    for each in (model, SparseNodeGPs(D)):
        with pytest.raises(NotImplementedError, match="trainer's update"):
            each.condition_on_observations(X, torch.zeros(1, each.num_outputs))
