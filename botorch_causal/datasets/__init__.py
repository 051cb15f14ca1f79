"""Simulated and public data with known graphs."""

from botorch_causal.datasets.dataset import Dataset
from botorch_causal.datasets.public import fetch_gp_benchmark, fetch_sachs
from botorch_causal.datasets.random_graphs import random_dag
from botorch_causal.datasets.simulation import simulate_linear, simulate_nonlinear

__all__ = [
    "Dataset",
    "fetch_gp_benchmark",
    "fetch_sachs",
    "random_dag",
    "simulate_linear",
    "simulate_nonlinear",
]
