"""Settings as plain values, by which a checkpoint knows its run."""

from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from botorch_causal.discovery.problem import Problem

# These change nothing in the result, or are recorded by their effect on the problem.
_LEFT_OUT = {
    *("checkpoint", "device", "n_jobs", "time_limit", "verbose"),
    *("knowledge", "max_parents", "missing", "scoring"),
}


def settings_record(settings: dict[str, Any], problem: Problem) -> dict[str, Any]:
    constraints = problem.constraints
    record = {name: _plain(value) for name, value in settings.items() if name not in _LEFT_OUT}
    if isinstance(settings["random_state"], np.random.Generator | np.random.RandomState):
        record["random_state"] = problem.seed
    return record | {
        "scoring": _plain(problem.score),
        "knowledge": _plain(np.stack([constraints.allowed, constraints.required])),
        "max_parents": int(constraints.max_parents),
        "start": _plain(problem.starts),
    }


def _plain(value: Any) -> Any:
    """A description that is the same in another process, so never a memory address."""
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float | np.generic):
        return str(value)
    if isinstance(value, np.ndarray):
        return sha256(np.ascontiguousarray(value)).hexdigest()[:16]
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, partial):
        return _plain([value.func, value.args, value.keywords])
    if isinstance(value, BaseEstimator):
        # A user's Score need not store its arguments under their own names.
        stored = (name for name in value._get_param_names() if name in vars(value))
        # A score's function is checked by scoring again, which a new name does not upset.
        names = [name for name in stored if name not in ("device", "function")]
        return [type(value).__name__, {name: _plain(vars(value)[name]) for name in names}]
    return getattr(value, "__qualname__", type(value).__qualname__)
