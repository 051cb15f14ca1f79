"""A file of plain values that is replaced atomically and loads without running code."""

import io
import os
import time
import zipfile
from pathlib import Path
from typing import Any

from botorch_causal.graphs.files import remove_drafts, replace_file

FORMAT, VERSION = "botorch_causal checkpoint", 2
_LEAST_INTERVAL, _WORK_PER_SAVE = 1.0, 20


class CheckpointError(ValueError):
    """A checkpoint cannot be resumed or saved. The last good file is left as it was."""


class CheckpointFile:
    """Reads and writes a dict of tensors and plain values, with a format name and a version.

    Args:
        path: The file, which need not exist yet.

    Attributes:
        due: The `time.monotonic()` before which another save is not worth its time: saves come
            at most once a second, and take at most a twentieth of the time.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     file = CheckpointFile(f"{folder}/run.checkpoint")
        ...     file.write({"step": 3})
        ...     file.read()["step"]
        3
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be a file's path or None, not {path!r}")
        self.path = Path(path).expanduser().absolute()
        self.due = 0.0

    def read(self) -> dict[str, Any] | None:
        """The file's content, or None if there is no file. `first_version` is that of its start."""
        if not self.path.exists():
            return None
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip() is not None:  # torch does not check the archive's CRCs.
                    raise zipfile.BadZipFile("a checksum differs")
            content = loaded(self.path.read_bytes())
        except OSError as error:
            raise self.refusal(f"it cannot be read ({error.strerror})") from error
        except Exception as error:
            raise self.refusal("it is cut off, damaged or not a checkpoint") from error
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise self.refusal("it is not a botorch_causal checkpoint")
        if content["version"] not in range(1, VERSION + 1):
            raise self.refusal(
                f"it has format version {content['version']} and this release reads up to "
                f"{VERSION}, so upgrade botorch_causal"
            )
        return {"first_version": content["version"]} | content

    def write(self, content: dict[str, Any]) -> None:
        """Replace the file."""
        started = time.monotonic()
        try:
            replace_file(self.path, dumped(content | {"format": FORMAT, "version": VERSION}))
        except OSError as error:
            raise CheckpointError(
                f"cannot save the checkpoint {self.path}: {error.strerror}. Any earlier save is "
                "intact, and the same call resumes from it."
            ) from error
        if not self.due:  # The first save clears what a killed process left.
            remove_drafts(self.path)
        now = time.monotonic()
        self.due = now + max(_LEAST_INTERVAL, _WORK_PER_SAVE * (now - started))

    def refusal(self, cause: str) -> CheckpointError:
        """The error for a file that this run cannot resume from."""
        return CheckpointError(
            f"cannot resume from {self.path}: {cause}. To start afresh, give another path."
        )


def dumped(content: dict[str, Any]) -> bytes:
    """Tensors and plain values as bytes."""
    import torch

    buffer = io.BytesIO()
    torch.save(content, buffer)
    return buffer.getvalue()


def loaded(stored: bytes) -> Any:
    """The inverse of `dumped`. No code in the bytes is run."""
    import torch

    return torch.load(io.BytesIO(stored), map_location="cpu", weights_only=True)
