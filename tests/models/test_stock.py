"""Stock BoTorch models, used as a BoTorch user would."""

from functools import partial

import numpy as np
import pytest
import torch
from botorch.acquisition import LogExpectedImprovement, qLogExpectedImprovement
from botorch.models import ModelListGP, SingleTaskGP
from botorch.models.ensemble import EnsembleModel
from botorch.models.map_saas import EnsembleMapSaasSingleTaskGP
from botorch.models.transforms.input import ChainedInputTransform, Normalize
from botorch.models.transforms.outcome import Bilog
from botorch.posteriors.ensemble import EnsemblePosterior

from botorch_causal import DrBO
from botorch_causal.acquisition import ScoreObjective, ThompsonSampling
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.generation import DrawSearch, Ledger, TrustRegion
from botorch_causal.models import BoTorchSurrogate, ContinualTrainer, DropoutNets, ScoreModel
from botorch_causal.optim import AskTellLoop
from botorch_causal.scores import EqualVarianceBIC, LinearBIC
from botorch_causal.spaces import SearchSpace

pytestmark = pytest.mark.filterwarnings("ignore::botorch.exceptions.InputDataWarning")

D = 4
DATA = simulate_linear(random_dag(D, 1, random_state=0), 100, random_state=0).data
SCORE, SPACE = LinearBIC().fit(DATA), SearchSpace(D, rank=2)
Z = SPACE.sample(12, seed=0).double()
DAGS = SPACE.decode(Z)
LOCAL, TOTALS = torch.tensor(SCORE.local_values(DAGS)), torch.tensor(SCORE(DAGS))[:, None]


class BaggedLines(EnsembleModel):
    _num_outputs = 1

    def __init__(self, X, Y):
        super().__init__()
        X, rows = torch.nn.functional.pad(X, (0, 1), value=1), torch.randint(len(X), (8, len(X)))
        self.register_buffer("slopes", torch.linalg.pinv(X[rows]) @ Y[rows])

    def forward(self, X):
        return torch.nn.functional.pad(X, (0, 1), value=1).unsqueeze(-3) @ self.slopes


MODELS = {
    "gp": SingleTaskGP,
    "saas": EnsembleMapSaasSingleTaskGP,
    "ensemble": BaggedLines,
    "transformed": partial(SingleTaskGP, outcome_transform=Bilog()),
}


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


def propose(acquisition, space=SPACE, **settings):
    ledger, z = Ledger(), space.sample(1, seed=0)
    ledger.record(space.decode(z), torch.zeros(1), z)
    return TrustRegion(space, n_candidates=60, **settings).generate(acquisition, 2, ledger)


@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_the_adapter_has_the_moments_of_each_nodes_model(name):
    surrogate, new = BoTorchSurrogate(D, fit=MODELS[name]), SPACE.decode(SPACE.sample(3, seed=1))
    ContinualTrainer(surrogate).update(DAGS, LOCAL)
    ours = surrogate.posterior(new.flatten(-2)).distribution
    for node, model in enumerate(surrogate.models):
        samples = model.posterior(new[..., node].double()).rsample(torch.Size([4000])).view(-1, 3)
        scale = samples.std(0).max() + 0.01 * surrogate.scale
        assert (ours[:, node].mean - samples.mean(0)).abs().max() < 0.2 * scale
        if name != "transformed":  # Its tails are too heavy for a covariance to settle.
            assert (ours[:, node].covariance_matrix - samples.T.cov()).abs().max() < 0.1 * scale**2


@pytest.mark.parametrize(
    ("name", "direct", "generator"),
    [("gp", False, DrawSearch), ("saas", True, TrustRegion), ("ensemble", False, TrustRegion)],
)
def test_a_loop_on_a_stock_model_is_restored_exactly(name, direct, generator):
    def make():
        surrogate = BoTorchSurrogate(D, SPACE.tau, fit=MODELS[name], direct=direct)
        settings = {"n_candidates": 50} if generator is TrustRegion else {}
        return AskTellLoop(SCORE, ContinualTrainer(surrogate), generator(SPACE, **settings))

    original, restored = make(), make()
    original.tell_local(0, [], SCORE.local([(0, [])])[0])
    original.step(3), original.step(3), original.ask(1)
    restored.load_state_dict(original.state_dict())
    assert restored.ask(3).adjacency.equal(original.ask(3).adjacency)


def test_the_default_model_serves_drbo():
    settings = {"max_evals": 8, "batch_size": 4, "n_candidates": 50, "random_state": 0}
    fitted = DrBO.paper(surrogate=partial(BoTorchSurrogate, direct=True), **settings).fit(DATA)
    assert fitted.n_evals_ == 8


def test_a_fit_that_returns_no_model_is_refused():
    with pytest.raises(TypeError, match="must return a BoTorch model"):
        ContinualTrainer(BoTorchSurrogate(D, fit=lambda X, Y: None)).update(DAGS, LOCAL)


@pytest.mark.parametrize("name", ["gp", "saas", "ensemble"])
@torch.no_grad()
def test_thompson_sampling_has_the_moments_of_any_model(name):
    model = MODELS[name](SPACE.tau(Z), TOTALS)
    X = SPACE.tau(SPACE.sample(1, seed=1)).double()
    values = ThompsonSampling(model, seed=0)(X.expand(600, 1, -1))
    samples = model.posterior(X).rsample(torch.Size([4000]))
    assert abs(values.mean() - samples.mean()) < 0.2 * samples.std()
    assert abs(values.std() / samples.std() - 1) < 0.2
    assert len(propose(ThompsonSampling(model))) == 2


@pytest.mark.parametrize("kind", [LinearBIC, EqualVarianceBIC])
def test_a_surrogate_may_have_an_ensemble_posterior(kind):
    class Members(DropoutNets):
        def posterior_at(self, adjacency):
            exact = torch.tensor(score.local_values(adjacency))
            return EnsemblePosterior(torch.stack([exact, exact], -3))

    score = kind().fit(DATA)
    model, X = ScoreModel(Members(D, SPACE.tau), score), Z.view(4, 3, -1)
    np.testing.assert_allclose(model.posterior(X).mean.ravel(), score(DAGS), rtol=1e-6)
    gains = qLogExpectedImprovement(model, score(DAGS).min() - 1)(X).exp()
    np.testing.assert_allclose(
        gains, score(DAGS).reshape(4, 3).max(1) - score(DAGS).min() + 1, 1e-3
    )


def test_the_trust_region_finds_a_tau_inside_a_list_or_a_chain():
    chain = ChainedInputTransform(tau=SPACE.tau, scale=Normalize(D * D))
    chained = SingleTaskGP(Z, TOTALS, input_transform=chain)
    assert len(propose(LogExpectedImprovement(chained, TOTALS.max()))) == 2
    each = ModelListGP(*(SingleTaskGP(Z, y[:, None], input_transform=SPACE.tau) for y in LOCAL.T))
    objective = ScoreObjective(SCORE, SPACE.tau)
    assert len(propose(qLogExpectedImprovement(each, TOTALS.max(), objective=objective))) == 2
    assert len(propose(ThompsonSampling(each, objective))) == 2


def test_the_trust_region_is_told_what_it_cannot_know():
    space = SearchSpace(3, rank=2)  # Points and flattened DAGs both have 9 entries.
    z, asked = space.sample(5).double(), []
    acquisition = LogExpectedImprovement(SingleTaskGP(z, z[:, :1]), 0.0)
    acquisition.register_forward_pre_hook(lambda _, inputs: asked.append(inputs[0]))
    with pytest.raises(ValueError, match="say which"):
        propose(acquisition, space)
    propose(acquisition, space, inputs="points")
    assert asked.pop().min() < 0
    propose(acquisition, space, inputs="adjacency")
    assert asked.pop().unique().tolist() == [0, 1]
    with pytest.raises(RuntimeError, match="inputs='adjacency'"):
        propose(LogExpectedImprovement(SingleTaskGP(Z, TOTALS), 0.0))
