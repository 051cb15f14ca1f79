"""Saving a run as it goes, so that the same call can resume it."""

import io
import os
import time
import zipfile
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from botorch_causal.data import Table
from botorch_causal.graphs.files import replace_file
from botorch_causal.scores import CallableScore, Score

FORMAT, VERSION = "botorch_causal checkpoint", 1
_LEAST_INTERVAL = 1.0
_N_RESCORED = 4


class CheckpointError(ValueError):
    """A checkpoint cannot be resumed or saved. The last good file is left as it was."""


class Checkpoint:
    """A file with the score's cache and a snapshot of the loop.

    Runs are deterministic, so whatever came after the snapshot is redone from cached fits. A
    save is made at most once a second, and saves take at most a twentieth of the time.

    Args:
        path: The file. If it exists it is checked, and its cache is loaded into `score`.
        score: The fitted score.
        settings: Plain values that a resumed run must share.
        seed: The run's seed, used unless the file has one.

    Attributes:
        snapshot: What `note` last stored, or None.
    """

    def __init__(
        self, path: str | os.PathLike[str], score: Score, settings: dict[str, Any], seed: int
    ) -> None:
        self.path, self.score, self.settings, self.seed = Path(path), score, settings, seed
        self.snapshot: dict[str, Any] | None = None
        self._data = _fingerprint(score.table)
        self._save_due = self._snapshot_due = 0.0
        if self.path.exists():
            self._resume(self._read())
        else:
            self.save()  # A path that cannot be written fails now, not after the first fits.

    def note(self, take_snapshot: Callable[[], dict[str, Any]], force: bool = False) -> None:
        """Between two steps of the loop: store a snapshot if one is due."""
        if force or time.monotonic() >= self._snapshot_due:
            self.snapshot = take_snapshot()
            self.save()
            self._snapshot_due = self._save_due

    def save_if_due(self) -> None:
        if time.monotonic() >= self._save_due:
            self.save()

    def save(self) -> None:
        import torch

        started, buffer = time.monotonic(), io.BytesIO()
        content = {
            "format": FORMAT,
            "version": VERSION,
            "data": self._data,
            "settings": self.settings,
            "seed": self.seed,
            "cache": {name: torch.from_numpy(x) for name, x in self.score.state_dict().items()},
            "snapshot": self.snapshot,
        }
        torch.save(content, buffer)
        try:
            replace_file(self.path, buffer.getvalue())
        except OSError as error:
            raise CheckpointError(
                f"cannot save the checkpoint {self.path}: {error.strerror}. Any earlier save is "
                "intact, and the same call resumes from it."
            ) from error
        now = time.monotonic()
        self._save_due = now + max(_LEAST_INTERVAL, 20 * (now - started))

    def _read(self) -> dict[str, Any]:
        import torch

        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip() is not None:  # torch does not check the archive's CRCs.
                    raise zipfile.BadZipFile("a checksum differs")
            content = torch.load(self.path, map_location="cpu", weights_only=True)
        except OSError as error:
            raise self._refusal(f"it cannot be read ({error.strerror})") from error
        except Exception as error:
            raise self._refusal("it is cut off, damaged or not a checkpoint") from error
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise self._refusal("it is not a botorch_causal checkpoint")
        if content["version"] != VERSION:
            raise self._refusal(
                f"it has format version {content['version']} and this release reads {VERSION}, so "
                "upgrade botorch_causal"
            )
        return content

    def _resume(self, content: dict[str, Any]) -> None:
        if content["data"] != self._data:
            raise self._refusal("it was made from other data")
        if changes := [
            f"{name} was {value!r} and is now {self.settings.get(name)!r}"
            for name, value in content["settings"].items()
            if value != self.settings.get(name)
        ]:
            raise self._refusal(f"it was made with other settings ({'; '.join(changes)})")
        self.score.load_state_dict(content["cache"])
        self._rescore()
        self.seed, self.snapshot = content["seed"], content["snapshot"]

    def _rescore(self) -> None:
        """Fit a few cached families again, from the smallest to the largest."""
        families = sorted(self.score.cache, key=lambda family: len(family[1]))
        # Built-in scores may round differently on another processor.
        tolerance = 1e-9 if isinstance(self.score, CallableScore) else 1e-4
        count = min(_N_RESCORED, len(families))
        for index in np.linspace(0, len(families) - 1, count).astype(int):
            family = families[index]
            then, (now,) = self.score.cache[family], self.score.compute([family])
            if not np.isclose(now, then, rtol=tolerance, atol=tolerance):
                raise self._refusal(
                    f"the score has changed ({self.score.describe(family)} scored {then} and now "
                    f"scores {now})"
                )

    def _refusal(self, cause: str) -> CheckpointError:
        return CheckpointError(
            f"cannot resume from {self.path}: {cause}. To start afresh, give another path."
        )


def _fingerprint(table: Table) -> str:
    digest = sha256(repr([str(name) for name in table.names]).encode())
    for array in (table.values, table.labelled, table.positions, table.intervened):
        if array is not None:
            digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()
