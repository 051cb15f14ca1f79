"""The ask/tell loop, and pruning."""

from typing import TYPE_CHECKING, Any

from botorch_causal.evaluation import CheckpointError
from botorch_causal.optim.kci import prune_by_kci
from botorch_causal.optim.pruning import prune_by_score, prune_by_weight

if TYPE_CHECKING:
    from botorch_causal.optim.loop import AskTellLoop

__all__ = ["AskTellLoop", "CheckpointError", "prune_by_kci", "prune_by_score", "prune_by_weight"]


def __getattr__(name: str) -> Any:
    # Only the loop needs torch, which OrderSearch does without.
    if name != "AskTellLoop":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from botorch_causal.optim.loop import AskTellLoop

    return AskTellLoop
