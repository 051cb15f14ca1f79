"""Text files and workbooks as grids of text cells, before any cell has a meaning."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from botorch_causal.cli.arguments import tidy_name
from botorch_causal.data.limits import MIN_ROWS, refuse_oversized
from botorch_causal.data.names import listing

_HEAD_ROWS = 200
_WORKBOOK = "an xlsx workbook"
_SPACES = " \t\r\n\0\xa0\u202f\u3000\ufeff"


@dataclass
class Cells:
    """Rows of a file.

    Attributes:
        columns: The cells, column by column. Text is trimmed, and "" where a cell is empty.
        rows: Each row's number in the file, from 1.
    """

    columns: list[pa.Array]
    rows: np.ndarray

    def where(self, kept: np.ndarray) -> "Cells":
        """The rows where `kept` is true."""
        if kept.all():
            return self
        return Cells([column.filter(kept) for column in self.columns], self.rows[kept])

    def without(self, texts: list[str]) -> "Cells":
        """Without the rows that read `texts`."""
        same = np.ones(len(self.rows), dtype=bool)
        for column, text in zip(self.columns, texts, strict=True):
            if not same.any():
                break
            same &= np.asarray(pc.equal(column, text))
        return self.where(~same)


class TextGrid:
    """A file of separated values.

    Attributes:
        head: Its first rows.
        separator: What stands between the fields.
    """

    def __init__(self, path: Path, encoding: str, separator: str | None) -> None:
        self._path = path
        text = _decode(path, encoding)
        top = "".join(line[0] for line in islice(re.finditer(".*\n?", text), _HEAD_ROWS))
        self.separator = separator or _find_separator(top)
        if self.separator == " ":  # Aligned columns have runs of spaces.
            text, top = (re.sub(r"(?m)^ +| +$| +(?= )", "", part) for part in (text, top))
        self.head = _split(top, self.separator)
        self._content = text.encode()

    def body(self, start: int, dropped: Collection[int] = ()) -> Cells:
        """The rows after the first `start`, without the empty ones and those in `dropped`."""
        width = _usual_width(self.head[start:])[0]
        if not width:
            return _tidy([], np.arange(0), dropped)
        refuse_oversized(self._content.count(b"\n") - start, width)
        misfits: list[Any] = []

        def set_aside(row: Any) -> str:
            misfits.append(row)
            return "skip"

        names = [str(column) for column in range(width)]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(self._content),
            # Threads would lose the numbers of the rows that do not fit.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
        for row in misfits:
            blank = not row.text.strip(_SPACES + self.separator + '"')
            if row.number > start and row.number not in dropped and not blank:
                raise ValueError(
                    f"Row {row.number} of {self._path} has {row.actual_columns} fields where "
                    f"others have {width}: {row.text[:80]!r}. Correct it. For the table of data, "
                    f"--drop-rows {row.number} leaves it out, and --sep sets the separator."
                )
        rows = np.arange(1, len(table) + len(misfits) + 1)
        rows = np.delete(rows, [row.number - 1 for row in misfits])
        columns = [column.combine_chunks() for column in table.columns]
        self._refuse_open_quote(columns[-1], rows, width)
        above = np.count_nonzero(rows <= start)
        return _tidy([column[above:] for column in columns], rows[above:], dropped)

    def _refuse_open_quote(self, last: pa.Array, rows: np.ndarray, width: int) -> None:
        """An unclosed quote in the last field swallows whole rows, and yet its row fits."""
        for index in np.flatnonzero(pc.match_substring(last, "\n")):
            if last[index].as_py().partition("\n")[2].count(self.separator) >= width - 1:
                raise ValueError(
                    f"A quote opened in row {rows[index]} of {self._path} runs into the rows "
                    "below. Close it or remove it."
                )


class SheetGrid:
    """One sheet of a workbook.

    Attributes:
        head: Its first rows.
    """

    separator = None

    def __init__(self, path: Path, sheet: str | None) -> None:
        import openpyxl

        self._path, file = path, io.BytesIO(path.read_bytes())
        with readable_as(path, _WORKBOOK):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            heads = {}
            for page in book.worksheets:
                page.reset_dimensions()  # Some programs record a wrong size.
                heads[page.title] = _as_text(islice(page.values, _HEAD_ROWS))
            tables = _sheets_with_tables(heads) if sheet is None else [sheet]
        if len(tables) != 1 or tables[0] not in heads:
            raise ValueError(
                f"{path} has the sheets {listing(map(repr, heads))}. Choose one with --sheet."
            )
        self._page, self.head = book[tables[0]], heads[tables[0]]

    def body(self, start: int, dropped: Collection[int] = ()) -> Cells:
        """The rows after the first `start`, without the empty ones and those in `dropped`."""
        refuse_oversized(len(self.head), max(sum(map(bool, row)) for row in self.head))
        with readable_as(self._path, _WORKBOOK):
            rows = list(self._page.values)
        columns = [
            pa.array(map(_cell_text, column), pa.large_string())
            for column in zip_longest(*rows[start:])
        ]
        return _tidy(columns, np.arange(start, len(rows)) + 1, dropped)


def open_grid(
    path: Path, encoding: str, separator: str | None = None, sheet: str | None = None
) -> TextGrid | SheetGrid:
    """The grid in `path`, by its suffix."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".gz", ".zip"):
        raise ValueError(
            f"{path}: {suffix} files are not read. Save or unpack it as .csv or .xlsx."
        )
    grid = (
        SheetGrid(path, sheet)
        if suffix in (".xlsx", ".xlsm")
        else TextGrid(path, encoding, separator)
    )
    if not any(map(any, grid.head)):
        raise ValueError(f"{path} is empty.")
    return grid


def trimmed(column: pa.Array) -> pa.Array:
    """The cells without the spaces round them."""
    return pc.utf8_trim(column, _SPACES)


@contextmanager
def readable_as(path: Path, kind: str) -> Iterator[None]:
    """Report a damaged file plainly: its parser can raise nearly anything."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"{path} is empty, damaged or not {kind} ({error}).") from error


def _decode(path: Path, encoding: str) -> str:
    try:
        return path.read_text(encoding=encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known text encoding.") from None
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text ({error}). Save it as UTF-8, or "
            "name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None


def _split(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    head: list[list[str]] = []
    with suppress(csv.Error):  # An open quote makes an endless field; `body` reports its row.
        head.extend(rows)
    return _as_text(head)


def _as_text(rows: Iterable[Iterable[Any]]) -> list[list[str]]:
    return [[tidy_name("" if c is None else str(c).strip(_SPACES)) for c in row] for row in rows]


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    counts = Counter(len(row) for row in rows if any(row))
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def _find_separator(text: str) -> str:
    """The mark that splits most rows alike. Commas lose ties, as numbers may hold them too."""
    for marks in ("\t;,|", " "):
        shapes = {mark: _usual_width(_split(text, mark)) for mark in marks if mark in text}
        if agreement := {mark: count for mark, (width, count) in shapes.items() if width > 1}:
            return max(agreement, key=agreement.__getitem__)
    return ","


def _sheets_with_tables(heads: dict[str, list[list[str]]]) -> list[str]:
    heights = {title: sum(sum(map(bool, row)) > 1 for row in head) for title, head in heads.items()}
    enough = min(MIN_ROWS, max(heights.values()))
    return [title for title, height in heights.items() if height >= enough]


def _cell_text(cell: Any) -> str:
    text = "" if cell is None else str(cell)
    # The exponent tells a stored 1.234 from typed text, where the point may mark thousands.
    return f"{text}e0" if isinstance(cell, float) and "e" not in text else text


def _tidy(columns: list[pa.Array], rows: np.ndarray, dropped: Collection[int]) -> Cells:
    cells = Cells([trimmed(column) for column in columns], rows)
    return cells.where(~np.isin(rows, list(dropped))).without([""] * len(columns))
