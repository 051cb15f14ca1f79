"""Saving a named graph as CSV, GraphML, GML or DOT."""

import io
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import networkx as nx
import numpy as np

from botorch_causal.graphs.files import replace_file
from botorch_causal.graphs.handover import list_edges, open_both_ways
from botorch_causal.graphs.tables import csv_text, edge_table

_DOT_KEYWORDS = {"digraph", "edge", "graph", "node", "strict", "subgraph"}
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def export(graph: nx.DiGraph, path: str | os.PathLike[str], open_edges: str = "warn") -> None:
    """Save a graph with its edge attributes, in the format that the path's suffix names.

    Node names are written as text. CSV lists edges, so it alone leaves out isolated nodes.
    A failed write leaves an existing file whole.

    Args:
        graph: The graph, such as an estimator's `causal_graph_`.
        path: A file name that ends in one of `EXPORT_SUFFIXES`.
        open_edges: What to do with edges whose `oriented` attribute is false. `"mark"` writes each
            once, with that attribute. `"warn"` also names them in a warning, except in a CSV
            table, where the attribute is in plain sight. `"both-ways"` writes each in both
            directions, so that a reader that needs a DAG cannot take the file for one.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     export(nx.DiGraph([("dose", "pain")]), f"{folder}/graph.gml")
        ...     list(nx.read_gml(f"{folder}/graph.gml").edges)
        [('dose', 'pain')]
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _ENCODERS:
        raise ValueError(
            f"cannot tell which format to write to {os.fspath(path)!r}; "
            f"end its name in one of {', '.join(_ENCODERS)}"
        )
    if open_edges not in ("warn", "mark", "both-ways"):
        raise ValueError(f"open_edges must be 'warn', 'mark' or 'both-ways', not {open_edges!r}")
    written = open_both_ways(graph) if open_edges == "both-ways" else graph
    replace_file(path, _ENCODERS[suffix](written))
    undecided = [(a, b) for a, b, known in graph.edges.data("oriented", True) if not known]
    if undecided and open_edges == "warn" and suffix != ".csv":
        warnings.warn(
            f"{Path(path).name} holds edges whose direction is open: {list_edges(undecided)}. They "
            "are marked as not oriented, but DoWhy and pgmpy ignore the mark and read them as "
            "arrows.",
            stacklevel=2,
        )


def _csv(graph: nx.DiGraph) -> bytes:
    return csv_text(edge_table(graph)).encode()


def _graphml(graph: nx.DiGraph) -> bytes:
    plain = _plain(graph)
    if unwritable := [name for name in plain if _NOT_IN_XML.search(name)]:
        raise ValueError(
            f"GraphML cannot hold the control characters in {unwritable}; rename them or use .gml"
        )
    buffer = io.BytesIO()
    nx.write_graphml(plain, buffer, named_key_ids=True, infer_numeric_types=True)
    return buffer.getvalue()


def _gml(graph: nx.DiGraph) -> bytes:
    buffer = io.BytesIO()
    nx.write_gml(_plain(graph), buffer)
    return buffer.getvalue()


def _dot(graph: nx.DiGraph) -> bytes:
    # pydot, graphviz and pygraphviz each change or split some names, such as a:b or R&amp;D.
    plain = _plain(graph)
    lines = []
    for name in plain:
        # Graphviz expands backslashes and entities when it draws a name, so escape them for that.
        label = name.replace("\\", "\\\\").replace("&", "&amp;")
        label = label.replace("\n", "\\n").replace('"', '\\"')
        lines.append(f'{_dot_id(name)} [label="{label}"]')
    for source, target, data in plain.edges(data=True):
        attributes = data if data.get("oriented", True) else {**data, "dir": "none"}
        listed = ", ".join(f"{_dot_key(key)}={_dot_id(value)}" for key, value in attributes.items())
        lines.append(f"{_dot_id(source)} -> {_dot_id(target)} [{listed}]")
    return "".join(["digraph {\n", *(f"  {line};\n" for line in lines), "}\n"]).encode()


def _dot_key(key: str) -> str:
    """An attribute's name, bare where DOT allows: pydot would keep quotes as part of it."""
    return key if key.isidentifier() and key.lower() not in _DOT_KEYWORDS else _dot_id(key)


def _dot_id(value: object) -> str:
    """A quoted DOT string."""
    # DOT has no way to write a lone backslash before a quote, a line break or the end.
    text = re.sub(r'\\+(?=["\n]|\Z)', lambda run: 2 * run[0], str(value))
    return '"' + text.replace('"', '\\"') + '"'


def _plain(graph: nx.DiGraph) -> nx.DiGraph:
    """A copy with text for names and Python scalars for edge attributes."""
    if clashes := [name for name, count in Counter(map(str, graph)).items() if count > 1]:
        raise ValueError(f"different nodes share the names {clashes} as text; rename them")
    plain = nx.DiGraph()
    plain.add_nodes_from(map(str, graph))
    for source, target, data in graph.edges(data=True):
        scalars = {key: v.item() if isinstance(v, np.generic) else v for key, v in data.items()}
        plain.add_edge(str(source), str(target), **scalars)
    return plain


_ENCODERS: dict[str, Callable[[nx.DiGraph], bytes]] = {
    ".csv": _csv,
    ".graphml": _graphml,
    ".gml": _gml,
    ".dot": _dot,
}
EXPORT_SUFFIXES = tuple(_ENCODERS)
