"""Saving a run as it goes, so that the same call can resume it."""

import os
import time
import warnings
from collections.abc import Callable
from hashlib import sha256
from typing import Any

import numpy as np

from botorch_causal.data import Table
from botorch_causal.evaluation.checkpoint_file import VERSION, CheckpointFile, dumped, loaded
from botorch_causal.scores import CallableScore, Score

_N_RESCORED = 4
# A random score may miss its stored value by this many times the range of three new ones.
_NOISE_MARGIN = 30


class Checkpoint:
    """A file with a score's fits, the run's seed, and a snapshot of one stage.

    Runs are deterministic, so whatever came after the snapshot is redone from stored fits.

    Args:
        path: The file. If it exists it is checked, and its fits are loaded into `score`.
        score: The fitted score.
        settings: Plain values that a resumed run must share.
        seed: The run's seed, used unless the file has one.

    Example:
        >>> import tempfile
        >>> from botorch_causal.scores import LinearBIC
        >>> data = np.random.default_rng(0).normal(size=(50, 3))
        >>> first, second = LinearBIC().fit(data), LinearBIC().fit(data)
        >>> _ = first.local([(0, [1]), (2, [])])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Checkpoint(f"{folder}/run", first, settings={}, seed=7).save()
        ...     Checkpoint(f"{folder}/run", second, settings={}, seed=0).seed, second.n_fits
        (7, 2)
    """

    def __init__(
        self, path: str | os.PathLike[str], score: Score, settings: dict[str, Any], seed: int
    ) -> None:
        self.file = CheckpointFile(path)
        self.score, self.settings, self.seed = score, settings, seed
        self._data, self._first_version = fingerprint(score.table), VERSION
        self._snapshot, self._snapshot_due = b"", 0.0
        if content := self.file.read():
            self._resume(content)
        else:
            self.save()  # A path that cannot be written fails now, not after the first fits.

    def restore(self, load: Callable[[dict[str, Any]], None]) -> bool:
        """Give `load` the last snapshot, if there is one. False if it failed midway.

        The snapshot only saves time, so one that today's parts cannot take, as after an upgrade,
        is dropped. The caller then starts again with new parts, and the stored fits still serve.
        """
        try:
            if self._snapshot:
                load(loaded(self._snapshot))
        except Exception as error:
            self._snapshot = b""
            warnings.warn(
                f"The search state in {self.file.path} does not suit this release or these parts "
                f"({type(error).__name__}). The search starts again, and keeps every stored fit.",
                stacklevel=2,
            )
            return False
        return True

    def note(self, take_snapshot: Callable[[], dict[str, Any]], force: bool = False) -> None:
        """Between two steps of a stage: store a snapshot if one is due."""
        if force or time.monotonic() >= self._snapshot_due:
            self._snapshot = dumped(take_snapshot())
            self.save()
            self._snapshot_due = self.file.due

    def save_if_due(self) -> None:
        """Save, unless that was done a moment ago."""
        if time.monotonic() >= self.file.due:
            self.save()

    def save(self) -> None:
        """Write every fit so far, and the last snapshot."""
        import torch

        content = {
            "first_version": self._first_version,
            "data": self._data,
            "settings": self.settings,
            "seed": self.seed,
            "cache": {name: torch.from_numpy(x) for name, x in self.score.state_dict().items()},
            "snapshot": torch.tensor(np.frombuffer(self._snapshot, dtype=np.uint8)),
        }
        self.file.write(content)

    def _resume(self, content: dict[str, Any]) -> None:
        if content["data"] != self._data:
            raise self.file.refusal("it was made from other data")
        if changes := [
            f"{name} was {value!r} and is now {self.settings[name]!r}"
            for name, value in content["settings"].items()
            if value != self.settings.get(name, value)  # Releases add and remove settings.
        ]:
            raise self.file.refusal(f"it was made with other settings ({'; '.join(changes)})")
        self.score.load_state_dict(content["cache"])
        self._rescore(np.diff(content["cache"]["starts"].numpy()))
        self.seed, self._snapshot = content["seed"], content["snapshot"].numpy().tobytes()
        self._first_version = content["first_version"]

    def _rescore(self, sizes: np.ndarray) -> None:
        """Fit a few stored families again, from the smallest to the largest."""
        store, by_size = self.score.store, np.argsort(sizes, kind="stable")
        # Another processor may round differently, and the GP score works in single precision.
        tolerance = 1e-6 if isinstance(self.score, CallableScore) else 1e-4
        rows = by_size[np.linspace(0, len(store) - 1, min(_N_RESCORED, len(store))).astype(int)]
        for family, then in zip(store.families(rows), store.values[rows], strict=True):
            (now,) = self.score.compute([family])
            if np.isclose(now, then, rtol=tolerance, atol=0):
                continue
            noise = np.ptp([now, *self.score.compute([family, family])])
            if abs(now - then) > _NOISE_MARGIN * noise + tolerance:
                raise self.file.refusal(
                    f"the score has changed ({self.score.describe(family)} scored {then} and now "
                    f"scores {now})"
                )


def fingerprint(table: Table) -> str:
    """A digest of all in a table that a local value can depend on."""
    digest = sha256(repr([str(name) for name in table.names]).encode())
    optional = table.intervened, table.groups, table.ordered if table.ordered.any() else None
    for array in (table.values, table.labelled, table.positions, *optional):
        if array is not None:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
