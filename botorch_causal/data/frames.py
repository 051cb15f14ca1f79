"""Turning whatever holds a user's table into a DataFrame, and spotting what is no table."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from botorch_causal.data.limits import refuse_oversized
from botorch_causal.data.table import Table


def as_frame(X: Any) -> pd.DataFrame:
    """`X` as a DataFrame within the size limits. It may share memory with `X`."""
    frame = _any_frame(X)
    refuse_oversized(*frame.shape)
    if frame.shape[1] == 0:
        raise ValueError(
            f"The table has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    return frame


def is_moment_matrix(table: Table, row_labels: pd.Index) -> bool:
    """Whether the numbers are a correlation or covariance matrix, or one triangle of it."""
    numeric = np.flatnonzero(~table.labelled)
    if len(numeric) != table.n_rows or table.n_rows < 3:
        return False
    matrix, names = table.values[:, numeric], [table.names[column] for column in numeric]
    # The columns may be in another order than the rows. Their labels tell, or else the ones do.
    orders = [np.arange(len(matrix)), np.nan_to_num(matrix).argmax(axis=0)]
    if row_labels.is_unique and set(row_labels) == set(names):
        orders.append(row_labels.get_indexer(names))
    for order in orders:
        variances = matrix[order, np.arange(len(matrix))]
        if len(set(order)) == len(order) and (np.isfinite(variances) & (variances > 0)).all():
            scaled = matrix[order] / np.sqrt(variances) / np.sqrt(variances)[:, None]
            if not ((np.abs(scaled) > 1.01).any() or (np.abs(scaled - scaled.T) > 0.01).any()):
                return True
    return False


def _any_frame(X: Any) -> pd.DataFrame:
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
    return pd.DataFrame(X, copy=False)


def _from_rows(rows: list | tuple) -> pd.DataFrame | np.ndarray:
    if not all(map(pd.api.types.is_list_like, rows)):
        return np.empty(len(rows))
    if len({len(row) for row in rows if not isinstance(row, dict)}) > 1:
        raise ValueError("The rows differ in length. Give each row one value for every column.")
    return pd.DataFrame(list(rows))
