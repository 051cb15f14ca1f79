"""Checking a user's table once, before any search."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from botorch_causal.data.columns import count_levels, read_columns
from botorch_causal.data.errors import Fault, TableError
from botorch_causal.data.flaws import Flaw, gather
from botorch_causal.data.frames import as_frame, is_moment_matrix
from botorch_causal.data.interventions import intervention_mask
from botorch_causal.data.limits import MIN_ROWS
from botorch_causal.data.names import listing
from botorch_causal.data.redundancy import find_redundancy
from botorch_causal.data.rows import counted_rows, group_codes
from botorch_causal.data.table import Table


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
            stay numbers in any dtype, and other text becomes categories. A `Table` is returned
            as it is.
        missing: `"error"` refuses missing values; `"drop"` leaves their rows out.
        interventions: Which variables were set in which rows: `n x d` booleans, a boolean
            DataFrame with some of the columns, a mapping from column to `n` booleans, or `n`
            entries that are each None, a name or a list of names.
        groups: `n` labels for each row's batch, site or condition.
        sample_weight: `n` whole counts. Each row is repeated that often.

    Returns:
        The values as `n x d` floats, with what is known of each column and row.

    Raises:
        TableError: A `ValueError` that lists every fault with its columns and a remedy.

    Example:
        >>> table = check_table({"dose": range(12), "sex": ["f", "m", "m"] * 4})
        >>> table.values[:3].tolist(), table.levels.tolist()
        ([[0.0, 0.0], [1.0, 1.0], [2.0, 1.0]], [0, 2])
    """
    if missing not in ("error", "drop"):
        raise ValueError(f"missing must be 'error' or 'drop', not {missing!r}.")
    if isinstance(X, Table):
        if not (interventions is None and groups is None and sample_weight is None):
            raise ValueError(
                "This table is already checked, and its rows may have changed. Give "
                "interventions, groups and sample_weight to check_table with the original data."
            )
        return X
    frame = as_frame(X)
    rows = slice(None) if sample_weight is None else counted_rows(sample_weight, frame)
    intervened = None if interventions is None else intervention_mask(interventions, frame)[rows]
    group = group_codes(np.zeros(len(frame)) if groups is None else groups, frame, rows)
    frame = frame.iloc[rows]

    faults = _faults_of_names(frame)
    whole, flaws = _typed(frame, group)
    if is_moment_matrix(whole, frame.index):
        finding = "This looks like a correlation or covariance matrix, which the scores cannot use."
        remedy = "Give the observations that it was computed from, one in each row."
        raise TableError(Fault("correlation matrix", (), finding, remedy))
    if whole.n_rows < MIN_ROWS:
        finding = f"Too few rows: the table has n_samples={len(frame)}, and needs {MIN_ROWS}."
        remedy = "Each observation is a row, and each variable a column."
        raise TableError(Fault("few rows", (), finding, remedy), *faults, *gather(flaws))

    gaps = np.isnan(whole.values)
    complete = ~gaps.any(axis=1) & (group >= 0)
    table = whole
    if missing == "error":
        flaws += _missing_values(whole, gaps, group)
    elif not complete.all():
        table = _without_rows(whole, complete)
    table, found = _examined(table) if table.n_rows >= MIN_ROWS else (table, [])
    faults += gather(flaws + found)
    if table.n_dropped:
        faults += _faults_of_dropping(whole, table, found, gaps)
    if faults:
        raise TableError(*faults)
    table = replace(table, counted=sample_weight is not None)
    return table if intervened is None else table.with_interventions(intervened[complete])


def usable_frame(columns: dict[str, Any], rows: pd.Index, missing: str) -> pd.DataFrame:
    """What `read_columns` gave, as a frame. A refusal has the other columns' faults too."""
    sound = {name: column for name, column in columns.items() if not isinstance(column, Flaw)}
    frame = pd.DataFrame(sound, index=rows, copy=False)
    if faults := gather(column for column in columns.values() if isinstance(column, Flaw)):
        try:
            if sound:
                check_table(frame, missing=missing)
        except TableError as error:
            faults += error.faults
        raise TableError(*faults)
    return frame


def _faults_of_names(frame: pd.DataFrame) -> list[Fault]:
    faults, remedy = [], "Give each its own name."
    if repeated := tuple(frame.columns[frame.columns.duplicated()].unique().tolist()):
        finding = f"Duplicate column names: {listing(map(repr, repeated))}."
        faults.append(Fault("names", repeated, finding, remedy))
    if any(pd.isna(name) for name in frame.columns):
        faults.append(Fault("names", (), "A column has None or NaN for a name.", remedy))
    return faults


def _typed(frame: pd.DataFrame, group: np.ndarray) -> tuple[Table, list[Flaw]]:
    """The columns that can be read, with NaN for gaps and no levels yet, and the others' flaws."""
    names, d = tuple(frame.columns.tolist()), frame.shape[1]
    values = np.empty(frame.shape, order="F")
    labelled, ordered, usable = np.zeros((3, d), dtype=bool)
    flaws = []
    for column, cells in enumerate(read_columns(frame)):
        if isinstance(cells, Flaw):
            flaws.append(cells)
        elif len(cells) and pd.isna(cells).all():
            flaws.append(Flaw("empty", [names[column]]))
        elif isinstance(cells, pd.Categorical):
            values[:, column] = np.where(cells.codes < 0, np.nan, cells.codes)
            usable[column], labelled[column], ordered[column] = True, True, cells.ordered
        else:
            usable[column], values[:, column] = True, cells
    levels, groups = np.zeros(d, dtype=np.int64), group if group.any() else None
    table = Table(
        values, names, labelled, levels, None, np.arange(d), ordered=ordered, groups=groups
    )
    return table.reordered(np.flatnonzero(usable)) if flaws else table, flaws


def _missing_values(table: Table, gaps: np.ndarray, group: np.ndarray) -> list[Flaw]:
    counts = zip([*table.names, "groups"], [*gaps.sum(axis=0), (group < 0).sum()], strict=True)
    return [Flaw("missing", [name], f"{n:,} of {table.n_rows:,} rows") for name, n in counts if n]


def _without_rows(table: Table, kept: np.ndarray) -> Table:
    smaller = table.subset(kept)
    values = np.asfortranarray(smaller.values)
    for column in np.flatnonzero(table.labelled):
        values[:, column] = np.unique(values[:, column], return_inverse=True)[1]
    return replace(smaller, values=values, n_dropped=table.n_rows - smaller.n_rows)


def _examined(table: Table) -> tuple[Table, list[Flaw]]:
    """The table with its levels counted, and the flaws in its values."""
    levels, sound, flaws = table.levels.copy(), [], []
    if table.groups is not None:
        _, first, group = np.unique(table.groups, return_index=True, return_inverse=True)
    for column, (name, values) in enumerate(zip(table.names, table.values.T, strict=True)):
        try:
            present = values[~np.isnan(values)]
            levels[column] = count_levels(present, table.labelled[column], name)
            if table.groups is not None and (values[first][group] == values).all():
                raise Flaw("constant in groups", [name])
            if len(present) == len(values):
                sound.append(column)
        except Flaw as flaw:
            flaws.append(flaw)
    table = replace(table, levels=levels)
    rest = table if len(sound) == table.n_columns else table.reordered(np.array(sound, dtype=int))
    if not (redundant := find_redundancy(rest)) and table.groups is not None:
        within = find_redundancy(replace(rest, groups=group).centred_within_groups())
        redundant = [Flaw(found.cause, found.columns, "within groups") for found in within]
    return table, flaws + redundant


def _faults_of_dropping(
    whole: Table, left: Table, flaws: list[Flaw], gaps: np.ndarray
) -> list[Fault]:
    """Say so if dropping rows left too few, or gave columns flaws that they did not have."""
    position = {name: column for column, name in enumerate(whole.names)}
    harmed: list[Hashable] = []
    for flaw in flaws:
        alone = whole.reordered(np.array([position[name] for name in flaw.columns]))
        if not _examined(alone.subset(~np.isnan(alone.values).any(axis=1)))[1]:
            harmed += flaw.columns
    if left.n_rows < MIN_ROWS:
        outcome = f"left too few rows: at least {MIN_ROWS} are needed"
    elif harmed:
        outcome = f"caused the faults in {listing(map(repr, dict.fromkeys(harmed)))}"
    else:
        return []
    counts = gaps.sum(axis=0)
    worst = [column for column in np.argsort(-counts, kind="stable") if counts[column]]
    finding = (
        f"Dropping {left.n_dropped:,} of {whole.n_rows:,} rows for missing values {outcome}. These "
        f"miss most: {listing(f'{whole.names[i]!r} ({counts[i]:,})' for i in worst) or 'groups'}."
    )
    columns = tuple(whole.names[column] for column in worst)
    return [Fault("dropped rows", columns, finding, "Leave those columns out, or fill them in.")]
