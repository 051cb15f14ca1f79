"""The command's options. Only the standard library is imported here."""

import argparse
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

SCORINGS = [
    "auto",
    "linear",
    "linear-ev",
    "gp",
    "gp-paper",
    "basis",
    "bge",
    "logistic",
    "discrete",
    "bdeu",
    "mixed",
]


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
    discover.add_argument(
        "table", metavar="TABLE", type=Path, help="a CSV, TSV, Parquet or xlsx file"
    )
    _add_output(discover.add_argument_group("output").add_argument)
    _add_search(discover.add_argument_group("search").add_argument)
    _add_knowledge(discover.add_argument_group("knowledge and interventions").add_argument)
    _add_reading(discover.add_argument_group("reading the table").add_argument)

    options = parser.parse_args(argv)
    for name in ("max_evals", "device", "checkpoint"):
        if options.search == "order" and getattr(options, name) is not None:
            discover.error(f"--{name.replace('_', '-')} does not apply to --search order")
    if options.targets and options.interventions is None:
        discover.error("--targets needs --interventions, the column that holds the conditions")
    if options.no_header and options.header_row:
        discover.error("--no-header and --header-row contradict each other")
    if options.jobs == 0:
        discover.error("--jobs must be 1 or more, or -1 for all cores")
    return options


def _add_output(add: Callable[..., Any]) -> None:
    add("--out", metavar="FILE", type=Path, help="also save the graph: .csv, .graphml, .gml, .dot")
    add("--plot", metavar="FILE", type=Path, help="draw the graph: .png, .svg, .pdf")
    add(
        "--bootstrap",
        metavar="N",
        type=_at_least(1),
        help="search N subsamples too, and add how often each edge appears",
    )
    add("--quiet", action="store_true", help="show no progress and no notes")


def _add_search(add: Callable[..., Any]) -> None:
    add(
        "--scoring",
        metavar="NAME",
        choices=SCORINGS,
        default="auto",
        help="%(choices)s (default: auto, chosen from the data)",
    )
    add(
        "--search",
        choices=["drbo", "order", "paper"],
        default="drbo",
        help="Bayesian optimisation (default), order search alone, or DrBO as published",
    )
    add("--seed", metavar="N", type=_at_least(0), default=0, help="fixes the result (default: 0)")
    add("--max-evals", metavar="N", type=_at_least(1), help="the most DAGs that DrBO scores")
    add("--max-parents", metavar="N", type=_at_least(0), help="the most parents of a variable")
    add("--time-limit", metavar="SECONDS", type=_seconds, help="stop each search after this long")
    add("--jobs", metavar="N", type=int, help="parallel workers; -1 for all cores")
    add("--device", help="where DrBO's models run, such as cuda")
    add("--checkpoint", metavar="FILE", type=Path, help="save progress here, and resume from it")


def _add_knowledge(add: Callable[..., Any]) -> None:
    for verb, rule in (("require", "must"), ("forbid", "must not")):
        add(
            f"--{verb}",
            metavar=("SOURCE", "TARGET"),
            nargs=2,
            type=tidy_name,
            action="append",
            default=[],
            help=f"an edge that {rule} appear; repeat for more",
        )
        add(
            f"--{verb}-file",
            metavar="FILE",
            type=Path,
            action="append",
            default=[],
            help="a table of such edges, with columns source and target",
        )
    add(
        "--tier",
        metavar="COLUMN",
        nargs="+",
        type=tidy_name,
        action="append",
        default=[],
        help="repeat, earliest tier first; no edge goes back to an earlier tier",
    )
    add(
        "--interventions",
        metavar="COLUMN",
        type=tidy_name,
        help="the column that names the variables set in each row, or the row's condition",
    )
    add(
        "--targets",
        metavar="FILE",
        type=Path,
        help="a table of what each condition sets, with columns condition and target",
    )


def _add_reading(add: Callable[..., Any]) -> None:
    def add_list(flag: str, metavar: str, kind: Callable[[str], Any], purpose: str) -> None:
        add(flag, metavar=metavar, type=kind, nargs="+", action="extend", default=[], help=purpose)

    add_list("--drop", "COLUMN", tidy_name, "columns to leave out")
    add_list(
        "--keep", "COLUMN", tidy_name, "columns that are variables though they look like an index"
    )
    add_list(
        "--labels", "COLUMN", tidy_name, "columns of categories, taken exactly as they are spelled"
    )
    add_list("--drop-rows", "ROW", _at_least(1), "rows to leave out; the file's first row is 1")
    add_list("--keep-rows", "ROW", _at_least(1), "rows that are data though they look like totals")
    add_list("--na", "TEXT", tidy_name, "what else stands for a missing value, in any column")
    add(
        "--missing",
        choices=["error", "drop"],
        default="error",
        help="refuse missing values (default), or drop their rows",
    )
    add("--header-row", metavar="ROW", type=_at_least(1), help="the row with the column names")
    add("--no-header", action="store_true", help="there are no names; use x1, x2, ...")
    add("--sep", metavar="CHAR", type=_separator, help="the field separator, or tab")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark: . or ,")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", default="utf-8-sig", help="of text files, such as cp1252 (default: UTF-8)")


def _at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return int(text)

    return integer


def _seconds(text: str) -> float:
    try:
        if float(text) > 0:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("must be a positive number of seconds")


def _separator(text: str) -> str:
    separator = "\t" if text in ("tab", r"\t") else text
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError("must be one ASCII character, or tab")
    return separator


def tidy_name(text: str) -> str:
    """`text` without outer spaces, and with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", text.strip())
