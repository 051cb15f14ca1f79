"""Scores made from a user's function or regressor."""

import math
import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from botorch_causal.data import Table
from botorch_causal.scores.base import Score, ScoreError
from botorch_causal.scores.families import Family
from botorch_causal.scores.gram import standardise
from botorch_causal.scores.penalty import Penalty

# Held-out error under this share of the variance is rounding error.
_LEAST_ERROR = 1e-20
_PARTS = 3
# The gain of a useless parent has a deviation of one to three times `sqrt(n variance / error)`.
_CHANCE_GAIN = 5.0


class _UserScore(Score):
    """Runs a user's code for one family at a time, and says which one failed."""

    @abstractmethod
    def _value(self, node: int, parents: tuple[int, ...]) -> Any:
        """The local value of one family."""

    def _compute(self, families: Sequence[Family]) -> np.ndarray:
        values = np.empty(len(families))
        for index, family in enumerate(families):
            try:
                values[index] = self._value(*family)
            except Exception as error:
                raise ScoreError(
                    f"the score failed for {self.describe(family)}: {type(error).__name__}: {error}"
                ) from error
        return values


class CallableScore(_UserScore):
    """The sum over nodes of `function(X, node, parents)`. Higher is better; no penalty is added.

    `X` is a read-only float array with the user's columns in the user's order, labels as codes,
    and only the rows in which `node` was not set. `node` is a column position, and `parents` a
    sorted list of them, so `X[:, parents]` works even when it is empty.

    Args:
        function: Returns one finite number.
        margin: The `orientation_margin`, on the function's own scale. As that scale is unknown,
            by default no loss is enough, and only what the CPDAG fixes is oriented.
        costly: Whether a call takes a millisecond or more.

    Example:
        >>> def distance_to_sum(X, node, parents):
        ...     return -np.abs(X[:, node] - X[:, parents].sum(axis=1)).max()
        >>> score = CallableScore(distance_to_sum).fit({"x": range(20), "y": np.arange(20) % 3})
        >>> score.local([(0, []), (0, [1])])
        array([-19., -18.])
    """

    order_free = True

    def __init__(
        self,
        function: Callable[[np.ndarray, int, list[int]], float],
        margin: float = math.inf,
        costly: bool = True,
    ) -> None:
        self.function = function
        self.margin = margin
        self.costly = costly

    @property
    def orientation_margin(self) -> float:
        return self.margin

    def _prepare(self, table: Table) -> Penalty:
        self._limit_parents_by_rows()
        self.values = table.values.take(np.argsort(table.positions), axis=1)
        return Penalty.per_edge(np.zeros(table.n_columns))

    def _value(self, node: int, parents: tuple[int, ...]) -> float:
        X = self.values[self.table.rows(node)]
        X.flags.writeable = False
        positions = self.table.positions
        value = self.function(X, int(positions[node]), sorted(positions[list(parents)].tolist()))
        # `item` unwraps numpy and torch scalars.
        number = value.item() if hasattr(value, "item") else value
        if not isinstance(number, Real):
            raise TypeError(f"the function must return one number, not {value!r}")
        return float(number)


class RegressorScore(_UserScore):
    """`-n sum_i ln E_i - discount |G| ln n`, with each error `E_i` measured on held-out rows.

    The regressor is fitted on each third of the standardised rows, so each row has two independent
    held-out errors. `E_i` is their mean product: the squared error without the regressor's own
    variance, which a useless parent can lower by smoothing it. Where the fits disagree enough for
    chance to beat the price of an edge, each parent pays the difference in the local value.

    Args:
        regressor: A scikit-learn regressor or pipeline. It is cloned, and any `random_state` of
            None in it becomes 0.
        discount: The least price of an edge in units of `ln n`.

    Example:
        >>> from sklearn.neighbors import KNeighborsRegressor
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> score = RegressorScore(KNeighborsRegressor()).fit({"x": x, "y": x**2 + noise / 2})
        >>> x_to_y = np.array([[0, 1], [0, 0]])
        >>> bool(score(x_to_y) > score(x_to_y.T))
        True
    """

    costly = order_free = True

    def __init__(self, regressor: Any, discount: float = 2.0) -> None:
        self.regressor = regressor
        self.discount = discount

    @property
    def orientation_margin(self) -> float:
        """Wider than the default: a flexible model's held-out score varies by about `sqrt(n)`."""
        return 5 * math.sqrt(self.table.n_rows)

    def _prepare(self, table: Table) -> Penalty:
        if is_classifier(self.regressor):
            raise ValueError(
                f"{self.regressor!r} is a classifier. Pass a regressor, or for categories use "
                "scoring='logistic', 'discrete' or 'mixed'."
            )
        self._require_numbers()
        self._limit_parents_by_rows()
        settings = self.regressor.get_params()
        seeds = [key for key in settings if key.rpartition("__")[2] == "random_state"]
        unset = {key: 0 for key in seeds if settings[key] is None}
        self.template = clone(self.regressor).set_params(**unset)
        for setting in self.template.get_params().values():  # Such as a shuffled `KFold`.
            if getattr(setting, "random_state", 0) is None:
                setting.random_state = 0
        return Penalty.per_edge(np.full(table.n_columns, self.discount * self.log_size))

    def _value(self, node: int, parents: tuple[int, ...]) -> float:
        data = standardise(self.table.values[:, [node, *parents]][self.table.rows(node)])
        n, y, X = len(data), data[:, 0], data[:, 1:]
        generator = np.random.default_rng(0)
        part = generator.permutation(n) % _PARTS
        # Forests and networks depend on the order of their inputs, so the values decide it.
        X = X[:, np.argsort(np.abs(generator.normal(size=n) @ X))]
        errors = np.empty((_PARTS - 1, n))
        with _GLOBAL_STATE:
            for index in range(min(_PARTS, n)):
                seen, held = part == index, np.flatnonzero(part != index)
                if parents and y.any():
                    model = clone(self.template)
                    model.fit(X[seen], y[seen])
                    predicted = np.ravel(model.predict(X[held]))
                else:
                    predicted = y[seen].mean()
                errors[(part[held] - index) % _PARTS - 1, held] = y[held] - predicted
        squared = np.mean(errors**2)
        # Where nearly all the error is variance, the product is mere noise and may be negative.
        error = np.maximum(np.mean(errors[0] * errors[1]), squared / 4) + _LEAST_ERROR
        chance = _CHANCE_GAIN * np.sqrt(n * max(squared / error - 1, 0))
        return -n * np.log(error) - len(parents) * max(chance - self.discount * np.log(n), 0)


class _GlobalState:
    """Fixes, then restores, numpy's global random state, for code that takes no seed.

    Threads share that state, so the first one in saves it and the last one out restores it.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._saved = np.random.get_state()  # noqa: NPY002
                np.random.seed(0)  # noqa: NPY002
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                np.random.set_state(self._saved)  # noqa: NPY002


_GLOBAL_STATE = _GlobalState()
