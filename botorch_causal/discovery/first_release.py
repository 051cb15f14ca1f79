"""Posing the problem of a version 1 checkpoint as release 0.1.0 posed it.

Stored fits belong to the score and the reading of the table that they were made with, so a run
that began under that release keeps both to its end, and its rows are not tested for independence.
"""

from typing import Any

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


def without_category_dtypes(X: Any) -> pd.DataFrame:
    """The table with plain cells in place of categories, which were then read by their values."""
    frame = as_frame(X)
    categories = frame.select_dtypes("category").columns
    return frame.astype(dict.fromkeys(categories, object))
