"""Running the command, and turning failures into messages and exit codes."""

import os
import re
import sys
import warnings
from collections.abc import Sequence

from botorch_causal.cli.arguments import parse_arguments

_KEYWORD = re.compile(r"\b(missing|scoring|max_parents|max_evals|time_limit|device)='?([\w.:-]+)'?")
_REMEDIES = {
    r"[Ll]eave (it|them|the column|these columns) out|Leave out one column of each": "--drop",
    "make them missing values": "--na",
    "spell them all as text": "--labels",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run `botorch-causal` with `argv` (default: the process's own), and return the exit code."""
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
    """The error's message, with the library's keywords and remedies spelled as options."""
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows, columns or --jobs."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    message = _KEYWORD.sub(lambda match: f"--{match[1].replace('_', '-')} {match[2]}", str(error))
    for remedy, option in _REMEDIES.items():
        message = re.sub(remedy, rf"\g<0> ({option})", message)
    return message
