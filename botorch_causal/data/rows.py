"""Reading what comes with each row of a table: its group and its count."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from botorch_causal.data.limits import refuse_oversized


def check_one_a_row(entries: Any, frame: pd.DataFrame, source: str) -> None:
    """Raise `ValueError` unless `entries` line up with the rows of `frame`."""
    if isinstance(entries, str) or not hasattr(entries, "__len__") or len(entries) != len(frame):
        raise ValueError(f"{source} must have one entry for each of the {len(frame)} rows.")
    if (
        isinstance(entries, pd.Series)
        and not entries.index.equals(frame.index)
        and entries.index.isin(frame.index).all()
    ):
        raise ValueError(
            f"The index of {source} is in another order than the table's. Match the rows by label "
            "with .loc[X.index], or by position with .set_axis(X.index)."
        )


def group_codes(groups: Any, frame: pd.DataFrame, rows: np.ndarray | slice) -> np.ndarray:
    """Codes 0, 1, ... for the groups of `rows`, with -1 where the label is missing or empty."""
    labels = _as_series(groups, frame, "groups").iloc[rows]
    return pd.factorize(labels.mask(labels.isin([""])))[0]


def counted_rows(sample_weight: Any, frame: pd.DataFrame) -> np.ndarray:
    """The positions of the rows of `frame`, each as often as it was counted."""
    given = _as_series(sample_weight, frame, "sample_weight")
    counts = pd.to_numeric(given, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    whole = np.isfinite(counts) & (counts >= 0) & (counts == counts.round())
    if not whole.all():
        first = int(whole.argmin())
        raise ValueError(
            f"The weight of row {frame.index[first]} is {given.iloc[first]}, but weights must be "
            "whole counts, 0 or more, of how often each row was observed. Survey weights and "
            "shares do not say how much evidence there is."
        )
    if not counts.any():
        raise ValueError("Every weight is zero, so no rows are left.")
    refuse_oversized(int(counts.sum()), frame.shape[1])
    return np.repeat(np.arange(len(frame)), counts.astype(np.int64))


def _as_series(entries: Any, frame: pd.DataFrame, source: str) -> pd.Series:
    if hasattr(entries, "to_pandas"):
        entries = entries.to_pandas()
    elif hasattr(entries, "__array__") and not hasattr(entries, "ndim"):
        entries = np.asarray(entries)
    if isinstance(entries, Mapping | set) or getattr(entries, "ndim", 1) != 1:
        raise ValueError(f"{source} must be one-dimensional, with one entry a row.")
    check_one_a_row(entries, frame, source)
    return pd.Series(entries)
