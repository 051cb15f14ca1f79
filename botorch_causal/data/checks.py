"""Checking a user's table once, before any search."""

from typing import Any

import numpy as np
import pandas as pd

from botorch_causal.data.table import Table


def check_table(X: Any) -> Table:
    """Check a numeric table and return it as a `Table`."""
    frame = pd.DataFrame(X)
    for name, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):
            raise ValueError(f"column {name!r} holds text")
        if not np.isfinite(column).all():
            raise ValueError(f"column {name!r} has missing or infinite values")
        if column.nunique() < 2:
            raise ValueError(f"column {name!r} is constant")
    d = frame.shape[1]
    distinct = frame.nunique().to_numpy()
    levels = np.where(distinct <= 10, distinct, 0)
    values = frame.to_numpy(np.float64, copy=True)
    return Table(values, tuple(frame.columns), np.zeros(d, bool), levels, None, np.arange(d))
