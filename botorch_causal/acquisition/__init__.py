"""Acquisition functions and objectives over DAGs."""

from botorch_causal.acquisition.objective import ScoreObjective
from botorch_causal.acquisition.thompson import RandomAcquisition, ThompsonSampling

__all__ = ["RandomAcquisition", "ScoreObjective", "ThompsonSampling"]
