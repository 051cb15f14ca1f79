"""Scores made from a user's function or regressor."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
    """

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
    """`-n sum_i ln MSE_i - discount |G| ln n`, with each error measured on held-out rows.

    The regressor sees standardised columns and the same shuffled folds in every fit. A node
    without parents is predicted by the training mean. Regularise the regressor: one that overfits,
    such as a forest of full-depth trees, is smoothed by a useless parent and so rewards it.

    Args:
        regressor: A scikit-learn regressor or pipeline. It is cloned, and any `random_state` of
            None in it becomes 0.
        folds: The number of cross-validation folds.
        discount: The price of an edge in units of `ln n`.
    """

    costly = True

    def __init__(self, regressor: Any, folds: int = 5, discount: float = 2.0) -> None:
        self.regressor = regressor
        self.folds = folds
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
        if self.folds < 2:
            raise ValueError(f"folds must be at least 2, not {self.folds}")
        self._require_numbers()
        self._limit_parents_by_rows()
        settings = self.regressor.get_params()
        seeds = [key for key in settings if key.rpartition("__")[2] == "random_state"]
        unset = {key: 0 for key in seeds if settings[key] is None}
        self.template = clone(self.regressor).set_params(**unset)
        return Penalty.per_edge(np.full(table.n_columns, self.discount * np.log(table.n_rows)))

    def _value(self, node: int, parents: tuple[int, ...]) -> float:
        data = standardise(self.table.values[:, [node, *parents]][self.table.rows(node)])
        n, y, X = len(data), data[:, 0], data[:, 1:]
        generator = np.random.default_rng(0)
        fold = generator.permutation(n) % self.folds
        # Forests and networks depend on the order of their inputs, so the values decide it.
        X = X[:, np.argsort(np.abs(generator.normal(size=n) @ X))]
        predicted = np.empty(n)
        with _seeded_global_state():
            for held in (fold == index for index in range(min(self.folds, n))):
                if parents and y.any():
                    model = clone(self.template)
                    model.fit(X[~held], y[~held])
                    predicted[held] = np.ravel(model.predict(X[held]))
                else:
                    predicted[held] = y[~held].mean()
        return -n * np.log(np.mean((y - predicted) ** 2) + _LEAST_ERROR)


@contextmanager
def _seeded_global_state() -> Iterator[None]:
    """Fix, then restore, the state that parts without a seed draw from, such as a shuffled CV."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
