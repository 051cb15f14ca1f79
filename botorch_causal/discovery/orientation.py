"""Which directions the data, the score and the knowledge settle."""

import numpy as np

from botorch_causal.data import Constraints
from botorch_causal.graphs import cpdag, equivalent_with_reversed, separated_by
from botorch_causal.optim.pruning import Lookup
from botorch_causal.scores import Score
from botorch_causal.scores.families import of_graphs


def settled_directions(
    score: Score, adjacency: np.ndarray, constraints: Constraints, lookup: Lookup
) -> np.ndarray:
    """The DAG with a 1 both ways on each edge whose direction is open.

    Where equivalent DAGs do not tie, a reversible edge is settled only if an equivalent DAG that
    reverses it loses the score's `orientation_margin`.
    """
    fixed = constraints.required | ~constraints.allowed.T
    if score.table.intervened is not None:
        fixed |= separated_by(score.table.intervened)
    pattern = cpdag(adjacency, fixed)
    if score.equivalent or np.isinf(score.orientation_margin):
        return pattern

    def total(dag: np.ndarray) -> float:
        return score.combine(lookup(of_graphs(dag)), dag.astype(float))

    to_beat = total(adjacency) - score.orientation_margin
    settled = fixed.copy()
    for source, target in np.argwhere(adjacency & pattern.T):
        rival = equivalent_with_reversed(adjacency, source, target, fixed)
        settled[source, target] = total(rival) <= to_beat
    return cpdag(adjacency, settled)
