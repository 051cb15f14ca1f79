"""Reading the edges and graphs that a user supplies."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pandas.api.types import is_hashable, is_list_like

from botorch_causal.data.names import locate

Edge = tuple[Hashable, Hashable]


def as_adjacency(graph: Any, names: Sequence[Hashable]) -> np.ndarray:
    """A user's DAG as `d x d` booleans in the order of `names`, row -> column.

    Args:
        graph: A `networkx.DiGraph`, an adjacency DataFrame (row -> column), a table with columns
            `source` and `target`, a list of pairs, or a `d x d` array in the order of `names`.
            Columns that it does not mention have no edges.
        names: The table's column labels.

    Returns:
        A `d x d` boolean array, in which `[i, j]` is the edge `i -> j`.

    Raises:
        ValueError: If it has a cycle or an unknown name.

    Example:
        >>> as_adjacency([("rain", "wet")], ["wet", "rain"]).tolist()
        [[False, False], [True, False]]
    """
    names = list(names)
    if isinstance(graph, nx.Graph):
        locate(graph.nodes, names, "the graph")
    elif isinstance(graph, pd.DataFrame) and set(graph.index) == set(graph.columns):
        locate(graph.columns, names, "the graph")
        graph = _nonzero(graph.to_numpy(), graph.index.tolist(), graph.columns.tolist())
    elif _is_matrix(graph, len(names)):
        graph = _nonzero(graph, names, names)
    edges = as_edges(graph, "the graph")
    adjacency = edge_mask(edges, names, "the graph")
    refuse_cycle(edges, "the graph")
    return adjacency


def as_edges(edges: Any, source: str) -> tuple[Edge, ...]:
    """Distinct pairs from a `DiGraph`, an edge table or pairs. Errors mention `source`."""
    if isinstance(edges, nx.Graph):
        if not edges.is_directed():
            raise ValueError(f"Edges in {source} need directions. Use a networkx.DiGraph.")
        edges = edges.edges()
    elif hasattr(edges, "columns"):
        if not {"source", "target"} <= set(edges.columns):
            raise ValueError(
                f"A table of edges in {source} needs columns 'source' and 'target', and an "
                "adjacency matrix needs the same names on its rows and columns."
            )
        edges = zip(edges["source"], edges["target"], strict=True)
    elif isinstance(edges, np.ndarray):
        edges = edges.tolist()
    pairs = []
    for edge in edges if is_list_like(edges) else [edges]:
        pair = tuple(edge) if is_list_like(edge, allow_sets=False) else ()
        if len(pair) != 2 or not is_hashable(pair):
            raise ValueError(
                f"Expected (source, target) pairs in {source}, such as [('a', 'b')], but got "
                f"{edge!r}."
            )
        pairs.append(pair)
    return tuple(dict.fromkeys(pairs))


def edge_mask(edges: Iterable[Edge], names: Sequence[Hashable], source: str) -> np.ndarray:
    """`d x d` booleans, true at each of `edges`."""
    ends = locate((name for edge in edges for name in edge), names, source)
    mask = np.zeros((len(names), len(names)), dtype=bool)
    mask[ends[::2], ends[1::2]] = True
    return mask


def refuse_cycle(edges: Iterable[Edge], source: str) -> None:
    """Raise `ValueError`, naming a cycle, unless `edges` are acyclic."""
    graph = nx.DiGraph(list(edges))
    if not nx.is_directed_acyclic_graph(graph):
        nodes = [repr(tail) for tail, _ in nx.find_cycle(graph)]
        cycle = " -> ".join([*nodes, nodes[0]])
        raise ValueError(f"There is a cycle in {source}: {cycle}. Remove one of these edges.")


def _is_matrix(graph: Any, n_nodes: int) -> bool:
    if isinstance(graph, list | tuple):
        return len(graph) == n_nodes and all(
            np.shape(row) == (n_nodes,) and np.asarray(row).dtype.kind in "biuf" for row in graph
        )
    shape = () if hasattr(graph, "columns") else tuple(getattr(graph, "shape", ()))
    if len(shape) == 2 and shape[1] not in (2, n_nodes):
        raise ValueError(f"The graph has shape {shape}, but the table has {n_nodes} columns.")
    return shape == (n_nodes, n_nodes)


def _nonzero(matrix: Any, rows: list[Hashable], columns: list[Hashable]) -> list[Edge]:
    weights = np.asarray(matrix, dtype=np.float64)
    if np.isnan(weights).any():
        raise ValueError("The adjacency matrix has missing values. Put 0 where there is no edge.")
    return [(rows[row], columns[column]) for row, column in np.argwhere(weights)]
