"""Random DAGs."""

import networkx as nx
import numpy as np


def random_dag(
    n_nodes: int,
    edges_per_node: float,
    kind: str = "erdos-renyi",
    random_state: int | np.random.Generator | None = None,
) -> np.ndarray:
    """Draw an undirected graph and direct its edges along a random order of the nodes.

    Args:
        n_nodes: The number of nodes, `d`.
        edges_per_node: `e`. `random_dag(30, 8)` is the benchmark graph known as 30ER8.
        kind: `"erdos-renyi"` joins all pairs with one probability, for `e d` expected edges.
            `"scale-free"` grows by preferential attachment, to `e (d - e)` edges.
        random_state: A seed or a generator.

    Returns:
        `d x d` booleans, true for the edge row -> column.

    Example:
        >>> int(random_dag(10, 2, "scale-free", random_state=0).sum())
        16
    """
    if n_nodes < 1:
        raise ValueError(f"n_nodes must be at least 1, not {n_nodes}")
    # A stream of its own: a simulator given the same seed must not reuse these draws as weights.
    (rng,) = np.random.default_rng(random_state).spawn(1)
    if kind == "erdos-renyi":
        most = (n_nodes - 1) / 2
        if not 0 <= edges_per_node <= most:
            raise ValueError(
                f"edges_per_node must be from 0 to {most:g} for {n_nodes} nodes, "
                f"not {edges_per_node}"
            )
        joined = most * rng.random((n_nodes, n_nodes)) < edges_per_node
    elif kind == "scale-free":
        if edges_per_node not in range(1, n_nodes):
            raise ValueError(
                f"edges_per_node must be a whole number from 1 to {n_nodes - 1} for a scale-free "
                f"graph on {n_nodes} nodes, not {edges_per_node}"
            )
        grown = nx.barabasi_albert_graph(n_nodes, int(edges_per_node), seed=rng)
        joined = nx.to_numpy_array(grown, dtype=bool)
    else:
        raise ValueError(f"kind must be 'erdos-renyi' or 'scale-free', not {kind!r}")
    rank = rng.permutation(n_nodes)
    return joined & (rank[:, None] < rank)
