"""Running the command, and turning failures into messages and exit codes."""

import os
import sys
import warnings
from collections.abc import Sequence

from botorch_causal.cli.arguments import parse_arguments

_DROP = "Leave them out with --drop."
_AS_LABELS = "or pass --labels if the column holds categories."
# By the cause of a fault, where the library's remedy is in Python's terms.
_REMEDIES = {
    **dict.fromkeys(["empty", "constant", "constant in groups", "identifier", "nested"], _DROP),
    **dict.fromkeys(["copies", "combination"], "Leave out one column of each with --drop."),
    "missing": "Fill them in, or pass --missing drop to drop those rows.",
    "dropped rows": "Leave those columns out with --drop, or fill them in.",
    "infinite": "Replace them, or make them missing values with --na inf.",
    "dates": "Leave them out with --drop, or turn them into numbers.",
    "many categories": "Merge the rare ones, or leave the column out with --drop.",
    "text among numbers": f"Correct those cells, make them missing values with --na, {_AS_LABELS}",
    "units": f"Remove those, {_AS_LABELS}",
    "decimal mark": "Name the decimal mark with --decimal . or --decimal ,",
    "duplicate rows": "Keep each row once; if the repeats are real, pass counts in --weights.",
    "duplicate records": "Keep one row for each record, or --drop these columns and name the "
    "record's ID in --groups. If every row is a real observation, give --weights a column of ones.",
    "time order": "Use differences between rows, or rows that lie far apart. If they come in "
    "batches or by subject, pass --groups; if they really are independent, shuffle them.",
    "unsuited columns": "Leave them out with --drop, or pass --scoring auto.",
    "single tier": "Add --tier ... for the other columns, before or after it.",
    "parent limit": "Raise --max-parents, or require fewer edges.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `botorch-causal` command.

    Args:
        argv: The words after the command's name; by default, the process's own.

    Returns:
        The exit code: 0 on success, 1 after an error and 130 after Ctrl-C.

    Example:
        >>> main(["discover", "no-such-file.csv"])
        1
    """
    options = parse_arguments(argv)
    try:
        # Imported late, so that --help and usage errors answer at once.
        from botorch_causal.cli.discover import discover

        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            discover(options)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # Python flushes standard output again on exit, which would fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        print(f"error: {_explain(error)}", file=sys.stderr)
        return 1
    return 0


def _show_warning(message: Warning | str, *where: object, **options: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _explain(error: Exception) -> str:
    from botorch_causal.data import TableError

    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows, columns or --jobs."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return error.worded(_REMEDIES) if isinstance(error, TableError) else str(error)
