"""Checking a user's table and prior knowledge."""

from botorch_causal.data.checks import check_table
from botorch_causal.data.constraints import Constraints
from botorch_causal.data.errors import Fault, TableError
from botorch_causal.data.independence import check_independence
from botorch_causal.data.knowledge import Knowledge
from botorch_causal.data.table import Table
from botorch_causal.data.user_graphs import as_adjacency

__all__ = [
    "Constraints",
    "Fault",
    "Knowledge",
    "Table",
    "TableError",
    "as_adjacency",
    "check_independence",
    "check_table",
]
