"""What can be wrong with a column, and gathering the columns that share a fault."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from botorch_causal.data.errors import Fault
from botorch_causal.data.limits import MAX_LEVELS
from botorch_causal.data.names import listing

_AS_CATEGORIES = "if the column holds categories, give it the category dtype."
# For each cause, the finding and Python's remedy.
_WORDING = {
    "missing": (
        "Missing values (NaN) in {}.",
        "Fill them in, or pass missing='drop' to drop those rows.",
    ),
    "empty": ("Only missing values (NaN) in {}.", "Leave these columns out."),
    "infinite": ("Infinite values (inf) in {}.", "Replace them, or make them missing values."),
    "complex": ("Complex data not supported: {}.", "Split each into its real and imaginary parts."),
    "dates": ("Dates, times or durations in {}.", "Leave them out, or turn them into numbers."),
    "text among numbers": (
        "Text among numbers in {}.",
        f"Correct those cells or make them missing values; {_AS_CATEGORIES}",
    ),
    "units": ("Numbers with units or separators in {}.", f"Remove those; {_AS_CATEGORIES}"),
    "decimal mark": (
        "Numbers that may have decimals or thousands in {}.",
        "Convert them, as pandas.read_csv does with decimal= or thousands=.",
    ),
    "constant": ("Constant columns: {}.", "They carry no information; leave them out."),
    "constant in groups": (
        "Constant within every group: {}.",
        "Adjusting for the groups leaves nothing of these columns; leave them out.",
    ),
    "identifier": ("Text that differs in most rows, like an ID, in {}.", "Leave it out."),
    "many categories": (
        f"More than the limit of {MAX_LEVELS:,} categories in {{}}.",
        "Merge the rare ones, or leave the column out.",
    ),
    "copies": ("Copies of a column, up to units or labels: {}.", "Keep one of each."),
    "combination": ("Exact linear combinations: {}.", "Leave out one column of each."),
}


class Flaw(Exception):
    """One column, or one set of columns that repeat each other, cannot be used.

    Args:
        cause: A key of the wording above.
        columns: Their names. In a combination the last is made of the others.
        example: The offending value or a count, if there is one.
    """

    def __init__(self, cause: str, columns: Iterable[Hashable], example: str = "") -> None:
        self.cause, self.columns, self.example = cause, tuple(columns), example

    def __str__(self) -> str:
        *others, last = map(repr, self.columns)
        if self.cause == "combination":
            text = f"{last} of {listing(others)}"
        else:
            text = listing([*others, last], " = ")
        return f"{text} ({self.example})" if self.example else text


def gather(flaws: Iterable[Flaw]) -> list[Fault]:
    """One fault for each cause, naming all its columns."""
    by_cause = defaultdict(list)
    for flaw in flaws:
        by_cause[flaw.cause].append(flaw)
    faults = []
    for cause, alike in by_cause.items():
        finding, remedy = _WORDING[cause]
        columns = tuple(dict.fromkeys(name for flaw in alike for name in flaw.columns))
        found = listing(alike, "; " if len(alike[0].columns) > 1 else ", ")
        faults.append(Fault(cause, columns, finding.format(found), remedy))
    return faults
