"""Turning whatever holds a user's table into a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from botorch_causal.data.limits import refuse_oversized


def as_frame(X: Any) -> pd.DataFrame:
    """`X` as a DataFrame within the size limits. It may share memory with `X`."""
    if issparse(X):
        raise ValueError("Sparse input is not supported. Pass X.toarray() instead.")
    if len(shape := getattr(X, "shape", ())) == 2:
        refuse_oversized(*shape)
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    elif isinstance(X, list | tuple):
        X = _from_rows(X)
    elif not isinstance(X, dict | np.ndarray):
        X = np.asarray(X)
    if getattr(X, "ndim", 2) != 2 and not (X.ndim == 1 and X.dtype.names):
        raise ValueError(
            f"Expected a table of rows and columns, but got {X.ndim}-dimensional input. Reshape "
            "your data so that each variable is a column; read a file with pandas first."
        )
    frame = pd.DataFrame(X, copy=False)
    refuse_oversized(*frame.shape)
    return frame


def _from_rows(rows: list | tuple) -> pd.DataFrame | np.ndarray:
    if not all(map(pd.api.types.is_list_like, rows)):
        return np.empty(len(rows))
    if len({len(row) for row in rows if not isinstance(row, dict)}) > 1:
        raise ValueError("The rows differ in length. Give each row one value for every column.")
    return pd.DataFrame(list(rows))
