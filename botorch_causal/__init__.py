"""Causal discovery by Bayesian optimisation, as BoTorch parts.

In every adjacency matrix of this package, entry `[i, j]` is the edge `i -> j`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from botorch_causal.data import Knowledge
    from botorch_causal.discovery.black_box import optimize_dag
    from botorch_causal.discovery.drbo import DrBO
    from botorch_causal.discovery.order_search import OrderSearch
    from botorch_causal.discovery.resampling import bootstrap

__all__ = ["DrBO", "Knowledge", "OrderSearch", "bootstrap", "optimize_dag"]

# Imported on first use: torch takes seconds to load, and most fits do without it.
_MODULES = {
    "DrBO": "discovery.drbo",
    "Knowledge": "data",
    "OrderSearch": "discovery.order_search",
    "bootstrap": "discovery.resampling",
    "optimize_dag": "discovery.black_box",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
