"""Local scores, their cache, and how they combine."""

from botorch_causal.scores.base import Score, ScoreError
from botorch_causal.scores.families import Family
from botorch_causal.scores.linear import EqualVarianceBIC, LinearBIC
from botorch_causal.scores.penalty import Penalty

__all__ = ["EqualVarianceBIC", "Family", "LinearBIC", "Penalty", "Score", "ScoreError"]
