"""The stages of a run, one to a file.

`BayesianOptimization` is in `stages.bayesian`, and is not imported here since it needs torch.
"""

from botorch_causal.discovery.stages.base import Stage
from botorch_causal.discovery.stages.evidence import Evidence
from botorch_causal.discovery.stages.guided import Guide, GuidedSearch, ProxySearch, Rivals
from botorch_causal.discovery.stages.order import OrderStage, Refinement
from botorch_causal.discovery.stages.orientation import Orientation
from botorch_causal.discovery.stages.pruning import Pruning
from botorch_causal.discovery.stages.report import Report

__all__ = [
    "Evidence",
    "Guide",
    "GuidedSearch",
    "OrderStage",
    "Orientation",
    "ProxySearch",
    "Pruning",
    "Refinement",
    "Report",
    "Rivals",
    "Stage",
]
