"""Refusing rows that depend on each other so much that false edges would follow.

Dependence multiplies the variance of the correlation between two unrelated columns by a factor,
the inflation. `repeats` and `serial` estimate it for each pair of columns. The chance of a false
edge is then the chance that such a correlation pays an edge's price.
"""

import numpy as np
from scipy.special import chdtrc

from botorch_causal.data.errors import Fault, TableError
from botorch_causal.data.names import listing
from botorch_causal.data.repeats import repeated_records
from botorch_causal.data.serial import serial_inflation, views
from botorch_causal.data.table import Table

# Under the default score an edge needs a chi-squared statistic of about ln n + 2 ln d + this.
_PRICE_OF_A_WEIGHT = 4
_FALSE_EDGES_PER_COLUMN = 0.02


def check_independence(table: Table) -> None:
    """Refuse rows that a join has repeated, and series in time order.

    Estimators call this once. Tables that are merely sorted, in blocks, or discrete with natural
    repeats pass, and so does any table that came with `sample_weight`.

    Args:
        table: What `check_table` returned.

    Raises:
        TableError: If more than one false edge for every 50 columns is to be expected.

    Example:
        >>> from botorch_causal.data import check_table
        >>> steps = np.random.default_rng(0).normal(size=(500, 3))
        >>> check_independence(check_table(steps))
        >>> check_independence(check_table(steps.cumsum(axis=0)))  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        botorch_causal.data.errors.TableError: The rows seem to be in time order: ...
    """
    if not table.counted and (fault := _repeats(table) or _time_order(table)):
        raise TableError(fault)


def _repeats(table: Table) -> Fault | None:
    for columns, n_pairs, inflation in repeated_records(table):
        if n_pairs * _added_chance(inflation, table.n_rows, table.n_columns) <= _tolerance(table):
            continue
        names = tuple(table.names[column] for column in columns)
        finding = (
            f"as after a join: a row has about {inflation:,.0f} copies. Counting each as new "
            "evidence would give false edges."
        )
        if len(names) == table.n_columns:
            remedy = (
                "Use X.drop_duplicates(); if the repeats are real observations, pass their counts "
                "as sample_weight."
            )
            return Fault("duplicate rows", (), f"The table has duplicate rows, {finding}", remedy)
        remedy = (
            "Keep one row for each record, with drop_duplicates(subset=...) or by averaging; or "
            "leave these columns out and pass the record's ID as groups. If every row is a real "
            "observation, pass ones as sample_weight."
        )
        finding = f"The rows duplicate each other in {listing(map(repr, names))}, {finding}"
        return Fault("duplicate records", names, finding, remedy)
    return None


def _time_order(table: Table) -> Fault | None:
    for view in views(table):
        columns, inflation = serial_inflation(view)
        chance = np.triu(_added_chance(inflation, view.n_rows, table.n_columns), 1)
        if chance.sum() > _tolerance(table):
            risk = chance.sum(axis=0) + chance.sum(axis=1)
            names = tuple(table.names[i] for i in np.sort(columns[risk > risk.max() / 10]))
            return Fault(
                "time order",
                names,
                f"The rows seem to be in time order: {listing(map(repr, names))} follow their own "
                "past, and such series look related even when they are not.",
                "Use differences (X.diff().dropna()) or rows that lie far apart. If the rows come "
                "in batches or by subject, pass groups; if they really are independent, shuffle "
                "them.",
            )
    return None


def _added_chance(inflation: np.ndarray | float, n_rows: int, n_columns: int) -> np.ndarray:
    """How much likelier the inflation makes an edge between two unrelated columns."""
    price = np.log(n_rows) + 2 * np.log(n_columns) + _PRICE_OF_A_WEIGHT
    return chdtrc(1, price / np.maximum(inflation, 1)) - chdtrc(1, price)


def _tolerance(table: Table) -> float:
    return _FALSE_EDGES_PER_COLUMN * table.n_columns
