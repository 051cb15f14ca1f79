import itertools

import networkx as nx
import numpy as np
import pytest

from botorch_causal.datasets import random_dag
from botorch_causal.graphs import cpdag, equivalent_with_reversed, separated_by


def colliders(dag):
    return {
        (a, b, child)
        for child in range(len(dag))
        for a, b in itertools.combinations(np.flatnonzero(dag[:, child]), 2)
        if not (dag[a, b] or dag[b, a])
    }


def equivalence_class(dag):
    """Every DAG with the same skeleton and colliders, by trying every order of the nodes."""
    ranks = np.array(list(itertools.permutations(range(len(dag)))))
    directed = (dag | dag.T) & (ranks[:, :, None] < ranks[:, None, :])
    distinct = {other.tobytes(): other for other in directed}.values()
    wanted = colliders(dag)
    return np.array([other for other in distinct if colliders(other) == wanted])


@pytest.fixture(scope="module")
def small_classes():
    """A DAG, a mask of fixed edges, and all the equivalent DAGs that keep those edges."""
    rng = np.random.default_rng(0)
    cases = []
    for _ in range(150):
        n_nodes = rng.integers(4, 7)
        dag = random_dag(n_nodes, rng.uniform(0.4, 0.9) * (n_nodes - 1) / 2, random_state=rng)
        members = equivalence_class(dag)
        for share in (0, 0.15, 0.3):
            fixed = rng.random(dag.shape) < share
            cases.append((dag, fixed, members[members[:, dag & fixed].all(axis=1)]))
    return cases


def from_edges(*edges):
    dag = np.zeros((np.max(edges) + 1,) * 2, dtype=bool)
    dag[tuple(np.transpose(edges))] = True
    return dag


def test_cpdag_is_the_union_of_the_equivalent_dags(small_classes):
    for dag, fixed, members in small_classes:
        np.testing.assert_array_equal(cpdag(dag, fixed), members.any(axis=0))


def test_fixed_edges_orient_by_the_fourth_rule():
    dag = from_edges((0, 1), (0, 2), (0, 3), (1, 2), (2, 3))
    result = cpdag(dag, fixed=from_edges((1, 2), (2, 3)))
    np.testing.assert_array_equal(result & ~result.T, from_edges((1, 2), (2, 3), (0, 3)))


@pytest.mark.parametrize("kind", ["erdos-renyi", "scale-free"])
def test_cpdag_agrees_with_causal_learn(kind):
    from causallearn.graph.Dag import Dag
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.utils.DAG2CPDAG import dag2cpdag

    for seed in range(4):
        dag = random_dag(25, 1 + seed % 2, kind, seed)
        nodes = [GraphNode(f"X{node}") for node in range(25)]
        peer = Dag(nodes)
        for tail, head in np.argwhere(dag):
            peer.add_directed_edge(nodes[tail], nodes[head])
        np.testing.assert_array_equal(cpdag(dag), dag2cpdag(peer).graph == -1)


def test_one_fixed_edge_orients_a_long_chain():
    chain = np.eye(1000, k=-1, dtype=bool)
    np.testing.assert_array_equal(cpdag(chain), chain | chain.T)
    np.testing.assert_array_equal(cpdag(chain, from_edges((999, 998))), chain)


def test_cpdag_refuses_cycles_and_misshapen_masks():
    with pytest.raises(ValueError, match="cycle"):
        cpdag(from_edges((0, 1), (1, 2), (2, 0)))
    with pytest.raises(ValueError, match="shape"):
        cpdag(from_edges((0, 1)), np.ones((1, 1), dtype=bool))


def test_reversal_stays_in_the_class_and_changes_few_edges(small_classes):
    changed, fewest = 0, 0
    for dag, fixed, members in small_classes:
        for source, target in np.argwhere(dag & members.any(axis=0).T):
            result = equivalent_with_reversed(dag, source, target, fixed)
            options = members[members[:, target, source]]
            assert (options == result).all(axis=(1, 2)).any()
            changed += (dag & ~result).sum()
            fewest += (dag & ~options).sum(axis=(1, 2)).min()
    assert 0 < changed <= 1.15 * fewest


def test_reversal_in_a_chain_turns_only_the_edges_above():
    result = equivalent_with_reversed(np.eye(5, k=1), 1, 2)
    assert set(nx.DiGraph(result).edges) == {(1, 0), (2, 1), (2, 3), (3, 4)}


def test_reversing_a_covered_edge_changes_nothing_else():
    complete = np.triu(np.ones((6, 6), dtype=bool), 1)
    for source in range(5):
        assert (equivalent_with_reversed(complete, source, source + 1) != complete).sum() == 2


@pytest.mark.parametrize("edge", [(0, 2), (0, 1), (4, 3)])
def test_only_an_open_edge_can_be_reversed(edge):
    with pytest.raises(ValueError, match="open"):
        equivalent_with_reversed(from_edges((0, 2), (1, 2), (3, 4)), *edge)


def test_separated_pairs_follow_the_definition():
    rng = np.random.default_rng(0)
    for n_rows in (0, 1, 3, 20):
        intervened = rng.random((n_rows, 9)) < 0.15
        expected = (intervened[:, :, None] ^ intervened[:, None, :]).any(axis=0)
        np.testing.assert_array_equal(separated_by(intervened), expected)


def test_interventions_leave_the_dags_that_stay_equivalent_once_cut(small_classes):
    rng = np.random.default_rng(1)
    for dag, _, members in small_classes[::3]:
        targets = rng.random(len(dag)) < 0.3
        cut = dag & ~targets
        alike = [
            other
            for other, other_cut in zip(members, members & ~targets, strict=True)
            if ((other_cut | other_cut.T) == (cut | cut.T)).all()
            and colliders(other_cut) == colliders(cut)
        ]
        fixed = separated_by(np.array([np.zeros_like(targets), targets]))
        np.testing.assert_array_equal(cpdag(dag, fixed), np.any(alike, axis=0))
