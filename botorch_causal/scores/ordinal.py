"""Which columns a score can read as numbers, and refusing those that it cannot read."""

import numpy as np
from scipy.stats import chi2, rankdata

from botorch_causal.data import Fault, Table, TableError
from botorch_causal.data.names import listing
from botorch_causal.scores.gram import standardise

_MAX_ROWS = 5000
_LEAST_LEVELS = 4  # Fewer levels cost little as categories, and often line up by chance.
_MOST_LEVELS = 10  # A longer scale is a number, however it curves.
_FALSE_ALARMS = 1e-2
_REMEDY = "Leave them out, or use scoring='auto', which takes any mix of columns."


def refuse_columns(table: Table, faulty: np.ndarray, finding: str, remedy: str = _REMEDY) -> None:
    """Raise a `TableError` that names the columns among `d` booleans, if any is true."""
    if names := tuple(table.names[i] for i in np.argsort(table.positions) if faulty[i]):
        finding = f"{finding}: {listing(map(repr, names))}."
        raise TableError(Fault("unsuited columns", names, finding, remedy))


def refuse_unordered(table: Table, who: str, remedy: str = _REMEDY) -> None:
    """Refuse the columns that cannot be read as numbers: over two labels, in no order."""
    unordered = table.labelled & ~table.ordered & (table.levels > 2)
    finding = f"{who} needs numbers, but these columns hold text or categories"
    refuse_columns(table, unordered, finding, remedy)


def find_categories(table: Table) -> np.ndarray:
    """`d` booleans, true for the columns that are best read as unordered categories.

    Indicators for a count or a scale cost so many parameters that real edges are lost. So a column
    of a few numbers or ordered labels stays numeric, unless the means of another column over its
    levels clearly depart from a straight line, and by more than they follow one.
    """
    unordered = table.labelled & ~table.ordered
    categorical = unordered | ((table.levels > 0) & (table.levels <= _MOST_LEVELS))
    doubtful = np.flatnonzero(categorical & ~unordered & (table.levels >= _LEAST_LEVELS))
    if not len(doubtful):
        return categorical
    values = table.values[np.random.default_rng(0).permutation(table.n_rows)[:_MAX_ROWS]]
    ranks = standardise(rankdata(values, axis=0))
    for column in doubtful:
        marks = values[:, column] == np.unique(values[:, column])[:, None]
        # Sums of squares of every column: between the levels, and along the line.
        between = (1 / marks.sum(axis=1)) @ np.square(marks @ ranks)
        along = np.square(standardise(values[:, [column]])[:, 0] @ ranks) / len(values)
        chance = chi2.isf(_FALSE_ALARMS / table.n_columns, max(len(marks) - 2, 1))
        departs = between - along > np.maximum(along, chance)
        categorical[column] = np.delete(departs, column).any()
    return categorical
