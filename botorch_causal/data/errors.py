"""Refusals that carry their cause and columns, so that each interface can word the remedy."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """One reason why a table cannot be used.

    Attributes:
        cause: A short key, such as `"missing"` or `"constant"`. `docs/tables.md` lists them.
        columns: The columns at fault; empty if the fault is the whole table's.
        finding: What is wrong, in words that suit any interface.
        remedy: What to do about it in Python.

    Example:
        >>> Fault("constant", ("site",), "Constant columns: 'site'.", "Leave them out.").columns
        ('site',)
    """

    cause: str
    columns: tuple[Hashable, ...]
    finding: str
    remedy: str


class TableError(ValueError):
    """A table, or the knowledge about it, cannot be used.

    Args:
        faults: All that were found. The message has a line for each.

    Example:
        >>> from botorch_causal.data import check_table
        >>> try:
        ...     check_table({"dose": range(20), "site": ["A"] * 20})
        ... except TableError as error:
        ...     [(fault.cause, fault.columns) for fault in error.faults]
        [('constant', ('site',))]
    """

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return self.worded({})

    def worded(self, remedies: Mapping[str, str]) -> str:
        """The message, with `remedies` in place of Python's for the causes that it has."""
        return "\n".join(f"{f.finding} {remedies.get(f.cause, f.remedy)}" for f in self.faults)
