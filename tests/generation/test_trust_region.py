import numpy as np
import pytest
import torch
from botorch.acquisition import AcquisitionFunction

from botorch_causal.generation import Ledger, TrustRegion
from botorch_causal.models import DropoutNets
from botorch_causal.spaces import SearchSpace


class EdgeWeights(AcquisitionFunction):
    """A weighted count of edges, plus noise. It keeps every DAG that it rates, and the rating."""

    def __init__(self, space, tau, noise):
        super().__init__(DropoutNets(space.n_nodes, tau))
        self.rng, self.noise, self.rated = np.random.default_rng(0), noise, []
        self.weights = self.rng.normal(size=(space.n_nodes, space.n_nodes))

    def forward(self, X):
        dags = self.model.adjacency(X)[:, 0].bool().numpy()
        values = (dags * self.weights).sum((1, 2)) + self.noise * self.rng.normal(size=len(X))
        self.rated += zip(values, keys(dags), strict=True)
        return torch.tensor(values)


def keys(dags):
    return [dag.tobytes() for dag in np.asarray(dags)]


def sides(outcomes):
    region, found = TrustRegion(SearchSpace(3)), []
    for outcome in outcomes:
        region.update(improved=outcome == "+")
        found.append(region.side)
    return found


def test_three_successes_double_the_side_up_to_two():
    assert sides("++++++") == [1, 1, 2, 2, 2, 2]


def test_five_failures_halve_the_side_until_it_is_reset():
    assert sides("-----+++") == [1, 1, 1, 1, 0.5, 0.5, 0.5, 1]
    assert sides("-" * 35)[4::5] == [1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64, 2]


def test_a_streak_must_be_unbroken():
    assert set(sides("++-++----+----++-")) == {1}


@pytest.mark.parametrize("side", [0.1, 1.0])
@pytest.mark.parametrize(("d", "rank"), [(3, 2), (7, 2), (30, 8)])
def test_perturbations_are_sparse_and_uniform_in_the_box(d, rank, side):
    space, n = SearchSpace(d, rank), 4000
    region, centre = TrustRegion(space), space.sample(1)[0]
    region.side, before = side, centre.clone()
    points = region.perturb(centre, n)
    changed, chance = (points != centre).double(), min(1, 20 / space.dim)
    assert torch.equal(centre, before) and changed.sum(1).min() >= 1
    assert (changed.mean(0) - chance).abs().max() < 0.025
    binomial_variance = space.dim * chance * (1 - chance)
    assert changed.sum(1).var().item() == pytest.approx(binomial_variance, rel=0.1, abs=0.01)
    # The side is in units of the cube's, which is 2 long here.
    low, high = (centre - side).clamp_min(-1), (centre + side).clamp_max(1)
    places = ((points - low) / (high - low))[changed > 0].sort().values
    assert places[0] >= -1e-5 and places[-1] <= 1 + 1e-5
    assert (places - torch.linspace(0, 1, len(places))).abs().max() < 0.015


@pytest.mark.parametrize("noise", [0.0, 1.0])
@pytest.mark.parametrize(("chunk_size", "takes_points"), [(None, True), (700, False)])
def test_a_batch_is_the_best_distinct_new_dags_of_the_pool(chunk_size, takes_points, noise):
    space, ledger = SearchSpace(4, rank=2), Ledger()
    region = TrustRegion(space, n_candidates=9000, chunk_size=chunk_size)
    acquisition = EdgeWeights(space, space.tau if takes_points else None, noise)
    first = region.generate(acquisition, 5, ledger)
    assert not acquisition.rated
    ledger.record(first.adjacency, torch.arange(5), first.z)
    assert torch.equal(ledger.centre, first.z[4])
    seen = keys(first.adjacency)
    for _ in range(3):
        acquisition.rated.clear()
        batch = region.generate(acquisition, 12, ledger)
        ranking = dict.fromkeys(key for _, key in sorted(acquisition.rated, reverse=True))
        assert len(acquisition.rated) == 9000
        assert keys(batch.adjacency) == [key for key in ranking if key not in seen][:12]
        assert torch.equal(space.decode(batch.z), batch.adjacency)
        seen += keys(batch.adjacency)


def test_a_pool_with_too_few_new_dags_is_topped_up_from_the_whole_cube():
    space, ledger = SearchSpace(5), Ledger()
    region, z = TrustRegion(space, n_candidates=3), space.sample(1)
    ledger.record(space.decode(z), torch.zeros(1), z)
    batch = region.generate(EdgeWeights(space, space.tau, 0.0), 10, ledger)
    assert len(set(keys(batch.adjacency)) - set(keys(space.decode(z)))) == 10
