"""Reading the user's table of data."""

import logging
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from botorch_causal.cli.arguments import tidy_name
from botorch_causal.cli.extras import refuse_totals, without_index
from botorch_causal.cli.grids import Cells, open_grid, readable_as, trimmed
from botorch_causal.cli.headers import split_header
from botorch_causal.cli.values import read_values
from botorch_causal.data.limits import refuse_oversized
from botorch_causal.data.names import listing, locate

log = logging.getLogger(__name__)


@dataclass
class TableFile:
    """What a file of data holds.

    Attributes:
        frame: The variables, indexed by row number in the file.
        conditions: The text of the column of interventions, if one was named.
        dropped: The columns that the user left out.
    """

    frame: pd.DataFrame
    conditions: list[str] | None
    dropped: list[str]


def read_table(options: Namespace) -> TableFile:
    """Read `options.table`, or raise a `ValueError` that names the option to settle it."""
    if options.table.suffix.lower() in (".parquet", ".pq"):
        names, cells = _read_parquet(options.table, options.keep)
        cells, separator = cells.where(~np.isin(cells.rows, options.drop_rows)), None
    else:
        grid = open_grid(options.table, options.encoding, options.sep, options.sheet)
        (names, cells), separator = split_header(grid, options), grid.separator
        del grid  # It holds the whole file.
    if len(names) < 2:
        raise ValueError(
            f"Found only one column in {options.table}. Name the separator with --sep."
        )
    # "Unnamed: 0" is what pandas makes of an index that was saved, read and saved again.
    blank = [index for index, name in enumerate(names) if not name or name.startswith("Unnamed: ")]
    names = [name or f"column{number}" for number, name in enumerate(names, 1)]
    unnamed = [names[index] for index in blank]
    options = Namespace(**vars(options))
    for option in ("drop", "keep", "labels"):
        setattr(options, option, split_names(getattr(options, option), names))
        locate(getattr(options, option), names, f"--{option}")
    counts = Counter(name for name in names if name not in options.drop)
    if repeated := [repr(name) for name, count in counts.items() if count > 1]:
        raise ValueError(
            f"Duplicate column names: {listing(repeated)}. Rename them in the file; if the names "
            "are in another row, pass --header-row."
        )

    columns = dict(zip(names, cells.columns, strict=True))
    conditions = None
    if options.interventions is not None:
        locate([options.interventions], names, "--interventions")
        conditions = columns[options.interventions].cast(pa.string()).fill_null("").to_pylist()
    aside = [*options.drop, options.interventions]
    variables = {name: column for name, column in columns.items() if name not in aside}
    if nested := [repr(name) for name in variables if pa.types.is_nested(columns[name].type)]:
        raise ValueError(f"Lists or records in {listing(nested)}. Leave them out.")
    frame = pd.DataFrame(read_values(variables, separator, options), index=cells.rows, copy=False)
    refuse_totals(frame, cells.columns, options.keep_rows)
    frame = without_index(frame, unnamed, options.keep + options.labels)
    return TableFile(frame, conditions, options.drop)


def split_names(given: Sequence[str], names: Sequence[str]) -> list[str]:
    """`given`, with each that is not a column's name split at its commas."""
    return [
        part.strip() for text in given for part in ([text] if text in names else text.split(","))
    ]


def _read_parquet(path: Path, kept: list[str]) -> tuple[list[str], Cells]:
    with path.open("rb") as file:
        with readable_as(path, "a Parquet file"):
            parquet = pyarrow.parquet.ParquetFile(file)
        refuse_oversized(parquet.metadata.num_rows, len(parquet.schema_arrow))
        with readable_as(path, "a Parquet file"):
            table = parquet.read()
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    names, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in index and name not in kept:
            log.info(f"Left out the saved index {name!r}; --keep {name!r} keeps it.")
            continue
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        is_text = kind in (pa.string(), pa.large_string(), pa.string_view())
        column = column.cast(pa.large_string() if is_text else kind).combine_chunks()
        names.append(tidy_name(name))
        columns.append(trimmed(column) if is_text else column)
    return names, Cells(columns, np.arange(len(table)) + 1)
