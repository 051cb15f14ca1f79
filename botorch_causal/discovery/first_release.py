"""Posing the problem of a version 1 checkpoint as release 0.1.0 posed it.

Stored fits belong to the score and the reading of the table that they were made with, so a run
that began under that release keeps both to its end, and its rows are not tested for independence.
"""

from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from botorch_causal.data.frames import as_frame
from botorch_causal.evaluation import CheckpointFile
from botorch_causal.scores import NAMED, Score


def first_release_run(checkpoint: Any) -> dict[str, Any] | None:
    """The content of the file at the path `checkpoint`, if its run began in version 1."""
    content = None if checkpoint is None else CheckpointFile(checkpoint).read()
    return content if content and content["first_version"] == 1 else None


def recorded_score(content: dict[str, Any]) -> Score | None:
    """The named score of that run, with its settings. Its `"auto"` chose among those."""
    settings = content["settings"]
    for kind in NAMED.values():
        if kind.__name__ == settings["scoring"]:
            defaults = kind().get_params()
            return kind(**{k: settings.get(f"scoring__{k}", v) for k, v in defaults.items()})
    return None


def as_read_then(X: Any) -> pd.DataFrame:
    """The table with its text and categories typed as that release typed them.

    It read a `category` dtype by its values, and took for a number only what `float` does, so
    that `5%` and `1,5` were labels.
    """
    frame = as_frame(X).copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OSU":
            codes, distinct = pd.factorize(frame.iloc[:, position])
            cells = pd.Series([*map(_cell, distinct.tolist()), np.nan])  # A gap has code -1.
            if cells.dtype.kind != "f":
                ranks = pd.factorize(cells.map(str, na_action="ignore"), sort=True)[0]
                cells = pd.Series(ranks).where(ranks >= 0).astype("category")
            frame.isetitem(position, cells.array[codes])
    return frame


def _cell(cell: Any) -> float | str:
    """A number, NaN for a blank, or a label."""
    if isinstance(cell, Number | np.bool_):
        return float(cell)  # type: ignore[arg-type]
    text = str(cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell).strip()
    try:
        return text if "_" in text or text.casefold() == "nan" else float(text or "nan")
    except ValueError:
        return text
