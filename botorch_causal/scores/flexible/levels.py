"""Models of a discrete column given its parents."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from botorch_causal.scores.flexible.column import FEW_LEVELS, Column
from botorch_causal.scores.flexible.likelihoods import cumulative, hurdle, multinomial, poisson
from botorch_causal.scores.flexible.terms import BLOCK_PRICE, LINE, Choice, Terms
from botorch_causal.scores.gram import standardise

CELL_PRICE = 0.7
_MOST_WEIGHTS = 300


class _Model(NamedTuple):
    """A regression, the `n` outcomes that it reads, and their likelihood without parents."""

    fit: Callable[[np.ndarray, np.ndarray, np.ndarray], float]
    outcomes: np.ndarray
    marginal: float


class LevelTarget:
    """A column of categories, or of numbers with heavy ties such as counts, floors and ratings.

    Its models are a full probability table and those of `likelihoods` that suit its values.
    """

    def __init__(self, column: Column) -> None:
        self._column, codes = column, column.bins
        counts, values = np.bincount(codes), column.distinct
        self._marginal = marginal = _log_likelihood(counts)
        # Models by the `m x n` forms of the column on which a linear regression picks their terms.
        self._classes: list[tuple[np.ndarray, list[_Model]]] = []
        if column.ordered:
            models = [_Model(cumulative, codes, marginal)]
            if len(counts) > 2:
                models.append(_Model(partial(cumulative, normal=True), codes, marginal))
            if len(counts) > 3 and values[0] >= 0 and (values % 1 == 0).all():
                # Free shares for the levels gain about one unit each by chance.
                free = _log_likelihood(column.counts) - (column.n_levels - 2)
                alone = 2 * poisson(np.zeros((0, len(values))), values, column.counts)
                models.append(_Model(poisson, values[column.codes], max(free, alone)))
            self._classes.append((column.normal_scores[None], models))
        if not column.wide and (not column.ordered or 2 < column.n_levels <= FEW_LEVELS):
            toll = BLOCK_PRICE * column.ordered  # Numbers must earn a model that ignores order.
            contrasts = Column(codes, ordered=False).features
            self._classes.append((contrasts, [_Model(multinomial, codes, marginal + toll)]))
        elif column.piled and len(counts) > 2:
            left, scores = codes > 0, column.normal_scores
            parts = standardise(np.column_stack([left, left * (scores - scores[left].mean())])).T
            self._classes.append((parts, [_Model(hurdle, codes, marginal)]))

    def gains(self, parents: list[Column]) -> tuple[float, float, float, float]:
        """As `NumberTarget.gains`. Levels have no scale, so the last two are the first."""
        straight = best = 0.0
        cells = np.arange(self._column.n_rows)
        if all(parent.discrete for parent in parents):
            best = max(best, self._table_gain(_cells([parent.bins for parent in parents])))
            if not any(parent.wide for parent in parents):  # Equal rows are fitted as one.
                cells = _cells([self._column.codes, *(parent.codes for parent in parents)])
        if not self._classes:
            return best, straight, best, best
        rows = np.empty(cells.max() + 1, dtype=np.int64)
        rows[cells] = np.arange(len(cells))
        by_level = np.argsort(self._column.codes[rows], kind="stable")
        rows, repeats = rows[by_level], np.bincount(cells)[by_level].astype(float)
        terms = Terms(parents, self._classes[0][0], rows, repeats)

        def gain(model: _Model, n_targets: int, choice: Choice) -> float:
            if not 0 < n_targets * choice.terms.sum() <= _MOST_WEIGHTS:
                return 0.0
            features = terms.on_scores.basis(choice.terms) * np.sqrt(len(cells) / repeats)
            return (
                2 * model.fit(features, model.outcomes[rows], repeats)
                - model.marginal
                - choice.price
            )

        for targets, models in self._classes if len(terms.gram) else ():
            design, scaled = terms.on_scores, targets[:, rows] * terms.root_repeats
            components = design.project(scaled)
            lines, choice = (
                design.choose(scaled, components, LINE),
                design.choose(scaled, components),
            )
            values = [gain(model, len(targets), lines) for model in models]
            straight = max(straight, *values)
            if choice.highest > LINE:
                best = max(best, gain(models[np.argmax(values)], len(targets), choice))
        best = max(best, straight)
        return best, straight, best, best

    def _table_gain(self, cells: np.ndarray) -> float:
        codes = self._column.bins
        margins, joint = np.bincount(cells), np.bincount(_cells([cells, codes]))
        gain = _log_likelihood(joint) - _log_likelihood(margins) - self._marginal
        return gain - codes.max() * (len(margins) - 1) * CELL_PRICE * np.log(len(cells))


def _cells(columns: list[np.ndarray]) -> np.ndarray:
    """A code for each row's combination of codes."""
    cells = np.zeros(len(columns[0]), dtype=np.int64)
    for codes in columns:
        cells = pd.factorize(cells * (codes.max() + 1) + codes)[0]
    return cells


def _log_likelihood(counts: np.ndarray) -> float:
    return 2 * float(xlogy(counts, counts / counts.sum()).sum())
