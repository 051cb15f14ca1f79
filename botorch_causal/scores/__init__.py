"""Local scores, their cache, and how they combine."""

from botorch_causal.scores.base import Score, ScoreError
from botorch_causal.scores.basis import BasisBIC, MixedBIC
from botorch_causal.scores.bge import BGe
from botorch_causal.scores.custom import CallableScore, RegressorScore
from botorch_causal.scores.discrete import BDeu, DiscreteBIC
from botorch_causal.scores.families import Families, Family
from botorch_causal.scores.flexible import FlexibleBIC, ProxyBIC
from botorch_causal.scores.gp import GPScore
from botorch_causal.scores.gp_paper import PaperGPScore
from botorch_causal.scores.linear import EqualVarianceBIC, LinearBIC
from botorch_causal.scores.logistic import LogisticBIC
from botorch_causal.scores.penalty import Penalty
from botorch_causal.scores.remote import RemoteScore
from botorch_causal.scores.resolution import NAMED, resolve
from botorch_causal.scores.store import FamilyStore

__all__ = [
    "NAMED",
    "BDeu",
    "BGe",
    "BasisBIC",
    "CallableScore",
    "DiscreteBIC",
    "EqualVarianceBIC",
    "Families",
    "Family",
    "FamilyStore",
    "FlexibleBIC",
    "GPScore",
    "LinearBIC",
    "LogisticBIC",
    "MixedBIC",
    "PaperGPScore",
    "Penalty",
    "ProxyBIC",
    "RegressorScore",
    "RemoteScore",
    "Score",
    "ScoreError",
    "resolve",
]
