"""Settings as plain values, by which a checkpoint knows its run."""

from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from botorch_causal.discovery.problem import Problem

# These change nothing in the result, or are recorded by their effect on the problem.
_LEFT_OUT = {"checkpoint", "device", "missing", "n_jobs", "time_limit", "verbose"}


def settings_record(settings: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """One entry for each setting, nested ones named as in scikit-learn: `scoring__discount`."""
    constraints = problem.constraints
    record = {name: value for name, value in settings.items() if name not in _LEFT_OUT}
    if isinstance(settings["random_state"], np.random.Generator | np.random.RandomState):
        record["random_state"] = problem.seed
    record |= {
        "scoring": problem.score,
        "knowledge": np.stack([constraints.allowed, constraints.required]),
        "max_parents": constraints.max_parents,
        "start": problem.starts,
    }
    return dict(entry for name, value in record.items() for entry in _entries(name, value))


def _entries(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    yield name, _plain(value)
    if isinstance(value, BaseEstimator):
        # A score's function is checked by scoring again, which a new name does not upset.
        for inner in sorted(set(value._get_param_names()) - {"device", "function"}):
            # A user's Score need not store its arguments under their own names.
            if inner in vars(value):
                yield from _entries(f"{name}__{inner}", vars(value)[inner])
    elif isinstance(value, list | tuple):  # such as a pipeline's steps
        for index, item in enumerate(value):
            if isinstance(item, BaseEstimator | list | tuple):
                yield from _entries(f"{name}__{index}", item)


def _plain(value: Any) -> Any:
    """A description that is the same in another process, so never a memory address."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.dtype == object):
        value = value.tolist()
    if value is None or type(value) in (bool, int, float, str):
        return value if value == value else "nan"
    if isinstance(value, np.ndarray):
        return sha256(value.tobytes()).hexdigest()[:16]
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, partial):
        return _plain([value.func, value.args, value.keywords])
    return getattr(value, "__qualname__", type(value).__qualname__)
