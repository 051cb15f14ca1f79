"""Order-based local search and the exact optimum, over any score."""

from botorch_causal.search.exact import exact_optimum
from botorch_causal.search.orders import OrderOptimizer, SearchResult

__all__ = ["OrderOptimizer", "SearchResult", "exact_optimum"]
