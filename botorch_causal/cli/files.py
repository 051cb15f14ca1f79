"""Opening a file of any supported format as a DataFrame. No cell is given a meaning here."""

import io
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from pandas.io.common import get_handle

from botorch_causal.cli.text import SPACES, split_text
from botorch_causal.data.columns import tidy_label
from botorch_causal.data.limits import MIN_ROWS
from botorch_causal.data.names import listing

_TYPED = {"parquet": pd.read_parquet, "pq": pd.read_parquet, "feather": pd.read_feather}
_TYPED |= {"dta": pd.read_stata}
_UNREAD = {"sav": "SPSS", "zsav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xpt": "SAS"}
_UNREAD |= {end: f".{end}" for end in ["rds", "rda", "rdata", "xls", "xlsb", "ods", "json"]}


def read_file(path: Path, options: Namespace) -> pd.DataFrame:
    """The cells by column name and row number. `attrs` has a text's separator and header row."""
    kind = re.sub(r"\.(gz|bz2|xz|zip)$", "", path.name.lower()).rpartition(".")[2]
    if kind in _UNREAD:
        raise ValueError(f"{path}: {_UNREAD[kind]} files are not read. Save it as .csv or .xlsx.")
    source = sys.stdin.buffer if str(path) == "-" else path.absolute()
    with _readable(path), get_handle(source, "rb", compression="infer", is_text=False) as file:
        content = file.handle.read()
    if kind in ("xlsx", "xlsm"):
        return _below_header(_sheet(path, content, options.sheet), {}, path, options)
    if kind not in _TYPED:
        grid, misfits = split_text(_text(path, content, options.encoding), options.sep)
        return _below_header(grid, misfits, path, options)
    with _readable(path):
        frame = _TYPED[kind](io.BytesIO(content))
    if kind == "dta":  # Stata also labels single values, such as 99 among ages.
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
    if kept := [name for name in frame.index.names if name in options.keep]:
        frame = frame.reset_index(kept)
    for name in filter(None, frame.index.names):
        print(f"Left out the saved index {name!r}; --keep keeps it.", file=sys.stderr)
    return frame.set_axis(range(1, len(frame) + 1)).drop(options.drop_rows, errors="ignore")


def _text(path: Path, content: bytes, encoding: str | None) -> str:
    if encoding:
        with _readable(path):
            return content.decode(encoding)
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    if "\0" in (text := decoded.unicode_markup or "").rstrip("\0"):
        raise ValueError(f"{path} is not text. If it is, name its encoding: --encoding utf-16-le.")
    if text and not str(decoded.original_encoding).startswith("utf"):
        print(f"Read {path} as {decoded.original_encoding}; see --encoding.", file=sys.stderr)
    return text


def _sheet(path: Path, content: bytes, wanted: str | None) -> pd.DataFrame:
    with _readable(path):
        options = {"header": None, "dtype": object, "na_filter": False, "engine": "openpyxl"}
        sheets = pd.read_excel(io.BytesIO(content), None, **options)
    # Sheets of notes have few rows with more than one cell.
    heights = {title: ((grid != "").sum(axis=1) > 1).sum() for title, grid in sheets.items()}
    enough = min(MIN_ROWS, max(heights.values()))
    titles = [t for t, height in heights.items() if (t == wanted if wanted else height >= enough)]
    if len(titles) != 1:
        raise ValueError(f"{path} has the sheets {listing(map(repr, sheets))}. Pass --sheet.")
    grid = sheets[titles[0]].mask(pd.isna, "").rename(lambda row: row + 1)
    # Unlike `map`, this keeps the name 1990 from turning into 1990.0 above a column of floats.
    return np.frompyfunc(lambda c: c.strip(SPACES) if isinstance(c, str) else c, 1, 1)(grid)


def _below_header(
    grid: pd.DataFrame, misfits: dict, path: Path, options: Namespace
) -> pd.DataFrame:
    """The rows of data under their names, without titles, empty rows and empty columns."""
    filled = (grid != "").astype(bool).drop(options.drop_rows, errors="ignore")
    widths = filled.sum(axis=1).loc[lambda width: width > 0]
    if widths.empty:
        raise ValueError(f"{path} is empty.")
    # A title fills one cell, or half of a row at most.
    row = options.header_row or (widths > max(1, widths.head(200).median() / 2)).idxmax()
    if row > widths.index[0] and not options.header_row:
        print(f"The table starts in row {row}; what is above it was left out.", file=sys.stderr)
    rows = widths.loc[row if options.no_header else row + 1 :].index
    if wrong := min(rows.intersection(list(misfits)), default=None):
        raise ValueError(
            f"Row {wrong} of {path} has more or fewer fields than the others, or leaves a quote "
            f"open: {misfits[wrong][:80]!r}. Correct it. For the table of data, --drop-rows "
            f"{wrong} leaves it out, and --sep sets the separator."
        )
    if rows.empty:
        raise ValueError(f"{path} has no rows of data below its header.")
    grid = grid.loc[:, filled.loc[row:].any()]
    cells, names = grid.loc[rows], grid.loc[row]
    if options.no_header:
        return cells.set_axis([f"x{i + 1}" for i in range(len(names))], axis=1)
    # Files joined end to end repeat their header. A header of numbers can equal a row of data.
    if not any(str(name)[:1].isdigit() for name in names):
        alike = cells[cells.iloc[:, -1] == names.iloc[-1]]
        cells = cells.drop(alike.index[(alike == names).all(axis=1)])
    cells.attrs["header_row"] = row
    return cells.set_axis([tidy_label(name) for name in names], axis=1)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    """Report a damaged file plainly: its parser can raise nearly anything."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or f"Cannot be read ({error})"
        raise ValueError(f"{path}: {reason}.") from error
