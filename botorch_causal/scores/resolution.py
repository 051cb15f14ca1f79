"""Turning a user's `scoring` into a fitted score."""

from copy import deepcopy
from typing import Any

from botorch_causal.data import Table
from botorch_causal.scores.base import Score
from botorch_causal.scores.basis import BasisBIC, MixedBIC
from botorch_causal.scores.bge import BGe
from botorch_causal.scores.custom import CallableScore, RegressorScore
from botorch_causal.scores.discrete import BDeu, DiscreteBIC
from botorch_causal.scores.flexible import FlexibleBIC
from botorch_causal.scores.gp import GPScore
from botorch_causal.scores.gp_paper import PaperGPScore
from botorch_causal.scores.linear import EqualVarianceBIC, LinearBIC
from botorch_causal.scores.logistic import LogisticBIC

NAMED: dict[str, type[Score]] = {
    "flexible": FlexibleBIC,
    "linear": LinearBIC,
    "linear-ev": EqualVarianceBIC,
    "gp": GPScore,
    "gp-paper": PaperGPScore,
    "basis": BasisBIC,
    "bge": BGe,
    "logistic": LogisticBIC,
    "discrete": DiscreteBIC,
    "bdeu": BDeu,
    "mixed": MixedBIC,
}
"""The scores that have a name. `"auto"` is `"flexible"`."""


def resolve(scoring: Any, table: Table) -> tuple[Score, str]:
    """A new score fitted to `table`, and what `"auto"` stands for (else an empty string).

    Args:
        scoring: A name, a `Score`, a scikit-learn regressor or `f(X, node, parents)`. It is
            never changed.
        table: The checked data.

    Example:
        >>> from botorch_causal.data import check_table
        >>> resolve("linear", check_table({"a": range(12), "b": [0, 1, 5] * 4}))
        (LinearBIC(), '')
    """
    reason = ""
    if isinstance(scoring, str) and scoring == "auto":
        scoring, reason = "flexible", "chose 'flexible': each family gets the model that suits it"
    return _build(scoring).fit(table), reason


def _build(scoring: Any) -> Score:
    if isinstance(scoring, str) and scoring in NAMED:
        return NAMED[scoring]()
    if isinstance(scoring, type):
        raise ValueError(f"scoring must be an object, not a class: pass {scoring.__name__}()")
    if isinstance(scoring, Score):
        # `fit` replaces the first two, which may be large; a function may hold a connection.
        shared = (vars(scoring).get(name) for name in ("table", "store", "function"))
        return deepcopy(scoring, {id(value): value for value in shared})
    if all(hasattr(scoring, method) for method in ("fit", "predict", "get_params")):
        return RegressorScore(scoring)
    if callable(scoring):
        return CallableScore(scoring)
    raise ValueError(
        f"scoring must be one of {['auto', *NAMED]}, a Score, a scikit-learn regressor or a "
        f"function f(X, node, parents), not {scoring!r}"
    )
