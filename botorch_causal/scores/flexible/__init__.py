"""The default score, and the cheap proxy that guides searches under costly scores."""

from botorch_causal.scores.flexible.proxy import ProxyBIC
from botorch_causal.scores.flexible.score import FlexibleBIC

__all__ = ["FlexibleBIC", "ProxyBIC"]
