"""Spotting what is in a table but is not data: a saved index, and rows of totals."""

import logging
import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from botorch_causal.data.limits import MIN_ROWS

log = logging.getLogger(__name__)
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average|median|std|sd):?", re.IGNORECASE)
_FOOT_ROWS = 5


def without_index(frame: pd.DataFrame, unnamed: Collection[str], kept: list[str]) -> pd.DataFrame:
    """Leave out a saved row index that has no name, and refuse one that may be a variable."""
    leading = True
    for name, column in frame.items():
        if name in kept or not (leading or name in unnamed or _counts_rows(column)):
            continue
        if name in unnamed:
            if not (leading and _identifies_rows(column)):
                raise ValueError(
                    f"A column has no name. Give it one in the file, or pass --drop {name!r} or "
                    f"--keep {name!r}. If the names are in another row, pass --header-row."
                )
            log.info(f"Left out the unnamed first column as a row index; --keep {name!r} keeps it.")
            frame = frame.drop(columns=name)
            continue
        if _counts_rows(column) or _is_thinned_count(column):
            raise ValueError(
                f"Column {name!r} looks like a row number. Pass --drop {name!r} to leave it out, "
                f"or --keep {name!r} if it is a variable."
            )
        leading = False
    return frame


def refuse_totals(frame: pd.DataFrame, cells: list[pa.Array], kept: list[int]) -> None:
    """Refuse rows at the foot that sum up the others. `cells` has the columns left out, too."""
    if len(frame) < MIN_ROWS:
        return
    rows = set()
    for column in cells:
        for row, cell in zip(frame.index[-_FOOT_ROWS:], column[-_FOOT_ROWS:], strict=True):
            if _SUMMARY.fullmatch(str(cell)) and pc.equal(column, cell).true_count == 1:
                rows.add(row)
    rows.update(frame.index[_summing_rows(frame.select_dtypes("number"))])
    if found := " ".join(map(str, sorted(rows.difference(kept)))):
        raise ValueError(
            f"The table seems to end with totals or averages, in row {found}. Pass --drop-rows "
            f"{found} to leave that out, or --keep-rows {found} if it is data."
        )


def _summing_rows(numbers: pd.DataFrame) -> np.ndarray:
    """The positions of the last rows that hold the sums or the means of the rows above."""
    # Column by column, since copies of a large table would take longer than reading it.
    counts = np.zeros((3, _FOOT_ROWS), dtype=np.int64)
    for _, column in numbers.items():
        counts += _read_foot(column.to_numpy(np.float64, na_value=np.nan))
    given, sums, means = counts
    sum_rows = (2 * sums >= given) & (sums > 0)
    mean_rows = means >= np.maximum(4, 0.75 * given)
    return len(numbers) - _FOOT_ROWS + np.flatnonzero(sum_rows | mean_rows)


def _read_foot(values: np.ndarray) -> np.ndarray:
    """For a column's last cells: whether each is given, is the sum above, and is the mean above."""
    given = np.isfinite(values)
    values = np.where(given, values, 0)
    body, foot, in_foot = values[:-_FOOT_ROWS], values[-_FOOT_ROWS:], given[-_FOOT_ROWS:]
    sums = body.sum() + foot.cumsum() - foot
    counts = np.count_nonzero(given[:-_FOOT_ROWS]) + in_foot.cumsum() - in_foot
    is_sum = np.isclose(foot, sums, rtol=1e-3, atol=0) & (np.abs(foot) > 2 * np.abs(body).max())
    is_mean = np.abs(foot * counts - sums) < 0.01 * counts * body.std()
    # Small counts in skewed columns sit near the mean by chance, but they also recur.
    is_mean &= in_foot & [np.count_nonzero(values == cell) == 1 for cell in foot]
    return np.array([in_foot, is_sum, is_mean])


def _whole_and_distinct(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and bool((column % 1 == 0).all()) and column.is_unique


def _identifies_rows(column: pd.Series) -> bool:
    """Whether it is distinct labels, or whole numbers such as joined tables' row numbers."""
    if column.dtype.kind not in "iuf":
        return column.is_unique
    return _whole_and_distinct(column) or (column.diff() == 1).mean() > 0.5


def _counts_rows(column: pd.Series) -> bool:
    """Whether it is consecutive whole numbers, in any order."""
    return (
        len(column) >= MIN_ROWS
        and _whole_and_distinct(column[:MIN_ROWS])
        and column.max() - column.min() == len(column) - 1
        and _whole_and_distinct(column)
    )


def _is_thinned_count(column: pd.Series) -> bool:
    """Whether it is row numbers from which some rows were removed."""
    named_so = re.fullmatch(r"(?i)index|level_0|rowid|(.*[ _.])?id", str(column.name))
    return (
        len(column) >= MIN_ROWS
        and _whole_and_distinct(column)
        and bool(named_so or column.is_monotonic_increasing)
    )
