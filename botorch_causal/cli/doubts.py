"""Spotting what a file holds besides data. Each refusal names the option that settles it."""

import re
import sys
import unicodedata
from argparse import Namespace

import numpy as np
import pandas as pd

from botorch_causal.data.columns import MISSING_MARKERS
from botorch_causal.data.limits import MIN_ROWS

_VALUE = re.compile(r"[-+\u2212]?[$€£]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+|%)?")
_SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|average|median|std|sd):?")


def refuse_data_as_header(cells: pd.DataFrame, row: int) -> None:
    """Refuse names that are mostly numbers, or labels from their own columns."""
    named = {name: top for name, top in cells.head(1000).astype(str).items() if name}
    # A header of 0, 1, 2, ... is how a table without names is saved.
    numbering = any(list(named) == [str(i + first) for i in range(len(named))] for first in (0, 1))
    alike = [name for name in named if _VALUE.fullmatch(name) or (named[name] == name).any()]
    if 2 * len(alike) >= len(named) and not numbering:
        raise ValueError(
            f"Row {row} looks like data, not column names: {', '.join(named)[:80]}. Pass "
            f"--no-header if the file has no names, or --header-row {row} if these are they."
        )


def refuse_odd_rows(cells: pd.DataFrame, numbers: list[pd.Series], options: Namespace) -> None:
    """Refuse a first row of words seen nowhere else, and last rows that sum up the others."""
    if len(cells) < MIN_ROWS:
        return
    top, rows = cells.head(1000).astype(str).to_numpy().T, set()
    first, later = (
        all(not _VALUE.fullmatch(c[i]) and (c == c[i]).sum() == 1 for c in top if c[i])
        for i in (0, top.shape[1] // 2)
    )
    if first and not later:
        rows.add(cells.index[0])
    for (back, column), cell in np.ndenumerate(cells.iloc[:-6:-1].to_numpy()):
        if _SUMMARY.fullmatch(str(cell)) and (cells.iloc[:, column] == cell).sum() == 1:
            rows.add(cells.index[-1 - back])
    sums = [
        abs(x[-1] - np.nansum(x[:-1])) < 1e-3 * abs(x[-1])
        and not (2 * abs(x[:-1]) > abs(x[-1])).any()
        for x in map(np.asarray, numbers)
        if np.isfinite(x[-1])
    ]
    if sums and np.mean(sums) >= 0.5:
        rows.add(cells.index[-1])
    if found := " ".join(map(str, sorted(rows.difference(options.keep_rows)))):
        raise ValueError(
            f"Row {found} looks like totals, units or a second header. Pass --drop-rows {found} to "
            f"leave it out, --keep-rows {found} if it is data, or --header-row if it has the names."
        )


def is_saved_index(column: pd.Series, unnamed: bool, leading: bool) -> bool:
    """Whether to leave out a row index that has no name. One that may be a variable is refused."""
    name, numeric = column.name, column.dtype == float
    counts = numeric and bool((column % 1 == 0).all()) and column.is_unique
    options = f"--drop {name!r} to leave it out, or --keep {name!r} if it is a variable."
    if unnamed:
        # Tables joined end to end count their rows afresh.
        if leading and (
            counts or (column.diff() == 1).mean() > 0.5 if numeric else column.is_unique
        ):
            print(f"Left out the unnamed row index; --keep {name!r} keeps it.", file=sys.stderr)
            return True
        raise ValueError(f"A column has no name. Name it, or pass --header-row, {options}")
    if counts and len(column) >= MIN_ROWS:
        named_so = re.fullmatch(r"(?i)index|level_0|rowid|(.*[ _.])?id", str(name))
        thinned = leading and (named_so or column.is_monotonic_increasing)
        if thinned or column.max() - column.min() == len(column) - 1:
            raise ValueError(f"Column {name!r} looks like a row number. Pass {options}")
    return False


def check_labels(name: str, labels: list[str], gap_markers: set[str]) -> None:
    """Refuse labels that mark gaps elsewhere in the file, or that differ only in form."""
    spellings: dict[str, str] = {}
    for label in labels:
        if label in gap_markers:
            raise ValueError(
                f"{label!r} marks missing numbers, and is also among the labels of {name!r}. Pass "
                f"--na {label!r} if it is missing there too, or --labels {name!r} if it is not."
            )
        if label.casefold() in MISSING_MARKERS:
            print(f"In {name!r}, {label!r} is a label; --na makes it missing.", file=sys.stderr)
        form = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        is_genotype = len(form) == 2 and form[0] == form[1]  # AA, Aa and aa.
        if spellings.setdefault(form, label) != label and not is_genotype:
            raise ValueError(
                f"In column {name!r}, {spellings[form]!r} and {label!r} differ only in form. Spell "
                f"them alike, or pass --labels {name!r} if they are different categories."
            )
