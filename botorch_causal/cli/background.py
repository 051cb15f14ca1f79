"""Reading what the user knows besides the data: edges, tiers and interventions."""

import re
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

from botorch_causal.cli.files import read_file
from botorch_causal.cli.tables import TableFile, columns_in, split_names
from botorch_causal.data import Knowledge
from botorch_causal.data.columns import MISSING_MARKERS, tidy_label
from botorch_causal.data.names import listing, locate


def read_knowledge(options: Namespace, table: TableFile) -> Knowledge:
    """The knowledge in `options`. Bans on columns that were left out are moot."""
    names, left_out = table.names, set(table.names).difference(table.frame)

    def in_use(listed: list[str]) -> list:
        return [... if name == "..." else name for name in listed if name not in left_out]

    forbidden = options.forbid + _read_edges(options.forbid_file, options.encoding, names)
    return Knowledge(
        options.require + _read_edges(options.require_file, options.encoding, names),
        [edge for edge in forbidden if left_out.isdisjoint(edge)],
        [in_use(split_names(tier, names)) for tier in options.tier],
        roots=in_use(columns_in(options, "root", names)),
        sinks=in_use(columns_in(options, "sink", names)),
    )


def read_interventions(options: Namespace, table: TableFile) -> list[list[str]] | None:
    """For each row, the variables that were set."""
    if options.interventions is None:
        return None
    names = table.names
    cells = table.aside["interventions"].astype("string").fillna("")
    if options.targets:
        source = str(options.targets)
        listed: dict[str | float, list[str]] = defaultdict(list)
        headings = (options.interventions.casefold(), "condition"), ("target", "targets")
        for _, condition, cell in _read_pairs(options.targets, options.encoding, names, *headings):
            listed[_key(condition)] += _targets(cell, names)
        if absent := [repr(text) for text in cells.unique() if _key(text) not in listed]:
            raise ValueError(
                f"{source} does not list the conditions {listing(absent)}. Add a row for each, "
                "with an empty target where nothing was set."
            )
        targets = {text: listed[_key(text)] for text in cells.unique()}
    else:
        source = f"column {options.interventions!r} (if it holds conditions, pass --targets)"
        targets = {text: _targets(tidy_label(text), names) for text in cells.unique()}
    locate((name for group in targets.values() for name in group), names, source)
    return [[name for name in targets[text] if name in table.frame] for text in cells]


def _key(condition: str) -> str | float:
    """What conditions are matched by, so that 1 and 1.0 are the same."""
    is_number = re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", condition)
    return float(condition) if is_number else tidy_label(condition)


def _targets(cell: str, names: list[str]) -> list[str]:
    if cell not in names and cell.casefold() in {"", "none", *MISSING_MARKERS}:
        return []
    return split_names([cell] if cell in names else cell.split(";"), names)


def _read_edges(paths: list[Path], encoding: str | None, names: list[str]) -> list[list[str]]:
    edges = []
    for path in paths:
        for row, *edge in _read_pairs(path, encoding, names, ("source", "from"), ("target", "to")):
            if not all(edge):
                raise ValueError(f"Row {row} of {path} needs both a source and a target.")
            # The command's own edge tables put an apostrophe before a name such as -log(p).
            edges.append([name if name in names else name.removeprefix("'") for name in edge])
            locate(edges[-1], names, f"row {row} of {path}")
    return edges


def _read_pairs(
    path: Path, encoding: str | None, names: list[str], *sides: tuple[str, ...]
) -> list[tuple]:
    """Each row's number and its cells in two columns, each known by one of a few headings."""
    plain = dict.fromkeys(["sep", "sheet", "header_row", "no_header"])
    cells = read_file(path, Namespace(encoding=encoding, drop_rows=[], keep=[], **plain))
    headings = [str(name).casefold() for name in cells]
    found = [[headings.index(h) for h in side if h in headings] for side in sides]
    if not all(found):
        raise ValueError(f"{path} needs a header row with {sides[0][0]} and {sides[1][0]}.")
    if "" in headings and cells.iloc[:, headings.index("")].isin(names).any():
        raise ValueError(f"The rows of {path} have more fields than its header.")
    pairs = cells.iloc[:, [side[0] for side in found]].astype("string").fillna("")
    return list(pairs.map(tidy_label).itertuples())
