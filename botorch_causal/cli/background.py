"""Reading what the user knows besides the data: edges, tiers and interventions."""

import re
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from botorch_causal.cli.arguments import tidy_name
from botorch_causal.cli.grids import open_grid
from botorch_causal.cli.tables import TableFile, split_names
from botorch_causal.data import Knowledge
from botorch_causal.data.columns import MISSING_MARKERS
from botorch_causal.data.names import listing, locate


def read_knowledge(options: Namespace, table: TableFile) -> Knowledge:
    """The edges and tiers in `options`. Bans on columns that were left out are moot."""
    names = [*table.frame.columns, *table.dropped]
    required = options.require + _read_edges(options.require_file, options.encoding, names)
    forbidden = options.forbid + _read_edges(options.forbid_file, options.encoding, names)
    tiers = [split_names(tier, names) for tier in options.tier]
    if len(tiers) == 1:
        raise ValueError("One tier forbids nothing. Give --tier once for each, earliest first.")
    return Knowledge(
        required,
        [edge for edge in forbidden if not set(edge) & set(table.dropped)],
        [[name for name in tier if name not in table.dropped] for tier in tiers],
    )


def read_interventions(options: Namespace, table: TableFile) -> list[list[str]] | None:
    """For each row, the variables that were set."""
    if table.conditions is None:
        return None
    names = [*table.frame.columns, *table.dropped]
    conditions = list(dict.fromkeys(table.conditions))
    if options.targets:
        source = str(options.targets)
        listed: dict[str | float, list[str]] = defaultdict(list)
        headings = (options.interventions.casefold(), "condition"), ("target", "targets")
        for _, condition, cell in _read_pairs(options.targets, options.encoding, *headings):
            listed[_key(condition)] += _targets(cell, names)
        if absent := [repr(text) for text in conditions if _key(text) not in listed]:
            raise ValueError(
                f"{source} does not list the conditions {listing(absent)}. Add a row for each, "
                "with an empty target where nothing was set."
            )
        targets = {text: listed[_key(text)] for text in conditions}
    else:
        source = f"column {options.interventions!r} (if it holds conditions, pass --targets)"
        targets = {text: _targets(text, names) for text in conditions}
    locate((name for group in targets.values() for name in group), names, source)
    for group in targets.values():
        group[:] = [name for name in group if name not in table.dropped]
    return [targets[text] for text in table.conditions]


def _key(condition: str) -> str | float:
    """What conditions are matched by, so that 1 and 1.0 are the same."""
    is_number = re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", condition)
    return float(condition) if is_number else tidy_name(condition)


def _targets(cell: str, names: list[str]) -> list[str]:
    cell = tidy_name(cell)
    if cell not in names and cell.casefold() in {"", "none", *MISSING_MARKERS}:
        return []
    return split_names([cell] if cell in names else cell.split(";"), names)


def _read_edges(paths: list[Path], encoding: str, names: list[str]) -> list[list[str]]:
    edges = []
    for path in paths:
        for row, *edge in _read_pairs(path, encoding, ("source", "from"), ("target", "to")):
            if not all(edge):
                raise ValueError(f"Row {row} of {path} needs both a source and a target.")
            # The command's own edge tables put an apostrophe before a name such as -log(p).
            edge = [name if name in names else name.removeprefix("'") for name in edge]
            if not set(edge).issubset(names):
                locate(edge, names, f"row {row} of {path}")
            edges.append(edge)
    return edges


def _read_pairs(
    path: Path, encoding: str, first: tuple[str, ...], second: tuple[str, ...]
) -> list[tuple[int, str, str]]:
    """Each row's number and its cells in two columns, each known by one of a few headings."""
    grid = open_grid(path, encoding)
    for number, row in enumerate(grid.head, 1):
        headings = [cell.casefold() for cell in row]
        found = [[headings.index(h) for h in side if h in headings] for side in (first, second)]
        if not all(found):
            continue
        cells = grid.body(number)
        columns = [[tidy_name(cell) for cell in column.to_pylist()] for column in cells.columns]
        if any(map(any, columns[len(row) :])):
            raise ValueError(f"The rows of {path} have more fields than its header.")
        columns += [[""] * len(cells.rows)] * (len(row) - len(columns))
        return list(zip(cells.rows, columns[found[0][0]], columns[found[1][0]], strict=True))
    raise ValueError(f"{path} needs a header row with the columns {first[0]} and {second[0]}.")
