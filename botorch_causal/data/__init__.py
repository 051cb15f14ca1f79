"""Checking a user's table and prior knowledge."""

from botorch_causal.data.checks import check_table
from botorch_causal.data.constraints import Constraints
from botorch_causal.data.table import Table

__all__ = ["Constraints", "Table", "check_table"]
