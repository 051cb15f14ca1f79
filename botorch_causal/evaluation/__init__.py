"""Computing a score's local values for a run: on workers, in time, and saved as they come."""

from botorch_causal.evaluation.checkpoint import Checkpoint
from botorch_causal.evaluation.checkpoint_file import CheckpointError, CheckpointFile
from botorch_causal.evaluation.evaluator import Evaluator

__all__ = ["Checkpoint", "CheckpointError", "CheckpointFile", "Evaluator"]
