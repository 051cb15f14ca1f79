import itertools

import networkx as nx
import numpy as np
import pytest
import torch

from botorch_causal.data import Constraints
from botorch_causal.spaces import SearchSpace
from tests.spaces.legal_dags import is_legal, random_constraints

RANKS = [1, 3, None]


def naive_affinity(z, d, rank):
    affinity = np.zeros((d, d))
    for index, (i, j) in enumerate(itertools.combinations(range(d), 2)):
        if rank is None:
            affinity[i, j] = z[d + index]
        else:
            affinity[i, j] = sum(z[d + i * rank + k] * z[d + j * rank + k] for k in range(rank))
    return affinity + affinity.T


def naive_tau(z, d, rank, max_parents=None):
    affinity, dag = naive_affinity(z, d, rank), np.zeros((d, d), dtype=bool)
    for j in range(d):
        parents = [i for i in range(d) if z[i] < z[j] and affinity[i, j] > 0]
        dag[sorted(parents, key=lambda i: -affinity[i, j])[:max_parents], j] = True
    return dag


@pytest.mark.parametrize("max_parents", [None, 0, 2])
@pytest.mark.parametrize("rank", RANKS)
def test_tau_equals_a_naive_loop(rank, max_parents):
    space = SearchSpace(6, rank, Constraints.free(6, max_parents))
    z = space.sample(40).double()
    expected = [naive_tau(point, 6, rank, max_parents) for point in z.numpy()]
    np.testing.assert_array_equal(space.decode(z), expected)


@pytest.mark.parametrize("rank", RANKS)
def test_the_transform_flattens_by_rows_and_leaves_its_input_alone(rank):
    space = SearchSpace(4, rank)
    z = space.sample(6).view(2, 3, -1)
    before = z.clone()
    for tau in (space.tau.train(), space.tau.eval()):
        assert torch.equal(tau(z), space.decode(before).float().reshape(2, 3, 16))
    assert torch.equal(z, before)
    assert torch.equal(space.decode(z[1, 2]), space.decode(z)[1, 2])


@pytest.mark.parametrize("rank", RANKS)
@pytest.mark.parametrize("seed", range(12))
def test_only_legal_dags_are_decoded(seed, rank):
    constraints = random_constraints(2 + seed, seed)
    space = SearchSpace(constraints.n_nodes, rank, constraints)
    z = space.sample(20, seed)
    # Corners and the centre have ties in the order and in the affinities.
    for dag in space.decode(torch.cat([z, z.sign(), z.round(), 0 * z[:1]])):
        assert is_legal(dag, constraints)


@pytest.mark.parametrize(("d", "n_dags"), [(1, 1), (2, 3), (3, 25), (4, 543)])
def test_full_rank_reaches_every_dag(d, n_dags):
    space = SearchSpace(d, rank=None)
    dags = space.decode(space.sample(20_000)).unique(dim=0).numpy()
    assert len(dags) == n_dags
    assert all(nx.is_directed_acyclic_graph(nx.DiGraph(dag)) for dag in dags)


@pytest.mark.parametrize("seed", range(6))
def test_full_rank_reaches_every_legal_dag(seed):
    constraints, free = random_constraints(4, seed), SearchSpace(4, None)
    z = free.sample(10_000)
    every = free.decode(z).numpy()
    reached = SearchSpace(4, None, constraints).decode(z).numpy()
    assert {dag.tobytes() for dag in reached} == {
        dag.tobytes() for dag in every[constraints.admits(every)]
    }


def test_a_sample_is_a_latin_hypercube_within_the_bounds():
    space = SearchSpace(5, rank=2)
    assert space.dim == 15 and SearchSpace(5, rank=None).dim == 15
    assert space.bounds.tolist() == [[-1.0] * 15, [1.0] * 15]
    strata = ((space.sample(10, seed=3) + 1) * 5).floor().sort(0).values
    assert torch.equal(strata, torch.arange(10.0)[:, None].expand(10, 15))
    assert torch.equal(space.sample(4, seed=1), space.sample(4, seed=1))
    assert not torch.equal(space.sample(4, seed=1), space.sample(4, seed=2))


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="rank must be at least 1"):
        SearchSpace(4, rank=0)
    with pytest.raises(ValueError, match="for 3 nodes, not 4"):
        SearchSpace(4, constraints=Constraints.free(3))
    with pytest.raises(ValueError, match="12 coordinates, not 7"):
        SearchSpace(4, rank=2).decode(torch.zeros(7))


@pytest.mark.parametrize("rank", [2, None])
def test_points_are_decoded_on_their_own_device_wherever_tau_is(rank):
    space = SearchSpace(6, rank, random_constraints(6, 0))
    assert space.decode(space.sample(2).to("meta")).device.type == "meta"


@pytest.mark.parametrize(("d", "rank"), [(1, 2), (8, None), (8, 8), (30, None), (30, 8)])
@pytest.mark.parametrize("seed", range(3))
def test_a_decoded_dag_is_encoded_exactly(d, rank, seed):
    space = SearchSpace(d, rank, random_constraints(d, seed) if seed and d > 1 else None)
    dag = SearchSpace(d, 2, space.constraints).decode(SearchSpace(d, 2).sample(1, seed))[0]
    point = space.encode(dag)
    assert point.abs().max() <= 1 and space.decode(point).equal(dag)


def test_each_unseeded_sample_is_new_and_a_program_still_repeats():
    first, again = ([space.sample(2), space.sample(2)] for space in map(SearchSpace, (3, 3)))
    assert not torch.equal(*first) and all(map(torch.equal, first, again))
