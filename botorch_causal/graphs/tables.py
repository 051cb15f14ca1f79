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
    """A graph's edges as a DataFrame.

    Args:
        graph: Such as `causal_graph_`.

    Returns:
        A row for each edge: `source`, `target`, then a column for each edge attribute.

    Example:
        >>> edge_table(nx.DiGraph([("dose", "pain", {"oriented": True})]))
          source target  oriented
        0   dose   pain      True
    """
    rows = [{"source": u, "target": v, **data} for u, v, data in graph.edges(data=True)]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["source", "target"])


def write_table(frame: pd.DataFrame, path_or_buffer: str | os.PathLike[str] | TextIO) -> None:
    """Write a table as CSV, without its index, to a UTF-8 file or an open text stream.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. A failed write
    leaves an existing file whole.

    Args:
        frame: The table.
        path_or_buffer: Where it goes.

    Example:
        >>> import sys
        >>> write_table(pd.DataFrame({"name": ["=A1", "b"], "gain": [-1, 2]}), sys.stdout)
        name,gain
        '=A1,-1
        b,2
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
