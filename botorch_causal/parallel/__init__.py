"""Running one function on many items, on joblib's workers."""

from botorch_causal.parallel.pool import Pool

__all__ = ["Pool"]
