"""Estimators and the bootstrap: a table goes in and a named graph comes out.

An estimator turns its settings into a `Problem` and a list of `stages`, which `run_stages` takes
to a `Result`. `botorch_causal` itself exports `DrBO`, `OrderSearch` and `bootstrap`.
"""

from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.result import Result, Step
from botorch_causal.discovery.runner import run_stages
from botorch_causal.discovery.stages import Stage

__all__ = ["Problem", "Result", "Stage", "Step", "run_stages"]
