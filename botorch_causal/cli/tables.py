"""Reading the user's table of data."""

from argparse import Namespace
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from botorch_causal.cli import doubts
from botorch_causal.cli.files import read_file
from botorch_causal.data.checks import usable_frame
from botorch_causal.data.columns import read_columns, tidy_label
from botorch_causal.data.names import listing, locate
from botorch_causal.data.numerals import SYMBOL
from botorch_causal.discovery.first_release import first_release_run


class TableFile(NamedTuple):
    """The variables by row number, the columns that options set aside, and all of the names."""

    frame: pd.DataFrame
    aside: dict[str, pd.Series]
    names: list[str]


def read_table(options: Namespace) -> TableFile:
    """Read `options.table`, or raise a `ValueError` that names the option to settle it."""
    cells = read_file(options.table, options)
    found, cells.attrs = cells.attrs, {}
    if cells.shape[1] < 2:
        raise ValueError(f"Found only one column in {options.table}. Pass --sep.")
    if "header_row" in found and not options.header_row:
        doubts.refuse_data_as_header(cells, found["header_row"])
    # "Unnamed: 0" is what pandas makes of an index that was saved, read and saved again.
    unnamed = np.array([name == "" or str(name).startswith("Unnamed: ") for name in cells])
    cells.columns = names = [tidy_label(name) or f"column{i}" for i, name in enumerate(cells, 1)]
    drop, keep, labels = (columns_in(options, flag, names) for flag in ("drop", "keep", "labels"))
    if repeated := sorted(set(cells.columns[cells.columns.duplicated()]).difference(drop)):
        raise ValueError(
            f"Duplicate column names: {listing(map(repr, repeated))}. Rename them in the file; if "
            "the names are in another row, pass --header-row."
        )
    codes = pd.to_numeric(pd.Series(options.na), errors="coerce").dropna().tolist()
    given, aside = cells.mask(cells.isin(["", *options.na, *codes])), {}
    for flag in ("interventions", "groups", "weights"):
        if name := getattr(options, flag):
            aside[flag] = given.iloc[:, locate([name], names, f"--{flag}")[0]]
    unused = {*drop, options.interventions, options.groups} - {options.weights, None}
    given = given.drop(columns=list(unused))
    for name in given.columns.intersection(labels):  # The brackets keep 1 and 01 apart as text.
        given[name] = given[name].astype("category").cat.rename_categories("[{}]".format)
    if first_release_run(options.checkpoint):  # Its fits were made with 5% and $5 as labels.
        marked = [name for name in given if given[name].astype(str).str.contains(SYMBOL).any()]
        given = given.astype(dict.fromkeys(marked, "category"))

    read = read_columns(given, options.decimal, trust_points=found.get("separator") == ",")
    typed = dict(zip(given, read, strict=True))
    numbers = {
        name: pd.Series(np.where(np.isin(column, codes), np.nan, column), cells.index, name=name)
        for name, column in typed.items()
        if isinstance(column, np.ndarray)
    }
    doubts.refuse_odd_rows(cells, list(numbers.values()), options)
    if options.weights:
        aside["weights"] = numbers.get(options.weights, aside["weights"])
        del typed[options.weights], given[options.weights]
    markers = {cell for name, x in numbers.items() for cell in cells[name][x.isna()]}
    nameless = set(cells.columns[unnamed])
    for name, column in given.items():
        leading = name == next(iter(typed))
        if name not in keep + labels and doubts.is_saved_index(
            numbers.get(name, column), name in nameless, leading
        ):
            del typed[name]
        elif isinstance(typed[name], pd.Categorical) and column.dtype != "category":
            doubts.check_labels(name, typed[name].categories.tolist(), markers)
    typed = {name: numbers.get(name, column) for name, column in typed.items()}
    return TableFile(usable_frame(typed, cells.index, options.missing), aside, names)


def columns_in(options: Namespace, flag: str, names: Sequence[str]) -> list[str]:
    """The columns that an option lists, all of which must be among `names`."""
    listed = split_names(getattr(options, flag), names)
    locate(listed, names, f"--{flag}")
    return listed


def split_names(given: Sequence[str], names: Sequence[str]) -> list[str]:
    """`given`, with each that is not a column's name split at its commas."""
    return [
        part.strip() for text in given for part in ([text] if text in names else text.split(","))
    ]
