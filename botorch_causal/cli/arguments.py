"""The command's options. Only the standard library is imported here."""

import argparse
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

SCORINGS = ["auto", "flexible", "linear", "linear-ev", "gp", "gp-paper", "basis", "bge", "logistic"]
SCORINGS += ["discrete", "bdeu", "mixed"]


def _number(kind: type, allowed: Callable[[Any], bool], wanted: str) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not allowed(kind(text)):
            raise argparse.ArgumentTypeError(f"must be {wanted}")
        return kind(text)

    return number


def _name(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _separator(text: str) -> str:
    separator = "\t" if text in ("tab", r"\t") else text
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError("must be one ASCII character, or tab")
    return separator


_SWITCH: dict[str, Any] = {"action": "store_true"}
_MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_AGAIN: dict[str, Any] = {"action": "append", "default": []}
_FILE = {"metavar": "FILE", "type": Path}
_COLUMN = {"metavar": "COLUMN", "type": _name}
_EDGE = {"metavar": ("SOURCE", "TARGET"), "nargs": 2, "type": _name} | _AGAIN
_WHOLE = {"metavar": "N", "type": _number(int, lambda n: n >= 0, "0 or more")}
_COUNT = {"metavar": "N", "type": _number(int, lambda n: n >= 1, "1 or more")}
_JOBS = {"metavar": "N", "type": _number(int, bool, "1 or more, or -1 for all cores")}
_SECONDS = {"metavar": "SECONDS", "type": _number(float, lambda s: s > 0, "positive")}
_ROW = _COUNT | {"metavar": "ROW"}
_SCORING = {"metavar": "NAME", "choices": SCORINGS, "default": "auto"}
_SEARCH = {"choices": ["drbo", "order", "paper"], "default": "drbo"}
_MISSING = {"choices": ["error", "drop"], "default": "error"}

_OPTIONS: dict[str, list[tuple[str, dict[str, Any], str]]] = {
    "output": [
        ("--out", _FILE, "also save the graph: .csv, .graphml, .gml, .dot"),
        ("--plot", _FILE, "draw the graph: .png, .svg, .pdf"),
        ("--bootstrap", _COUNT, "search N subsamples too, and add how often each edge appears"),
        ("--quiet", _SWITCH, "show no progress and no notes"),
    ],
    "search": [
        ("--scoring", _SCORING, "%(choices)s (default: auto)"),
        (
            "--search",
            _SEARCH,
            "Bayesian optimisation (default), order search, or DrBO as published",
        ),
        ("--seed", _WHOLE | {"default": 0}, "fixes the result (default: 0)"),
        ("--max-evals", _COUNT, "the most DAGs that DrBO scores"),
        ("--max-parents", _WHOLE, "the most parents of a variable"),
        ("--time-limit", _SECONDS, "stop each search after this long"),
        ("--jobs", _JOBS, "parallel workers; -1 for all cores"),
        ("--device", {}, "where DrBO's models run, such as cuda"),
        ("--checkpoint", _FILE, "save progress here, and resume from it"),
    ],
    "what you know": [
        ("--root", _COLUMN | _MANY, "columns that no other causes"),
        ("--sink", _COLUMN | _MANY, "columns that cause no other"),
        ("--tier", _COLUMN | _MANY | _AGAIN, "repeat, earliest first; ... is every other column"),
        ("--require", _EDGE, "an edge that must appear; repeat for more"),
        ("--forbid", _EDGE, "an edge that must not appear; repeat for more"),
        ("--require-file", _FILE | _AGAIN, "required edges, in columns source and target"),
        ("--forbid-file", _FILE | _AGAIN, "forbidden edges, in columns source and target"),
        ("--groups", _COLUMN, "the column with each row's batch, site or condition"),
        ("--weights", _COLUMN, "the column with how often each row was observed"),
        ("--interventions", _COLUMN, "the column with the variables set in each row"),
        ("--targets", _FILE, "if that column has conditions: a table of condition and target"),
    ],
    "reading the table": [
        ("--drop", _COLUMN | _MANY, "columns to leave out"),
        ("--keep", _COLUMN | _MANY, "columns that are variables though they look like an index"),
        ("--labels", _COLUMN | _MANY, "columns of categories, taken exactly as they are spelled"),
        ("--drop-rows", _ROW | _MANY, "rows to leave out; the file's first row is 1"),
        ("--keep-rows", _ROW | _MANY, "rows that are data though they look like totals"),
        ("--na", _COLUMN | _MANY | {"metavar": "TEXT"}, "what else stands for a missing value"),
        ("--missing", _MISSING, "refuse missing values (default), or drop their rows"),
        ("--header-row", _ROW, "the row with the column names"),
        ("--no-header", _SWITCH, "there are no names; use x1, x2, ..."),
        ("--sep", {"metavar": "CHAR", "type": _separator}, "the field separator, or tab"),
        ("--decimal", {"metavar": "MARK", "choices": [".", ","]}, "the decimal mark: . or ,"),
        ("--sheet", {"metavar": "NAME"}, "the sheet of a workbook"),
        ("--encoding", {}, "of text that is not UTF-8, UTF-16 or Windows-1252"),
    ],
}


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """The options in `argv`. Exits with a usage message if they are wrong."""
    parser = argparse.ArgumentParser(
        prog="botorch-causal", description="Causal discovery by Bayesian optimisation."
    )
    discover = parser.add_subparsers(required=True).add_parser(
        "discover",
        usage="%(prog)s TABLE [options]",
        prog="botorch-causal discover",
        help="learn a causal graph from a table",
        description="Learn a causal graph from a table. Its edges go to standard output as CSV, "
        "and progress and messages to standard error.",
    )
    formats = "a text, xlsx, Parquet, Feather or Stata file, or - for standard input"
    discover.add_argument("table", metavar="TABLE", type=Path, help=formats)
    for title, rows in _OPTIONS.items():
        group = discover.add_argument_group(title)
        for flag, kind, purpose in rows:
            group.add_argument(flag, help=purpose, **kind)

    options = parser.parse_args(argv)
    for name in ("max_evals", "device", "checkpoint"):
        if options.search == "order" and getattr(options, name) is not None:
            discover.error(f"--{name.replace('_', '-')} does not apply to --search order")
    if options.targets and options.interventions is None:
        discover.error("--targets needs --interventions, the column that holds the conditions")
    if options.no_header and options.header_row:
        discover.error("--no-header and --header-row contradict each other")
    return options
