"""Saving a run as it goes, so that the same call can resume it."""

import io
import os
import time
import warnings
import zipfile
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from botorch_causal.data import Table
from botorch_causal.graphs.files import remove_drafts, replace_file
from botorch_causal.scores import CallableScore, Score

FORMAT, VERSION = "botorch_causal checkpoint", 1
_LEAST_INTERVAL, _WORK_PER_SAVE = 1.0, 20
_N_RESCORED = 4
# A random score may miss its stored value by this many times the range of three new ones.
_NOISE_MARGIN = 30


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
    """

    def __init__(
        self, path: str | os.PathLike[str], score: Score, settings: dict[str, Any], seed: int
    ) -> None:
        self.path = Path(path).expanduser().absolute()
        self.score, self.settings, self.seed = score, settings, seed
        self._snapshot = b""
        self._data = _fingerprint(score.table)
        self._save_due = self._snapshot_due = 0.0
        if self.path.exists():
            self._resume(self._read())
        else:
            self.save()  # A path that cannot be written fails now, not after the first fits.
        remove_drafts(self.path)

    def restore(self, load: Callable[[dict[str, Any]], None]) -> bool:
        """Give `load` the last snapshot, if there is one. False if it failed midway.

        The snapshot only saves time, so one that today's parts cannot take, as after an upgrade,
        is dropped. The caller then starts again with new parts, and the cached fits still serve.
        """
        try:
            if self._snapshot:
                load(_loaded(self._snapshot))
        except Exception as error:
            self._snapshot = b""
            warnings.warn(
                f"The search state in {self.path} does not suit this release or these parts "
                f"({type(error).__name__}). The search starts again, and keeps every stored fit.",
                stacklevel=2,
            )
            return False
        return True

    def note(self, take_snapshot: Callable[[], dict[str, Any]], force: bool = False) -> None:
        """Between two steps of the loop: store a snapshot if one is due."""
        if force or time.monotonic() >= self._snapshot_due:
            self._snapshot = _dumped(take_snapshot())
            self.save()
            self._snapshot_due = self._save_due

    def save_if_due(self) -> None:
        if time.monotonic() >= self._save_due:
            self.save()

    def save(self) -> None:
        import torch

        started = time.monotonic()
        content = {
            "format": FORMAT,
            "version": VERSION,
            "data": self._data,
            "settings": self.settings,
            "seed": self.seed,
            "cache": {name: torch.from_numpy(x) for name, x in self.score.state_dict().items()},
            "snapshot": torch.tensor(np.frombuffer(self._snapshot, dtype=np.uint8)),
        }
        try:
            replace_file(self.path, _dumped(content))
        except OSError as error:
            raise CheckpointError(
                f"cannot save the checkpoint {self.path}: {error.strerror}. Any earlier save is "
                "intact, and the same call resumes from it."
            ) from error
        now = time.monotonic()
        self._save_due = now + max(_LEAST_INTERVAL, _WORK_PER_SAVE * (now - started))

    def _read(self) -> dict[str, Any]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip() is not None:  # torch does not check the archive's CRCs.
                    raise zipfile.BadZipFile("a checksum differs")
            content = _loaded(self.path.read_bytes())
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
            f"{name} was {value!r} and is now {self.settings[name]!r}"
            for name, value in content["settings"].items()
            if value != self.settings.get(name, value)  # Releases add and remove settings.
        ]:
            raise self._refusal(f"it was made with other settings ({'; '.join(changes)})")
        self.score.load_state_dict(content["cache"])
        self._rescore()
        self.seed, self._snapshot = content["seed"], content["snapshot"].numpy().tobytes()

    def _rescore(self) -> None:
        """Fit a few cached families again, from the smallest to the largest."""
        stored = self.score.store.state_dict()
        by_size = np.argsort(np.diff(stored["starts"]), kind="stable")
        families = self.score.store.families(by_size)
        # Another processor may round differently, and the GP score works in single precision.
        tolerance = 1e-6 if isinstance(self.score, CallableScore) else 1e-4
        count = min(_N_RESCORED, len(families))
        for index in np.linspace(0, len(families) - 1, count).astype(int):
            family = families[index]
            (then,), (now,) = self.score.store.lookup([family]), self.score.compute([family])
            if np.isclose(now, then, rtol=tolerance, atol=0):
                continue
            noise = np.ptp([now, *self.score.compute([family, family])])
            if abs(now - then) > _NOISE_MARGIN * noise + tolerance:
                raise self._refusal(
                    f"the score has changed ({self.score.describe(family)} scored {then} and now "
                    f"scores {now})"
                )

    def _refusal(self, cause: str) -> CheckpointError:
        return CheckpointError(
            f"cannot resume from {self.path}: {cause}. To start afresh, give another path."
        )


def _dumped(content: dict[str, Any]) -> bytes:
    import torch

    buffer = io.BytesIO()
    torch.save(content, buffer)
    return buffer.getvalue()


def _loaded(stored: bytes) -> Any:
    """Tensors and plain values only: no code in the file is run."""
    import torch

    return torch.load(io.BytesIO(stored), map_location="cpu", weights_only=True)


def _fingerprint(table: Table) -> str:
    digest = sha256(repr([str(name) for name in table.names]).encode())
    for array in (table.values, table.labelled, table.positions, table.intervened):
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
