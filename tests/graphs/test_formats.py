import shutil
import subprocess
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from botorch_causal.datasets import simulate_linear
from botorch_causal.graphs import EXPORT_SUFFIXES, export

ODD_NAMES = [
    *[7, "HLA-A", "p44/42", " two words ", "durée", "体重", 'say "hi"', "it's", "a:b", "node"],
    *["C:\\new", "two\nlines", "a\rb", "<b>", "R&amp;D", "a -> b; }", "$x$", "#1", "NA"],
]
AWKWARD_IN_DOT = ["ends\\", "ends\\\\", 'a\\"b', "a\\\nb"]


def chain(names):
    graph = nx.path_graph(names, nx.DiGraph)
    for index, data in enumerate(graph.edges.values()):
        data.update(oriented=np.bool_(index % 2), score_gain=np.float64(-index / 3e7), frequency=1)
    graph.add_node("alone")
    return graph


def read_csv(path):
    table = pd.read_csv(path, keep_default_na=False, float_precision="round_trip")
    graph = nx.from_pandas_edgelist(table, edge_attr=True, create_using=nx.DiGraph)
    graph.add_node("alone")
    return graph


@pytest.mark.parametrize(
    ("suffix", "read"), [(".csv", read_csv), (".GraphML", nx.read_graphml), (".gml", nx.read_gml)]
)
def test_names_and_attributes_survive(suffix, read, tmp_path):
    graph = chain(ODD_NAMES + AWKWARD_IN_DOT)
    export(graph, tmp_path / f"graph{suffix}", open_edges="mark")
    loaded = read(tmp_path / f"graph{suffix}")
    assert nx.to_dict_of_dicts(loaded) == nx.to_dict_of_dicts(nx.relabel_nodes(graph, str))


def test_pydot_reads_the_names_and_attributes(tmp_path):
    import pydot

    def unquote(text):
        return text[1:-1].replace('\\"', '"')

    graph = chain(ODD_NAMES)
    export(graph, tmp_path / "graph.dot", open_edges="mark")
    (loaded,) = pydot.graph_from_dot_data((tmp_path / "graph.dot").read_bytes().decode())
    assert [unquote(node.get_name()) for node in loaded.get_nodes()] == list(map(str, graph))
    for edge, (source, target, data) in zip(loaded.get_edges(), graph.edges.data(), strict=True):
        assert unquote(edge.get_source()) == str(source)
        assert unquote(edge.get_destination()) == target
        assert all(unquote(edge.get(key)) == str(value) for key, value in data.items())
        assert edge.get("dir") == (None if data["oriented"] else '"none"')


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_every_name_as_it_is(tmp_path):
    graph = chain(ODD_NAMES + AWKWARD_IN_DOT)
    export(graph, tmp_path / "graph.dot", open_edges="mark")
    drawn = ElementTree.XML(subprocess.check_output(["dot", "-Tsvg", tmp_path / "graph.dot"]))
    nodes = drawn.findall(".//*[@class='node']")
    labels = ["\n".join(line.text for line in node.findall("{*}text")) for node in nodes]
    assert labels == list(map(str, graph))
    assert len(drawn.findall(".//*[@class='edge']")) == graph.number_of_edges()


@pytest.fixture
def confounded():
    edges = [("HLA-A", "p44/42"), ("HLA-A", "durée totale"), ("p44/42", "durée totale")]
    graph = nx.DiGraph()
    graph.add_edges_from(edges, oriented=True, score_gain=12.5)
    graph.add_node("alone")
    return graph


@pytest.mark.parametrize("suffix", [".gml", ".dot"])
def test_dowhy_finds_the_confounder_in_the_file(suffix, confounded, tmp_path):
    from dowhy import CausalModel

    path = str(tmp_path / f"graph{suffix}")
    export(confounded, path)
    data = simulate_linear(confounded, 20, random_state=0).data
    estimand = CausalModel(data, "p44/42", "durée totale", graph=path).identify_effect()
    assert estimand.get_backdoor_variables() == ["HLA-A"]


def test_pgmpy_finds_the_confounder_in_the_file(confounded, tmp_path):
    from pgmpy.base import DAG

    export(confounded, tmp_path / "graph.graphml")
    loaded = nx.read_graphml(tmp_path / "graph.graphml")
    model = DAG(loaded.edges)
    model.remove_edge("p44/42", "durée totale")
    assert model.minimal_dseparator("p44/42", "durée totale") == {"HLA-A"}


@pytest.mark.parametrize("suffix", EXPORT_SUFFIXES)
def test_a_failure_midway_leaves_the_old_file(suffix, tmp_path):
    class Unprintable:
        def __str__(self):
            raise RuntimeError("no name")

    path = tmp_path / f"graph{suffix}"
    path.write_text("old")
    with pytest.raises(RuntimeError, match="no name"):
        export(nx.DiGraph([("a", "b"), ("b", Unprintable())]), path)
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("edge", "name", "message"),
    [
        (("a", "b"), "graph.json", r"\.csv, \.graphml, \.gml, \.dot"),
        ((1, "1"), "graph.gml", "share the names"),
        (("a", "bell\a"), "graph.graphml", "control characters"),
    ],
)
def test_what_cannot_be_written_is_refused(edge, name, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        export(nx.DiGraph([edge]), tmp_path / name)
    assert not list(tmp_path.iterdir())
