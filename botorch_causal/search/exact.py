"""The exact optimum of an additive score, by dynamic programming over sets of nodes."""

import numpy as np

from botorch_causal.compiled import jit
from botorch_causal.data import Constraints
from botorch_causal.scores import Score
from botorch_causal.scores.families import from_masks

MAX_EXACT_NODES = 18


def exact_optimum(score: Score, constraints: Constraints | None = None) -> np.ndarray:
    """The best of all legal DAGs. This fits every legal family, which may be `d 2^(d-1)` of them.

    Args:
        score: A fitted additive score on at most `MAX_EXACT_NODES` nodes.
        constraints: The legal DAGs; by default all that the score can fit.

    Returns:
        `d x d` booleans, in which `[i, j]` is the edge `i -> j`.

    Example:
        >>> from botorch_causal.scores import LinearBIC
        >>> x, y, noise = np.random.default_rng(0).standard_normal((3, 200))
        >>> score = LinearBIC().fit(np.column_stack([x, y, x + y + noise]))
        >>> np.argwhere(exact_optimum(score)).tolist()
        [[0, 2], [1, 2]]
    """
    d = score.n_nodes
    if not score.additive:
        raise ValueError(f"the exact optimum needs an additive score, not {type(score).__name__}")
    if d > MAX_EXACT_NODES:
        raise ValueError(f"the exact optimum is limited to {MAX_EXACT_NODES} nodes, not {d}")
    masks = all_parent_sets(d)
    nodes, sets = np.nonzero(legal_families(constraints or Constraints.free(d, score.max_parents)))
    values = np.full((d, len(masks)), -np.inf)
    values[nodes, sets] = score.lookup(from_masks(nodes, masks[sets]))
    return best_dag(values - score.penalty(masks[:, :, None].astype(float)).T)


def all_parent_sets(n_nodes: int) -> np.ndarray:
    """`2^d x d` booleans: row `s` marks the bits of `s`."""
    return (np.arange(1 << n_nodes)[:, None] >> np.arange(n_nodes) & 1).astype(bool)


def legal_families(constraints: Constraints) -> np.ndarray:
    """`d x 2^d` booleans: whether each node may have each parent set."""
    masks = all_parent_sets(constraints.n_nodes)
    broken = (masks @ ~constraints.allowed) | (~masks @ constraints.required)
    return ~broken.T & (masks.sum(axis=1) <= constraints.max_parents)


@jit
def best_dag(values: np.ndarray) -> np.ndarray:
    """The DAG with the highest sum of `d x 2^d` family values, which are -inf where illegal."""
    d, n_sets = values.shape
    # The best parents of each node from within each set.
    within = np.empty((d, n_sets), dtype=np.int32)
    for node in range(d):
        for members in range(n_sets):
            best = members
            for left_out in range(d):
                if members >> left_out & 1:
                    rival = within[node, members ^ (1 << left_out)]
                    if values[node, rival] >= values[node, best]:
                        best = rival
            within[node, members] = best
    # The best DAG on each set ends in some node, which picks its parents from the others.
    totals = np.zeros(n_sets)
    last = np.zeros(n_sets, dtype=np.int32)
    for members in range(1, n_sets):
        totals[members] = -np.inf
        for node in range(d):
            if members >> node & 1:
                rest = members ^ (1 << node)
                total = totals[rest] + values[node, within[node, rest]]
                if total >= totals[members]:
                    totals[members], last[members] = total, node
    adjacency = np.zeros((d, d), dtype=np.bool_)
    members = n_sets - 1
    while members:
        node = last[members]
        members ^= 1 << node
        for parent in range(d):
            adjacency[parent, node] = within[node, members] >> parent & 1
    return adjacency
