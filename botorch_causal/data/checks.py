"""Checking a user's table once, before any search."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from botorch_causal.data.columns import ColumnFault, count_levels, read_column
from botorch_causal.data.frames import as_frame
from botorch_causal.data.interventions import intervention_mask
from botorch_causal.data.limits import MIN_ROWS
from botorch_causal.data.names import listing
from botorch_causal.data.redundancy import find_redundancy
from botorch_causal.data.rows import counted_rows, group_codes
from botorch_causal.data.table import Table

_MISSING = "Missing values (NaN) in {}. Fill them in, or pass missing='drop' to drop those rows."
_GROUP_LEVEL = (
    "Constant within every group: {}. Adjusting for the groups leaves nothing of these columns; "
    "leave them out."
)
_EMPTY = "Only missing values (NaN) in {}. Leave these columns out."


def check_table(
    X: Any,
    *,
    missing: str = "error",
    interventions: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
) -> Table:
    """Check a table and return it as scores read it. `X` is not changed.

    Args:
        X: `n x d`, a pandas or polars DataFrame, an array, a list of rows or a dict of columns.
            A `category` dtype is a category. Other columns are read by their values: numbers
            stay numbers in any dtype, and other text becomes categories.
        missing: `"error"` refuses missing values; `"drop"` leaves their rows out.
        interventions: Which variables were set in which rows: `n x d` booleans, a boolean
            DataFrame with some of the columns, a mapping from column to `n` booleans, or `n`
            entries that are each None, a name or a list of names.
        groups: `n` labels for each row's batch, site or condition.
        sample_weight: `n` whole counts. Each row is repeated that often.

    Raises:
        ValueError: Naming the columns at fault and a remedy.
    """
    if missing not in ("error", "drop"):
        raise ValueError(f"missing must be 'error' or 'drop', not {missing!r}.")
    frame = as_frame(X)
    names = tuple(frame.columns.tolist())
    intervened = None if interventions is None else intervention_mask(interventions, frame)
    group = np.zeros(len(frame), dtype=np.int64) if groups is None else group_codes(groups, frame)
    if sample_weight is not None:
        rows = counted_rows(sample_weight, frame)
        frame, group = frame.iloc[rows], group[rows]
        intervened = None if intervened is None else intervened[rows]
    _check_outline(frame)
    if missing == "error" and (group < 0).any():
        raise ValueError(_MISSING.format("groups"))

    faults = _Faults(names)
    values = np.zeros(frame.shape, order="F")
    labelled = np.zeros(len(names), dtype=bool)
    complete = group >= 0
    for column, (_, cells) in enumerate(frame.items()):
        try:
            values[:, column], labelled[column] = read_column(cells)
            complete &= _present(values[:, column], missing)
        except ColumnFault as fault:
            faults.add(column, fault)
    if not complete.all():
        _check_rows_left(values, complete, names)
        values = np.asfortranarray(values[complete])
        for column in np.flatnonzero(labelled).tolist():
            values[:, column] = np.unique(values[:, column], return_inverse=True)[1]

    group = pd.factorize(group[complete])[0]
    member = np.unique(group, return_index=True)[1][group]
    levels = np.zeros(len(names), dtype=np.int64)
    for column in faults.sound_columns():
        try:
            levels[column] = count_levels(values[:, column], labelled[column])
            if group.any() and (values[member, column] == values[:, column]).all():
                raise ColumnFault(_GROUP_LEVEL)
        except ColumnFault as fault:
            faults.add(column, fault)
    faults.raise_any()

    table = Table(
        values,
        names,
        labelled,
        levels,
        intervened=None,
        positions=np.arange(len(names)),
        n_dropped=len(frame) - len(values),
        ordered=np.array([bool(getattr(dtype, "ordered", False)) for dtype in frame.dtypes]),
        groups=group if group.any() else None,
        counted=sample_weight is not None,
    )
    _refuse_redundancy(table)
    return table if intervened is None else table.with_interventions(intervened[complete])


class _Faults:
    """The faults found so far, gathered so that one message names them all."""

    def __init__(self, names: Sequence[Hashable]) -> None:
        self._unblamed = dict(enumerate(names))
        self._culprits: dict[str, list[str]] = defaultdict(list)

    def add(self, column: int, fault: ColumnFault) -> None:
        example = f" ({fault.example})" if fault.example else ""
        self._culprits[fault.message].append(f"{self._unblamed.pop(column)!r}{example}")

    def sound_columns(self) -> list[int]:
        return list(self._unblamed)

    def raise_any(self) -> None:
        if lines := [text.format(listing(names)) for text, names in self._culprits.items()]:
            raise ValueError("\n".join(lines))


def _check_outline(frame: pd.DataFrame) -> None:
    if frame.shape[1] == 0:
        raise ValueError(
            f"The table has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    if len(frame) < MIN_ROWS:
        raise ValueError(
            f"Too few rows: the table has n_samples={len(frame)}, and at least {MIN_ROWS} are "
            "needed. Each observation is a row, and each variable a column."
        )
    if repeated := frame.columns[frame.columns.duplicated()].unique().tolist():
        raise ValueError(
            f"Duplicate column names: {listing(map(repr, repeated))}. Give each its own name."
        )
    if any(pd.isna(name) for name in frame.columns):
        raise ValueError("A column has None or NaN for a name. Give each its own name.")


def _present(values: np.ndarray, missing: str) -> np.ndarray:
    present = ~np.isnan(values)
    if not present.any():
        raise ColumnFault(_EMPTY)
    if missing == "error" and not present.all():
        raise ColumnFault(_MISSING, f"{np.count_nonzero(~present):,} of {len(values):,} rows")
    return present


def _check_rows_left(values: np.ndarray, complete: np.ndarray, names: Sequence[Hashable]) -> None:
    if complete.sum() < MIN_ROWS:
        gaps = np.isnan(values).sum(axis=0)
        worst = [f"{names[i]!r} ({gaps[i]:,})" for i in np.argsort(-gaps) if gaps[i]]
        raise ValueError(
            f"Too few rows: {complete.sum()} have no missing value, and at least {MIN_ROWS} are "
            f"needed. Leave out the columns that miss most: {listing(worst)}."
        )


def _refuse_redundancy(table: Table) -> None:
    copies, combinations = (
        [[repr(table.names[column]) for column in group] for group in groups]
        for groups in find_redundancy(table)
    )
    lines = []
    if copies:
        found = listing((listing(group, " = ") for group in copies), "; ")
        lines.append(f"Copies of a column, up to units or labels: {found}. Keep one of each.")
    if combinations:
        found = listing((f"{last} of {listing(parts)}" for *parts, last in combinations), "; ")
        lines.append(f"Exact linear combinations: {found}. Leave out one column of each.")
    if lines:
        raise ValueError("\n".join(lines))
