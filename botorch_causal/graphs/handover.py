"""Giving a graph to another library without passing open edges off as arrows.

DoWhy and pgmpy's `DAG` read no edge attributes: they take every edge's direction as known.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np

from botorch_causal.graphs.adjacency import GraphLike, named_adjacency

_MOST_LISTED = 10


def open_both_ways(graph: GraphLike) -> GraphLike:
    """A graph with each edge whose `oriented` attribute is false added the other way too."""
    if not isinstance(graph, nx.Graph):
        return graph
    marked = graph.copy()
    marked.add_edges_from(
        (b, a, data) for a, b, data in graph.edges.data() if not data.get("oriented", True)
    )
    return marked


def list_edges(edges: Iterable[tuple[Hashable, Hashable]]) -> str:
    """Open edges, for a message."""
    texts = [f"{a!r} - {b!r}" for a, b in edges]
    more = f" and {len(texts) - _MOST_LISTED} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(texts[:_MOST_LISTED]) + more


def to_dowhy(graph: GraphLike, treatment: Hashable, outcome: Hashable) -> nx.DiGraph:
    """The part of a graph that bears on one effect, provided that all of that part is oriented.

    That part is the two nodes and their possible ancestors. Leaving the other nodes out changes
    no effect among these, whichever way the open edges out there point.

    Args:
        graph: Such as `causal_graph_` or `cpdag_`.
        treatment: The node that is set, or a list of them.
        outcome: The node that responds, or a list of them.

    Returns:
        A DAG for the `graph` argument of `dowhy.CausalModel`.

    Raises:
        ValueError: If the part has open edges. The message names them.

    Example:
        >>> graph = nx.DiGraph([("age", "dose"), ("age", "pain"), ("dose", "pain")])
        >>> graph.add_edge("height", "weight", oriented=False)
        >>> list(to_dowhy(graph, "dose", "pain"))
        ['age', 'dose', 'pain']
        >>> to_dowhy(graph, "height", "pain")  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        ValueError: The effect may depend on edges whose direction is open: 'height' - 'weight'...
    """
    pattern = _pattern(graph)
    ends = [
        n for side in (treatment, outcome) for n in (side if isinstance(side, list) else [side])
    ]
    if unknown := [node for node in ends if node not in pattern]:
        raise ValueError(f"the graph has no nodes named {unknown}")
    bearing = set(ends).union(*(nx.ancestors(pattern, node) for node in ends))
    pattern.remove_nodes_from(set(pattern) - bearing)
    if undecided := _open_edges(pattern):
        raise ValueError(
            f"The effect may depend on edges whose direction is open: {list_edges(undecided)}. "
            "DoWhy would take them as known. Settle them with Knowledge or interventions, and "
            "fit again."
        )
    return pattern


def to_pgmpy(graph: GraphLike) -> Any:
    """A graph as pgmpy's partially directed graph, in which open edges are undirected.

    Args:
        graph: Such as `causal_graph_` or `cpdag_`.

    Returns:
        A `pgmpy.base.PDAG` on the same nodes. pgmpy must be installed.

    Example:
        >>> graph = nx.DiGraph([("dose", "pain"), ("age", "dose", {"oriented": False})])
        >>> pdag = to_pgmpy(graph)
        >>> pdag.directed_edges, pdag.undirected_edges
        ({('dose', 'pain')}, {('dose', 'age')})
    """
    from pgmpy.base import PDAG

    pattern = _pattern(graph)
    pdag = PDAG([(a, b) for a, b in pattern.edges if a not in pattern[b]], _open_edges(pattern))
    pdag.add_nodes_from(pattern)
    return pdag


def _pattern(graph: GraphLike) -> nx.DiGraph:
    """A new graph without attributes, which has its open edges both ways."""
    adjacency, names = named_adjacency(open_both_ways(graph))
    names = names or list(range(len(adjacency)))
    pattern = nx.empty_graph(names, nx.DiGraph)
    pattern.add_edges_from((names[a], names[b]) for a, b in np.argwhere(adjacency))
    return pattern


def _open_edges(pattern: nx.DiGraph) -> list[tuple[Hashable, Hashable]]:
    return list(pattern.to_undirected(reciprocal=True).edges)
