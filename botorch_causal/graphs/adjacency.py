"""Reading arrays, DataFrames and networkx graphs as adjacency matrices."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

GraphLike: TypeAlias = np.ndarray | pd.DataFrame | nx.DiGraph


def edge_mask(adjacency: ArrayLike) -> np.ndarray:
    """The non-zero entries of a `d x d` matrix, as a new boolean array."""
    matrix = np.asarray(adjacency)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"an adjacency matrix must be square, not of shape {matrix.shape}")
    if pd.isna(matrix).any():
        raise ValueError("the adjacency matrix has missing values; write 0 where there is no edge")
    return matrix.astype(bool)


def named_adjacency(graph: GraphLike) -> tuple[np.ndarray, list[Hashable] | None]:
    """Read any kind of graph as a matrix and names. Edge attributes are not read.

    Args:
        graph: A `d x d` array, an adjacency DataFrame or a `networkx.DiGraph`.

    Returns:
        `d x d` booleans, row -> column, and the `d` names, or None for an array.

    Example:
        >>> named_adjacency(nx.DiGraph([("a", "b")]))
        (array([[False,  True],
               [False, False]]), ['a', 'b'])
    """
    if isinstance(graph, nx.Graph):
        return nx.to_numpy_array(graph, weight=None) != 0, list(graph)
    if not isinstance(graph, pd.DataFrame):
        return edge_mask(graph), None
    names = list(graph.columns)
    if not (graph.index.is_unique and graph.columns.is_unique and set(graph.index) == set(names)):
        raise ValueError(
            "an adjacency DataFrame needs each node's name once in its index and once in its "
            "columns; for a table of edges, pass "
            "networkx.from_pandas_edgelist(table, create_using=networkx.DiGraph)"
        )
    return edge_mask(graph.iloc[graph.index.get_indexer(graph.columns)]), names


def adjacency_frame(adjacency: np.ndarray, names: Sequence[Hashable]) -> pd.DataFrame:
    """Name the nodes of an adjacency matrix.

    Args:
        adjacency: `d x d`, non-zero for the edge row -> column.
        names: The `d` nodes.

    Returns:
        A DataFrame of 0 and 1, with the names as its index and its columns.

    Example:
        >>> adjacency_frame(np.eye(2, k=1), ["dose", "pain"])
              dose  pain
        dose     0     1
        pain     0     0
    """
    # pandas would turn integer labels into floats if they stood beside one.
    dtype = object if len(set(map(type, names))) > 1 else None
    labels = pd.Index(names, dtype=dtype, tupleize_cols=False)
    return pd.DataFrame(edge_mask(adjacency).astype(np.int64), labels, labels, copy=False)


def align(first: GraphLike, second: GraphLike) -> tuple[np.ndarray, np.ndarray, list[Hashable]]:
    """Two graphs' boolean adjacencies over one list of nodes, and that list.

    Named graphs are matched by name, and an array by position.
    """
    (a, a_names), (b, b_names) = named_adjacency(first), named_adjacency(second)
    if a_names is None or b_names is None:
        if len(a) != len(b):
            raise ValueError(f"one graph has {len(a)} nodes and the other has {len(b)}")
        indices: list[Hashable] = list(range(len(a)))
        given = a_names or b_names or indices
        if given != indices and set(given) == set(indices):
            raise ValueError(
                "one graph's nodes are numbers out of order, so the array could match them by "
                "number or by position; name its nodes with graphs.adjacency_frame(array, names)"
            )
        return a, b, given
    if unmatched := set(a_names) ^ set(b_names):
        raise ValueError(
            f"only one of the graphs has the nodes {sorted(unmatched, key=str)}; "
            "give both the same nodes, isolated ones included"
        )
    position = {name: index for index, name in enumerate(b_names)}
    order = [position[name] for name in a_names]
    return a, b[np.ix_(order, order)], a_names
