import subprocess
import sys
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon

from botorch_causal.datasets import random_dag
from botorch_causal.graphs import cpdag, shd
from botorch_causal.plotting import graph_svg, plot_comparison, plot_graph

NAMES = [7, r"$\broken{$", "<script>--></script>", "systolic_blood_pressure at rest", "W" * 60]


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def patches(ax, kind):
    return [patch for patch in ax.patches if isinstance(patch, kind)]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def encloses(outer, inner):
    return (outer.min <= inner.min).all() and (inner.max <= outer.max).all()


def drawn_edges(ax):
    """Each line in the picture, by the labels of the boxes nearest to its start and its end."""
    boxes = {
        text.get_text(): box.get_path().vertices
        for text, box in zip(ax.texts, patches(ax, FancyBboxPatch), strict=True)
    }

    def nearest(point):
        def distance(name):
            return np.hypot(*point - point.clip(boxes[name].min(0), boxes[name].max(0)))

        return min(boxes, key=distance)

    lines = patches(ax, PathPatch)
    return {"".join(map(nearest, line.get_path().vertices[[0, -1]])): line for line in lines}


@pytest.mark.parametrize("inches", [None, (2.5, 2.5), (9, 7)])
def test_labels_fit_their_boxes_at_any_size(inches):
    ax = Figure(inches).add_subplot() if inches else None
    drawn = plot_graph(nx.path_graph(NAMES, nx.DiGraph), ax=ax)
    drawn.figure.draw_without_rendering()
    assert ax in (None, drawn)
    for name, text, box in zip(NAMES, drawn.texts, patches(drawn, FancyBboxPatch), strict=True):
        assert "".join(text.get_text().split()) == "".join(str(name).split())
        assert encloses(box.get_window_extent(), text.get_window_extent())


@pytest.mark.parametrize("n_nodes", [5, 11, 50])
def test_a_new_figure_fits_legible_labels_and_the_legend(n_nodes):
    graph = nx.DiGraph(random_dag(n_nodes, 1.5, random_state=0))
    nx.set_edge_attributes(graph, 0.8, "frequency")
    ax = plot_graph(graph)
    ax.figure.draw_without_rendering()
    key = ax.get_legend().get_window_extent()
    boxes = [box.get_window_extent() for box in patches(ax, FancyBboxPatch)]
    assert min(text.get_fontsize() for text in ax.texts) > 9.5
    assert all(encloses(ax.figure.bbox, extent) for extent in [key, *boxes])
    assert key.count_overlaps(boxes) == 0


def test_open_and_rare_edges_look_different():
    graph = nx.DiGraph()
    graph.add_edge("a", "b", oriented=True, frequency=1.0)
    graph.add_edge("c", "b", oriented=True, frequency=0.5)
    graph.add_edge("c", "d", oriented=False, frequency=1.0)
    before = graph.copy()
    ax = plot_graph(graph)
    lines = drawn_edges(ax)
    styles = {edge: line.get_linestyle() for edge, line in lines.items()}
    assert styles == {"ab": "solid", "cb": "solid", "cd": "dashed"}
    assert lines["ab"].get_linewidth() > 2 * lines["cb"].get_linewidth()
    assert len(patches(ax, Polygon)) == 2
    assert {"direction open", "in 50% of resamples"} < set(legend(ax))
    assert nx.utils.graphs_equal(graph, before)


def test_an_edge_marked_both_ways_is_one_open_line():
    ax = plot_graph(cpdag(np.eye(3, k=1)))
    assert [line.get_linestyle() for line in patches(ax, PathPatch)] == ["dashed"] * 2
    assert not patches(ax, Polygon)


def test_comparison_gives_each_edge_the_colour_of_its_verdict():
    graph = nx.DiGraph(["ab", "cb", "ad", ("d", "e", {"oriented": False})])
    ax = plot_comparison(graph, nx.DiGraph(["ed", "cd", "bc", "ab"]))
    meaning = dict(
        zip(
            [to_hex(key.get_color()) for key in ax.get_legend().get_lines()],
            legend(ax),
            strict=True,
        )
    )
    assert {e: meaning[to_hex(line.get_edgecolor())] for e, line in drawn_edges(ax).items()} == {
        "ab": "correct (1)",
        "cb": "reversed (1)",
        "ad": "extra (1)",
        "cd": "missing (1)",
        "de": "direction open (1)",
    }


def test_the_errors_in_a_comparison_add_up_to_the_shd():
    for seed in range(4):
        found, true = (cpdag(random_dag(7, 1.3, random_state=[seed, side])) for side in range(2))
        entries = [text for text in legend(plot_comparison(found, true)) if "correct" not in text]
        assert sum(int(text.split("(")[1][:-1]) for text in entries) == shd(found, true)


@pytest.mark.parametrize("names", [[], ["alone"], [*NAMES, "", "bell\a"]])
def test_svg_is_well_formed_whatever_the_names(names):
    svg = graph_svg(nx.path_graph(names, nx.DiGraph))
    assert ElementTree.XML(svg).tag.endswith("svg")
    assert "<script" not in svg


def test_svg_needs_neither_pyplot_nor_torch():
    code = (
        "import sys, numpy; from botorch_causal.plotting import graph_svg;"
        "graph_svg(numpy.eye(2, k=1)); print({'matplotlib.pyplot', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.eye(301, k=1), "subgraph"),
        (np.tri(50, k=-1), "1225 edges"),
        (np.eye(2), "itself"),
        (nx.DiGraph([(0, 1, {"frequency": 80})]), "from 0 to 1"),
    ],
)
def test_what_cannot_be_drawn_is_refused_before_a_figure_opens(graph, message):
    with pytest.raises(ValueError, match=message):
        plot_graph(graph)
    assert not pyplot.get_fignums()
