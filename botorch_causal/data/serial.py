"""Measuring how far columns follow their own past, apart from how the table is arranged."""

import numpy as np
import pandas as pd
from scipy import fft
from scipy.stats import rankdata

from botorch_causal.data.arrangement import find_arrangement
from botorch_causal.data.table import Table

_MAX_SERIES = 200
_CURVE_DEGREE = 5
_FAINT = 0.05  # Two series of this strength inflate a variance by a tenth at most.
# The ratio of changes over three rows to changes over one, in a series of autocorrelation 0.3.
_DRIFT = 1.18


def views(table: Table) -> list[Table]:
    """The table, or for a large one its first rows and a thinning, which shows slow changes."""
    size = int(np.clip(2_000_000 // table.n_columns, 1_000, 20_000))
    if table.n_rows <= size:
        return [table]
    step = -(-table.n_rows // size)
    return [table.subset(np.arange(size)), table.subset(np.arange(0, table.n_rows, step))]


def serial_inflation(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """By how much the order of the rows inflates the variance of each correlation.

    That is 1 + 2 sum_k a(k) b(k) for residuals with autocorrelations a and b (Bartlett, 1935),
    so one smooth column, and whatever merely depends on it, inflates nothing.

    Returns:
        The `m` columns that follow their past most, and their `m x m` inflations.
    """
    ranks = rankdata(table.values, axis=0)
    if table.groups is None and (_strength(ranks - ranks.mean(axis=0)) > _FAINT).sum() < 2:
        return np.arange(0), np.ones((0, 0))
    arrangement = find_arrangement(table, ranks)
    suspect = ~arrangement.keys
    if arrangement.is_sorted:
        # Sorting gives the other columns a smooth mean of any shape, but fresh noise in each row.
        near, far = (np.abs(ranks[lag:] - ranks[:-lag]).mean(axis=0) for lag in (1, 3))
        suspect &= far > _DRIFT * near
    columns = np.flatnonzero(suspect)
    series = ranks[:, columns]
    series -= pd.DataFrame(series).groupby(arrangement.cells).transform("mean").to_numpy()
    for key in arrangement.fine_keys:
        series = _without_curve(series, ranks[:, key])

    smoothest = np.argsort(-_strength(series))[:_MAX_SERIES]
    series = series[:, smoothest]
    if len(columns):
        series[:, 1:] = _without_curve(series[:, 1:], series[:, 0])
    memory = _autocorrelations(series)
    return columns[smoothest], 1 + 2 * memory.T @ memory


def _without_curve(series: np.ndarray, driver: np.ndarray) -> np.ndarray:
    """What is left of each column of `series` after a smooth function of `driver`."""
    basis = np.polynomial.legendre.legvander(2 * rankdata(driver) / len(driver) - 1, _CURVE_DEGREE)
    return series - basis @ np.linalg.lstsq(basis, series)[0]


def _strength(series: np.ndarray) -> np.ndarray:
    return (_autocorrelations(series) ** 2).sum(axis=0)


def _autocorrelations(series: np.ndarray) -> np.ndarray:
    """`lags x m` for centred columns, from lag 1, with zero for those that chance explains."""
    n = len(series)
    size = fft.next_fast_len(2 * n, real=True)
    products = fft.irfft(np.abs(fft.rfft(series, size, axis=0)) ** 2, size, axis=0)
    found = products[1 : n // 2] / np.maximum(products[0], 1e-6)
    return np.where(found**2 > 2 * np.log(n) / n, found, 0)
