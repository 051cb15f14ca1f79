"""Splitting text into a grid of cells."""

import csv
import re
import sys
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from botorch_causal.data.limits import refuse_oversized
from botorch_causal.data.numerals import TEXT

SPACES = " \t\n\0\xa0\u202f\u3000\ufeff"
# np.savetxt puts "# " before each line of its header, the last of which has the names.
_SAVETXT = re.compile(r"((?:#.*\n)*)# (?!of )(.*)(?=\n[-+.\deinfa,;\t ]+\n)")


def split_text(text: str, separator: str | None) -> tuple[pd.DataFrame, dict[int, str]]:
    """All cells by row number, with "" for none, and the text of the rows that do not fit."""
    text = re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))
    separator = separator or _find_separator(text)
    if header := _SAVETXT.match(text):
        names = header[2] if separator in header[2] else re.sub("[,;\t ]+", separator, header[2])
        text = "\n" * header[1].count("\n") + names + text[header.end() :]
        print("Took the header's leading # for NumPy's comment mark.", file=sys.stderr)
    if separator == " ":  # Aligned columns have runs of spaces.
        text = re.sub(r"(?m)^ +| +$| +(?= )", "", text)
    width = _usual_width(text, separator)[0] or 1
    refuse_oversized(text.count("\n") - 1, width)
    columns, misfits = [str(column) for column in range(width)], {}

    def set_aside(row: Any) -> str:
        misfits[row.number] = row.text
        return "skip"

    lines = {"newlines_in_values": True, "ignore_empty_lines": False}
    table = read_csv(
        pa.BufferReader(text.encode() or b"\n"),
        # Threads would lose the numbers of the rows that do not fit.
        ReadOptions(column_names=columns, use_threads=False, block_size=1 << 24),
        ParseOptions(delimiter=separator, invalid_row_handler=set_aside, **lines),
        # R quotes even plain words, so there a bare NA is a gap and not a label.
        ConvertOptions(
            column_types=dict.fromkeys(columns, pa.large_string()),
            null_values=["NA"],
            strings_can_be_null=bool(re.search(r'(?<!")"[^\W\d]\w*"(?!")', text[:100_000])),
            quoted_strings_can_be_null=False,
        ),
    )
    grid = table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    grid.index = np.setdiff1d(np.arange(len(grid) + len(misfits)) + 1, list(misfits), True)
    last = grid[columns[-1]]
    if misfits:
        rows = [(_fields(line, separator) or [[]])[0] for line in misfits.values()]
        if 1 in misfits and len(rows[0]) == width - 1 > 1 and (last != "").any():
            rows[0].insert(0, "")  # R writes no field above its row names.
        odd = pd.DataFrame(rows, list(misfits), dtype=TEXT).rename(columns=str)
        grid = pd.concat([grid, odd]).sort_index()
    # An unclosed quote in the last field swallows whole rows, and yet its row fits.
    swallowed = f"\n(?:.*{re.escape(separator)}){{{min(width - 1, 9)}}}"
    misfits.update(last[last.str.contains(swallowed, na=False)].to_dict())
    grid = grid.apply(lambda column: column.str.strip(SPACES).fillna(""))
    grid.attrs["separator"] = separator
    return grid, misfits


def _fields(text: str, separator: str) -> list[list[str]]:
    """The first rows of `text`."""
    rows: list[list[str]] = []
    lines = (line[0] for line in islice(re.finditer(".*\n?", text), 200))
    with suppress(csv.Error):  # An open quote makes an endless field, which is reported later.
        rows.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return rows


def _usual_width(text: str, separator: str) -> tuple[int, int]:
    """The commonest number of fields, and how many of the first rows have it."""
    counts = Counter(len(row) for row in _fields(text, separator) if "".join(row).strip(SPACES))
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def _find_separator(text: str) -> str:
    """The mark that splits most rows alike. Commas lose ties, as numbers may hold them too."""
    for marks in ("\t;,|", " "):
        shapes = {mark: _usual_width(text, mark) for mark in marks}
        if agreement := {mark: count for mark, (width, count) in shapes.items() if width > 1}:
            return max(agreement, key=agreement.__getitem__)
    return ","
