import itertools
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from botorch_causal.data import Knowledge, as_adjacency

NAMES = ["age", 7, "p44/42", "dose"]
EDGES = [("age", 7), (7, "p44/42")]
MATRIX = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize("seed", range(10))
def test_masks_match_the_definition(seed):
    rng = np.random.default_rng(seed)
    tier = dict(zip(NAMES, rng.integers(-1, 3, 4), strict=True))
    pairs = list(itertools.permutations(NAMES, 2))
    forbidden = [pair for pair in pairs if rng.random() < 0.3]
    legal = [(a, b) for a, b in pairs if (a, b) not in forbidden and not tier[a] > tier[b] >= 0]
    tiers = [[name for name in NAMES if tier[name] == index] for index in range(3)]
    constraints = Knowledge(legal[:1], forbidden, tiers).constraints(NAMES, max_parents=2)
    assert [(NAMES[i], NAMES[j]) for i, j in np.argwhere(constraints.allowed)] == legal
    assert [(NAMES[i], NAMES[j]) for i, j in np.argwhere(constraints.required)] == legal[:1]
    assert constraints.max_parents == 2


def test_roots_sinks_and_the_other_columns_are_short_for_what_they_forbid():
    def allowed(**knowledge):
        return Knowledge(**knowledge).constraints(NAMES).allowed.tolist()

    bans = [(a, b) for a in NAMES for b in NAMES if b in ("age", 7) or a == "dose"]
    assert allowed(roots=["age", 7], sinks="dose") == allowed(forbidden_edges=bans)
    spelled_out = allowed(temporal_order=[["age"], [7, "p44/42"], ["dose"]])
    assert allowed(temporal_order=[["age"], ..., ["dose"]]) == spelled_out
    with pytest.raises(ValueError, match="did you mean 'dose'"):
        allowed(sinks=["doze"])


def test_knowledge_is_a_plain_value():
    edges = list(EDGES)
    knowledge = Knowledge(iter(edges), temporal_order=["age", [7, "dose"], ...], roots="age")
    edges.clear()
    assert knowledge.required_edges == tuple(EDGES)
    assert clone(knowledge) == pickle.loads(pickle.dumps(knowledge)) == eval(repr(knowledge))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((EDGES, EDGES[:1]), "'age' -> 7 is both required and forbidden"),
        ((EDGES, (), [[7], ["age"]]), "'age' -> 7 is required but goes to an earlier tier"),
        (([*EDGES, ("p44/42", "age")],), "cycle.*'age' -> 7 -> 'p44/42' -> 'age'"),
        (([(7, 7)],), "cycle.*7 -> 7"),
        (((), (), [["age"], ["age", 7]]), "more than one tier: 'age'"),
        ((("ab", "cd"),), "pairs in required_edges"),
        (((), (), "age"), "list of tiers"),
        (((), (), [["age", 7]]), r"single tier.*Add \.\.\."),
        (((), (), [..., ["age"], ...]), "more than one tier"),
        ((EDGES, (), [..., ["age"]]), "'age' -> 7 is required but goes to an earlier tier"),
        ((EDGES, (), (), [7]), "'age' -> 7 is required but enters a root"),
        ((EDGES, (), (), (), "age"), "'age' -> 7 is required but leaves a sink"),
    ],
)
def test_contradictions_are_refused_at_once(arguments, message):
    with pytest.raises(ValueError, match=message):
        Knowledge(*arguments)


def test_constraints_refuse_what_the_table_cannot_meet():
    with pytest.raises(ValueError, match=r"'Age' \(did you mean 'age'\?\), '7' .*, 'zzz'\."):
        Knowledge([("Age", "7")], temporal_order=[["zzz"], ...]).constraints(NAMES)
    with pytest.raises(ValueError, match=r"required of 7 than the limit of 1.*max_parents"):
        Knowledge([("age", 7), ("dose", 7)]).constraints(NAMES, 1)
    for bad in (-1, 1.5, True, "2"):
        with pytest.raises(ValueError, match="max_parents must"):
            Knowledge().constraints(NAMES, bad)


@pytest.mark.parametrize(
    "graph",
    [
        EDGES,
        nx.DiGraph(EDGES),
        pd.DataFrame(EDGES, columns=["source", "target"]),
        pd.DataFrame(MATRIX, NAMES, NAMES).iloc[[2, 0, 1], [1, 2, 0]],
        MATRIX * -0.5,
        MATRIX.tolist(),
    ],
)
def test_every_form_of_graph_gives_the_same_adjacency(graph):
    np.testing.assert_array_equal(as_adjacency(graph, NAMES), MATRIX == 1, strict=True)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (MATRIX + MATRIX.T, "cycle in the graph: 'age' -> 7 -> 'age'"),
        ([("age", "doze")], "did you mean 'dose'"),
        (nx.empty_graph(["other"], nx.DiGraph), "Unknown columns in the graph: 'other'"),
        (nx.Graph(EDGES), "need directions"),
        (np.zeros((3, 3)), "has 4 columns"),
        (MATRIX * np.nan, "missing values"),
        (pd.DataFrame(EDGES, columns=["from", "to"]), "'source' and 'target'"),
    ],
)
def test_faulty_graphs_are_refused(graph, message):
    with pytest.raises(ValueError, match=message):
        as_adjacency(graph, NAMES)
