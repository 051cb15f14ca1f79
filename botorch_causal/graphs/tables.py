"""Graphs as tables of edges, and tables as CSV."""

import os
import re
from typing import TextIO

import networkx as nx
import pandas as pd

from botorch_causal.graphs.files import replace_file

# Leading apostrophes count too, so that the names =x and '=x stay distinct once escaped.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def edge_table(graph: nx.DiGraph) -> pd.DataFrame:
    """A row for each edge: `source`, `target`, then a column for each edge attribute."""
    rows = [{"source": u, "target": v, **data} for u, v, data in graph.edges(data=True)]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["source", "target"])


def write_table(frame: pd.DataFrame, path_or_buffer: str | os.PathLike[str] | TextIO) -> None:
    """Write a table as CSV, without its index, to a UTF-8 file or an open text stream.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. A failed write
    leaves an existing file whole.
    """
    text = csv_text(frame)
    if isinstance(path_or_buffer, str | os.PathLike):
        replace_file(path_or_buffer, text.encode())
    else:
        path_or_buffer.write(text)


def csv_text(frame: pd.DataFrame) -> str:
    """The text that `write_table` writes."""
    safe = frame.map(_as_text).rename(columns=_as_text)
    text = safe.to_csv(index=False, lineterminator="\n")
    # The csv module quotes a carriage return inside a cell only if lines end in one.
    return safe.to_csv(index=False, lineterminator="\r\n") if "\r" in text else text


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
