"""Orders, equivalence classes, metrics and export. Entry `[i, j]` is the edge `i -> j`."""

from botorch_causal.graphs.adjacency import GraphLike, adjacency_frame, named_adjacency
from botorch_causal.graphs.equivalence import cpdag, equivalent_with_reversed, separated_by
from botorch_causal.graphs.metrics import PrecisionRecall, precision_recall, shd
from botorch_causal.graphs.order import is_acyclic, topological_order

__all__ = [
    "GraphLike",
    "PrecisionRecall",
    "adjacency_frame",
    "cpdag",
    "equivalent_with_reversed",
    "is_acyclic",
    "named_adjacency",
    "precision_recall",
    "separated_by",
    "shd",
    "topological_order",
]
