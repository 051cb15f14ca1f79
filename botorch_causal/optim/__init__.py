"""The ask/tell loops, and pruning."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from botorch_causal.evaluation import CheckpointError
from botorch_causal.optim.guided import GuidedLoop
from botorch_causal.optim.kci import prune_by_kci
from botorch_causal.optim.pool import FamilyPool
from botorch_causal.optim.pruning import prune_by_score, prune_by_weight

if TYPE_CHECKING:
    from botorch_causal.optim.black_box import BlackBoxLoop
    from botorch_causal.optim.loop import AskTellLoop

__all__ = [
    "AskTellLoop",
    "BlackBoxLoop",
    "CheckpointError",
    "FamilyPool",
    "GuidedLoop",
    "prune_by_kci",
    "prune_by_score",
    "prune_by_weight",
]

# Only these loops need torch, which OrderSearch does without.
_MODULES = {"AskTellLoop": "loop", "BlackBoxLoop": "black_box"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
