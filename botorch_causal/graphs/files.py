"""Writing a file without risking the one that is already there."""

import os
import shutil
import tempfile
from hashlib import sha256
from pathlib import Path


def replace_file(path: str | os.PathLike[str], content: bytes) -> None:
    """Write `content` to `path`, so that a failure at any point leaves an existing file whole.

    Args:
        path: A file, which keeps its permissions, or a pipe or device.
        content: All that it is to hold.

    Example:
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     replace_file(Path(folder, "notes.txt"), b"new")
        ...     Path(folder, "notes.txt").read_text()
        'new'
    """
    path = Path(path)
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        path.write_bytes(content)
        return
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=_draft_prefix(target)) as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:  # name the caller's file, not the draft
        raise OSError(error.errno, error.strerror, str(path)) from error


def remove_drafts(path: Path) -> None:
    """Delete what `replace_file` left beside `path` in a process that was killed."""
    target = path.resolve()
    for folder in target.parent.glob(f"{_draft_prefix(target)}*"):
        shutil.rmtree(folder, ignore_errors=True)


def _draft_prefix(target: Path) -> str:
    # A digest, since the name itself may be as long as a name can be.
    return f".draft-{sha256(os.fsencode(target.name)).hexdigest()[:12]}-"
