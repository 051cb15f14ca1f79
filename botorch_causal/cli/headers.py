"""Finding the column names among the first rows of a grid."""

import logging
import re
from argparse import Namespace

import pyarrow as pa
import pyarrow.compute as pc

from botorch_causal.cli.grids import Cells, SheetGrid, TextGrid
from botorch_causal.data.columns import MISSING_MARKERS

log = logging.getLogger(__name__)
_NUMBER_LIKE = re.compile(r"[-+]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?")


def split_header(grid: TextGrid | SheetGrid, options: Namespace) -> tuple[list[str], Cells]:
    """The column names, "" where there is none, and the rows of data."""
    row = options.header_row or _first_full_row(grid.head, options.drop_rows)
    if row > len(grid.head):
        raise ValueError(f"--header-row {row} is past the first {len(grid.head)} rows of the file.")
    if not options.header_row and any(map(any, grid.head[: row - 1])):
        log.info(f"The table starts in row {row}; what is above it was left out.")
    cells = grid.body(row - options.no_header, options.drop_rows)
    if not len(cells.rows):
        raise ValueError(f"{options.table} has no rows of data below its header.")
    filled = [_occurrences("", column) < len(column) for column in cells.columns]
    if options.no_header:
        columns = [column for column, used in zip(cells.columns, filled, strict=True) if used]
        return [f"x{index + 1}" for index in range(len(columns))], Cells(columns, cells.rows)

    names = grid.head[row - 1]
    if grid.separator and len(names) == len(filled) - 1 and filled[-1]:
        names = ["", *names]  # R writes no field above its row names.
    blank = pa.repeat(pa.scalar("", pa.large_string()), len(cells.rows))
    width = max(len(names), len(filled))
    columns = cells.columns + [blank] * (width - len(filled))
    names = names + [""] * (width - len(names))
    used = [i for i, name in enumerate(names) if name or (i < len(filled) and filled[i])]
    names, cells = [names[i] for i in used], Cells([columns[i] for i in used], cells.rows)
    # Files joined end to end repeat their header. A header of numbers can equal a row of data.
    if not any(map(_is_value, names)):
        cells = cells.without(names)
    if not options.header_row:
        _refuse_data_as_header(names, cells, row)
    if len(cells.rows) > 1 and cells.rows[0] not in options.keep_rows:
        _refuse_second_header(cells, row)
    return names, cells


def _first_full_row(head: list[list[str]], dropped: list[int]) -> int:
    """The number of the first row that is too wide for a title."""
    widths = {
        number: sum(map(bool, row))
        for number, row in enumerate(head, 1)
        if any(row) and number not in dropped
    }
    usual = sorted(widths.values())[len(widths) // 2] if widths else 0
    return next((number for number, width in widths.items() if 2 * width > usual), 1)


def _occurrences(text: str, column: pa.Array) -> int:
    return pc.equal(column, text).true_count


def _is_value(text: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(text)) or text.casefold() in MISSING_MARKERS


def _refuse_data_as_header(names: list[str], cells: Cells, row: int) -> None:
    named = {index: name for index, name in enumerate(names) if name}
    # A header of 0, 1, 2, ... is how a table without names is saved.
    numbering = list(named.values()) in (
        [str(first + index) for index in range(len(named))] for first in (0, 1)
    )
    like_data = sum(
        (_is_value(name) and not numbering) or _occurrences(name, cells.columns[index]) > 0
        for index, name in named.items()
    )
    if 2 * like_data >= len(named):
        raise ValueError(
            f"Row {row} looks like data, not column names: {', '.join(names)[:80]}. Pass "
            f"--no-header if the file has no names, or --header-row {row} if these are they."
        )


def _refuse_second_header(cells: Cells, header_row: int) -> None:
    def is_unlike_data(index: int) -> bool:
        texts = ((column[index].as_py(), column) for column in cells.columns)
        return all(
            not _NUMBER_LIKE.fullmatch(text) and _occurrences(text, column) == 1
            for text, column in texts
            if text
        )

    if is_unlike_data(0) and not is_unlike_data(len(cells.rows) // 2):
        row = cells.rows[0]
        raise ValueError(
            f"Row {row} looks like units or a second header, below the names in row {header_row}. "
            f"Pass --drop-rows {row} to leave it out, --header-row {row} if it has the names, or "
            f"--keep-rows {row} if it is data."
        )
