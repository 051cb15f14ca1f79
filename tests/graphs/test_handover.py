from itertools import product

import networkx as nx
import numpy as np
import pytest

from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.graphs import cpdag, export, to_dowhy, to_pgmpy


@pytest.fixture
def graph():
    """Whether age confounds or mediates the effect of the dose is open."""
    graph = nx.DiGraph([("age", "pain"), ("dose", "pain"), ("age", "dose", {"oriented": False})])
    graph.add_node("alone")
    return graph


def test_dowhy_gets_a_graph_only_if_no_open_edge_can_lead_to_either_end():
    refused = []
    for seed in range(60):
        dag = nx.DiGraph(random_dag(6, 1, random_state=seed))
        undecided = list(dag.edges)[-1 - seed % 3 :]
        nx.set_edge_attributes(dag, dict.fromkeys(undecided, False), "oriented")
        parts = set()
        for flips in product([1, -1], repeat=len(undecided)):
            guess = nx.DiGraph(nx.restricted_view(dag, [], undecided))
            guess.add_edges_from(edge[::flip] for edge, flip in zip(undecided, flips, strict=True))
            ancestors = nx.ancestors(guess, 0) | nx.ancestors(guess, 1)
            parts.add(frozenset(guess.in_edges(ancestors | {0, 1})))
        refused.append(len(parts) > 1)
        if refused[-1]:
            with pytest.raises(ValueError, match="direction is open"):
                to_dowhy(dag, 0, 1)
        else:
            assert {frozenset(to_dowhy(dag, 0, [1]).edges)} == parts
    assert 5 < sum(refused) < 55


def test_dowhy_adjusts_for_the_confounder_once_it_is_settled(graph):
    from dowhy import CausalModel

    with pytest.raises(ValueError, match="'age' - 'dose'"):
        to_dowhy(graph, "dose", "pain")
    with pytest.raises(ValueError, match=r"no nodes named \['dosage'\]"):
        to_dowhy(graph, "dosage", "pain")
    graph.edges["age", "dose"]["oriented"] = True
    data = simulate_linear(graph, 20, random_state=0).data
    model = CausalModel(data, "dose", "pain", graph=to_dowhy(graph, "dose", "pain"))
    assert model.identify_effect().get_backdoor_variables() == ["age"]


@pytest.mark.parametrize("seed", range(5))
def test_pgmpy_gets_the_class_that_it_computes_itself(seed):
    from pgmpy.base import DAG

    dag = nx.relabel_nodes(nx.DiGraph(random_dag(8, 1.2, random_state=seed)), str)
    pattern = cpdag(dag, as_frame=True)
    np.testing.assert_array_equal(pattern, cpdag(dag))
    ours = to_pgmpy(pattern)
    assert set(ours.edges) == set(DAG(dag.edges).to_pdag().edges)
    assert set(ours) == set(dag)


def test_pgmpy_gets_open_edges_undirected(graph):
    pdag = to_pgmpy(graph)
    assert pdag.directed_edges == {("age", "pain"), ("dose", "pain")}
    assert pdag.undirected_neighbors("age") == {"dose"}
    assert graph.number_of_edges() == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".gml", ".graphml", ".dot"])
def test_a_file_with_open_edges_is_written_with_a_warning_that_names_them(suffix, graph, tmp_path):
    with pytest.warns(UserWarning, match="open: 'age' - 'dose'"):
        export(graph, tmp_path / f"warned{suffix}")
    export(graph, tmp_path / f"marked{suffix}", open_edges="mark")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    with pytest.raises(ValueError, match="open_edges must be"):
        export(graph, tmp_path / f"other{suffix}", open_edges="omit")


def test_both_readers_refuse_a_file_with_open_edges_both_ways(graph, tmp_path):
    from dowhy import CausalModel
    from pgmpy.base import DAG

    path = str(tmp_path / "graph.gml")
    export(graph, path, open_edges="both-ways")
    with pytest.raises(ValueError, match=r"Cycles|[Ll]oop"):
        DAG(nx.read_gml(path).edges)
    data = simulate_linear(graph, 20, random_state=0).data
    with pytest.raises(nx.NetworkXError, match="acyclic"):
        CausalModel(data, "dose", "pain", graph=path).identify_effect()
