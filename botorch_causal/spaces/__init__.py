"""Continuous search spaces whose points decode to DAGs."""

from botorch_causal.spaces.space import SearchSpace
from botorch_causal.spaces.tau import Tau, to_adjacency

__all__ = ["SearchSpace", "Tau", "to_adjacency"]
