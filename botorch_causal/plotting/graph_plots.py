"""Pictures of one graph, and of a graph against the truth."""

import io
from collections import Counter

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure

from botorch_causal.graphs import GraphLike, named_adjacency
from botorch_causal.graphs.adjacency import align
from botorch_causal.graphs.handover import open_both_ways
from botorch_causal.plotting.drawing import Stroke, draw
from botorch_causal.plotting.layout import Edge

_DIRECTED = Stroke("#2b3a4a")
_OPEN = Stroke("#0072b2", dashes="dashed", arrow=False)
# Colours that stay apart under colour blindness, and patterns that stay apart in grey print.
_VERDICTS = {
    "correct": _DIRECTED,
    "direction open": _OPEN,
    "reversed": Stroke("#e69f00", 1.7, "dashdot"),
    "extra": Stroke("#d1342f", 2.1),
    "missing": Stroke("#8d949c", 1.3, "dotted"),
}


def plot_graph(graph: GraphLike, *, ax: Axes | None = None) -> Axes:
    """Draw a graph in layers, with causes above their effects.

    An edge is dashed and has no arrow if its `oriented` attribute is false, or if the graph has
    it both ways. The lower its `frequency` attribute, the thinner and paler it is.

    Args:
        graph: Such as `causal_graph_`, `cpdag_` or a bootstrap's `consensus`.
        ax: Where to draw. By default, a new figure that is sized to the graph.

    Returns:
        The axes that were drawn on.

    Example:
        >>> ax = plot_graph(nx.DiGraph([("dose", "pain")]), ax=Figure().add_subplot())
        >>> [label.get_text() for label in ax.texts]
        ['dose', 'pain']
    """
    return _plot_graph(graph, ax, resize=ax is None)


def graph_svg(graph: GraphLike) -> str:
    """The picture of `plot_graph` as an `<svg>` element, made without pyplot.

    Args:
        graph: As in `plot_graph`.

    Returns:
        Text that can stand in a web page.

    Example:
        >>> graph_svg(nx.DiGraph([("dose", "pain")]))[:4]
        '<svg'
    """
    figure = Figure(layout="constrained")
    _plot_graph(graph, figure.add_subplot(), resize=True)
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", facecolor="white", metadata={"Date": None})
    document = buffer.getvalue()
    return document[document.index("<svg") :]


def plot_comparison(graph: GraphLike, truth: GraphLike, *, ax: Axes | None = None) -> Axes:
    """Draw a graph's edges as correct, reversed, extra or missing, with their counts.

    Arrows follow `graph`, and `truth` for missing edges. An edge that both have, but that only
    one of them orients, counts as "direction open".

    Args:
        graph: The estimate.
        truth: The known graph on the same nodes. Named graphs are matched by name.
        ax: Where to draw. By default, a new figure that is sized to the graph.

    Returns:
        The axes that were drawn on.

    Example:
        >>> found, truth = nx.DiGraph([("a", "b"), ("c", "b")]), nx.path_graph("abc", nx.DiGraph)
        >>> ax = plot_comparison(found, truth, ax=Figure().add_subplot())
        >>> [entry.get_text() for entry in ax.get_legend().get_texts()]
        ['correct (1)', 'reversed (1)']
    """
    found, true, names = align(open_both_ways(graph), open_both_ways(truth))
    verdicts = {edge: _verdict(found, true, edge) for edge in _edges(found | true & ~found.T)}
    strokes = {}
    for edge in sorted(verdicts, key=lambda edge: verdicts[edge] == "missing"):
        is_open = (true if verdicts[edge] == "missing" else found)[edge[::-1]]
        strokes[edge] = _VERDICTS[verdicts[edge]]._replace(arrow=not is_open)
    counts = Counter(verdicts.values())
    legend = {f"{name} ({counts[name]})": line for name, line in _VERDICTS.items() if counts[name]}
    return draw(names, strokes, legend, ax, resize=ax is None)


def _plot_graph(graph: GraphLike, ax: Axes | None, resize: bool) -> Axes:
    adjacency, names = named_adjacency(graph)
    names = names or list(range(len(adjacency)))
    strokes, legend, has_frequencies = {}, {}, False
    for source, target in _edges(adjacency):
        data = graph.edges[names[source], names[target]] if isinstance(graph, nx.Graph) else {}
        stroke = _DIRECTED
        if adjacency[target, source] or not data.get("oriented", True):
            stroke = legend["direction open"] = _OPEN
        if "frequency" in data:
            stroke, has_frequencies = _faded(stroke, data["frequency"]), True
        strokes[source, target] = stroke
    if has_frequencies:
        legend |= {f"in {f:.0%} of resamples": _faded(_DIRECTED, f) for f in (1, 0.75, 0.5)}
    return draw(names, strokes, legend, ax, resize)


def _edges(adjacency: np.ndarray) -> list[Edge]:
    """Each joined pair once, directed edges first: open ones can lie either way up."""
    if adjacency.diagonal().any():
        raise ValueError("cannot draw an edge from a node to itself; remove such edges")
    directed, undirected = adjacency & ~adjacency.T, np.triu(adjacency & adjacency.T)
    return [(a, b) for mask in (directed, undirected) for a, b in np.argwhere(mask).tolist()]


def _faded(stroke: Stroke, frequency: float) -> Stroke:
    if not 0 <= frequency <= 1:
        raise ValueError(f"an edge's frequency must be from 0 to 1, not {frequency}")
    colour = LinearSegmentedColormap.from_list("", ["white", stroke.colour])(
        0.3 + 0.7 * frequency**2
    )
    return stroke._replace(colour=to_hex(colour), width=0.5 + 1.7 * frequency**2)


def _verdict(found: np.ndarray, true: np.ndarray, edge: Edge) -> str:
    estimated, known = (int(graph[edge]) + 2 * int(graph[edge[::-1]]) for graph in (found, true))
    if not estimated:
        return "missing"
    if not known:
        return "extra"
    if estimated == known:
        return "correct"
    return "direction open" if 3 in (estimated, known) else "reversed"
