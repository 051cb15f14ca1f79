"""Orders, equivalence classes, metrics and export. Entry `[i, j]` is the edge `i -> j`."""

from botorch_causal.graphs.adjacency import GraphLike, adjacency_frame, named_adjacency
from botorch_causal.graphs.equivalence import (
    colliders,
    cpdag,
    equivalent_with_reversed,
    separated_by,
)
from botorch_causal.graphs.files import replace_file
from botorch_causal.graphs.formats import EXPORT_SUFFIXES, export
from botorch_causal.graphs.handover import to_dowhy, to_pgmpy
from botorch_causal.graphs.metrics import PrecisionRecall, precision_recall, shd
from botorch_causal.graphs.order import is_acyclic, topological_order
from botorch_causal.graphs.tables import edge_table, write_table

__all__ = [
    "EXPORT_SUFFIXES",
    "GraphLike",
    "PrecisionRecall",
    "adjacency_frame",
    "colliders",
    "cpdag",
    "edge_table",
    "equivalent_with_reversed",
    "export",
    "is_acyclic",
    "named_adjacency",
    "precision_recall",
    "replace_file",
    "separated_by",
    "shd",
    "to_dowhy",
    "to_pgmpy",
    "topological_order",
    "write_table",
]
