"""Markov equivalence: which directions of a DAG the data could have told apart."""

from typing import Any

import numpy as np

from botorch_causal.graphs.adjacency import GraphLike, adjacency_frame, edge_mask, named_adjacency
from botorch_causal.graphs.order import topological_order


def cpdag(adjacency: GraphLike, fixed: np.ndarray | None = None, *, as_frame: bool = False) -> Any:
    """The textbook CPDAG: a DAG's equivalence class, narrowed by directions already known.

    Every collider counts as oriented, whatever the evidence for it, and attributes are not read.

    Args:
        adjacency: A `d x d` DAG, or a named one such as `causal_graph_`, which is read in the order
            of its columns or nodes.
        fixed: `d x d` booleans, true where the direction of the edge row -> column is known.
            Entries that are not edges of the DAG are ignored.
        as_frame: Whether to return a DataFrame of 0 and 1 with the nodes' names, like `cpdag_`.

    Returns:
        `d x d` booleans, row -> column. An edge is true both ways if its direction differs among
        the equivalent DAGs that keep the fixed edges.

    Example:
        >>> import networkx as nx
        >>> cpdag(nx.DiGraph([("a", "b"), ("b", "c"), ("d", "c")]), as_frame=True)
           a  b  c  d
        a  0  1  0  0
        b  1  0  1  0
        c  0  0  0  0
        d  0  0  1  0
    """
    dag, names = named_adjacency(adjacency)
    pattern = _PartialGraph(dag, fixed).adjacency()
    return adjacency_frame(pattern, names or range(len(dag))) if as_frame else pattern


def colliders(adjacency: np.ndarray) -> np.ndarray:
    """The edges whose target has another parent that is not joined to their source.

    Args:
        adjacency: A `d x d` DAG.

    Returns:
        `d x d` booleans, row -> column.

    Example:
        >>> dag = np.array([[0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]])
        >>> np.argwhere(colliders(dag)).tolist()
        [[0, 2], [1, 2]]
    """
    dag = edge_mask(adjacency)
    skeleton, found = dag | dag.T, np.zeros_like(dag)
    for node, column in enumerate(dag.T):
        parents = np.flatnonzero(column)
        found[parents, node] = skeleton[parents[:, None], parents].sum(axis=1) < len(parents) - 1
    return found


def separated_by(intervened: np.ndarray) -> np.ndarray:
    """The pairs of nodes whose direction the interventions reveal.

    Args:
        intervened: `n x d` booleans, true where the experimenter set the value.

    Returns:
        Symmetric `d x d` booleans, true where some row sets exactly one of the two nodes.

    Example:
        >>> separated_by(np.array([[True, False, False], [False, False, False]])).astype(int)
        array([[0, 1, 1],
               [1, 0, 0],
               [1, 0, 0]])
    """
    columns = np.packbits(np.asarray(intervened, dtype=bool), axis=0).T
    # No row separates two nodes exactly when their columns are equal.
    patterns: dict[bytes, int] = {}
    group = np.array([patterns.setdefault(column.tobytes(), len(patterns)) for column in columns])
    return group[:, None] != group


def equivalent_with_reversed(
    adjacency: np.ndarray, source: int, target: int, fixed: np.ndarray | None = None
) -> np.ndarray:
    """An equivalent DAG in which the open edge `source -> target` is reversed.

    Every other edge keeps its direction unless the directions chosen before it forbid that.

    Args:
        adjacency: A `d x d` DAG.
        source: The tail of an edge that is open in `cpdag(adjacency, fixed)`.
        target: Its head.
        fixed: As in `cpdag`.

    Returns:
        A `d x d` boolean DAG that keeps the fixed edges and has `target -> source`.

    Example:
        >>> chain = np.eye(3, k=1)  # 0 -> 1 -> 2
        >>> np.argwhere(equivalent_with_reversed(chain, 1, 2)).tolist()
        [[1, 0], [2, 1]]
    """
    dag = edge_mask(adjacency)
    graph = _PartialGraph(dag, fixed)
    if not dag[source, target] or target not in graph.open[source]:
        raise ValueError(f"{source} -> {target} is not an edge whose direction is open")
    graph.orient(target, source)
    for tail, head in np.argwhere(dag).tolist():
        if head in graph.open[tail]:
            graph.orient(tail, head)
    return graph.adjacency()


class _PartialGraph:
    """A DAG's colliders and fixed edges, kept closed under Meek's four rules.

    The rules are complete, so an edge that they leave open can be oriented either way.
    """

    def __init__(self, dag: np.ndarray, fixed: np.ndarray | None) -> None:
        topological_order(dag)  # refuses a cycle
        if fixed is not None and np.shape(fixed) != dag.shape:
            raise ValueError(f"fixed must have the shape {dag.shape}, not {np.shape(fixed)}")
        skeleton, directed = dag | dag.T, colliders(dag)
        if fixed is not None:
            directed |= dag & edge_mask(fixed)
        self.adjacent = _row_sets(skeleton)
        self.children = _row_sets(directed)
        self.parents = _row_sets(directed.T)
        self.open = _row_sets(skeleton & ~directed & ~directed.T)
        self._propagate(set(range(len(dag))))

    def orient(self, tail: int, head: int) -> None:
        """Direct an open edge, and every edge that follows from it."""
        self._propagate(self._direct(tail, head))

    def adjacency(self) -> np.ndarray:
        matrix = np.zeros((len(self.open), len(self.open)), dtype=bool)
        for row, children, undecided in zip(matrix, self.children, self.open, strict=True):
            row[list(children | undecided)] = True
        return matrix

    def _direct(self, tail: int, head: int) -> set[int]:
        """Direct one edge, and return the nodes at whose open edges a rule may now apply."""
        self.open[tail].remove(head)
        self.open[head].remove(tail)
        self.children[tail].add(head)
        self.parents[head].add(tail)
        return {head} | self.children[head]

    def _propagate(self, pending: set[int]) -> None:
        while pending:
            node = pending.pop()
            for other in list(self.open[node]):
                if self._is_forced(node, other):
                    pending |= self._direct(node, other)
                elif self._is_forced(other, node):
                    pending |= self._direct(other, node)

    def _is_forced(self, tail: int, head: int) -> bool:
        """Whether `head -> tail` would lead to a cycle or a new collider."""
        if not self.parents[tail] <= self.adjacent[head]:  # rule 1
            return True
        if self.children[tail] & self.parents[head]:  # rule 2
            return True
        between = self.open[tail] & self.parents[head]
        if any(len(between - self.adjacent[node]) > 1 for node in between):  # rule 3
            return True
        return any(  # rule 4
            not (self.parents[node] & self.open[tail]) <= self.adjacent[head]
            for node in self.parents[head]
        )


def _row_sets(matrix: np.ndarray) -> list[set[int]]:
    return [set(row.nonzero()[0].tolist()) for row in matrix]
