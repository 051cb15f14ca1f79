"""Running one function on many items, on threads, processes or a Dask cluster."""

from botorch_causal.parallel.pool import Pool

__all__ = ["Pool"]
