"""Reading which variables the experimenter set in which rows."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool, is_hashable, is_list_like

from botorch_causal.data.names import locate
from botorch_causal.data.rows import check_one_a_row

_FORMS = (
    "Give a table of booleans, a mapping from column to row mask, or one entry a row: None, a "
    "column name or a list of names."
)


def intervention_mask(interventions: Any, frame: pd.DataFrame) -> np.ndarray:
    """`n x d` booleans, true where a cell of `frame` was set. `check_table` lists the forms."""
    if hasattr(interventions, "to_pandas"):
        interventions = interventions.to_pandas()
    if not is_list_like(interventions):
        raise ValueError(f"interventions={interventions!r} does not say which rows. {_FORMS}")
    names = frame.columns.tolist()
    mask = np.zeros(frame.shape, dtype=bool)
    if isinstance(interventions, Mapping | pd.DataFrame):
        for name, rows in interventions.items():
            [column] = locate([name], names, "interventions")
            mask[:, column] |= _row_mask(rows, frame, f"interventions[{name!r}]")
        return mask

    check_one_a_row(interventions, frame, "interventions")
    if _is_matrix(interventions, len(names)):
        return np.array(list(interventions), dtype=bool)
    known = set(names)
    cells = [
        (row, name) for row, entry in enumerate(interventions) for name in _targets(entry, known)
    ]
    columns = locate((name for _, name in cells), names, "interventions")
    mask[[row for row, _ in cells], columns] = True
    return mask


def _row_mask(rows: Any, frame: pd.DataFrame, source: str) -> np.ndarray:
    check_one_a_row(rows, frame, source)
    if not _all_boolean(rows):
        raise ValueError(f"{source} must be True or False in every row.")
    return np.asarray(rows, dtype=bool)


def _all_boolean(cells: Any) -> bool:
    array = np.asarray(cells)
    return not pd.isna(array).any() and bool(np.isin(array, (0, 1)).all())


def _is_matrix(entries: Any, n_columns: int) -> bool:
    full = all(is_list_like(entry) and len(entry) == n_columns for entry in entries)
    return full and _all_boolean(list(entries))


def _targets(entry: Any, known: set[Hashable]) -> list[Hashable]:
    """The names in one row's entry."""
    if is_list_like(entry) and not (is_hashable(entry) and entry in known):
        return [name for part in entry for name in _targets(part, known)]
    if is_bool(entry):  # It would pass for the column 0 or 1.
        raise ValueError(f"Booleans in interventions must cover all {len(known)} columns. {_FORMS}")
    return [] if pd.isna(entry) or entry == "" else [entry]
