"""Finding columns that repeat others: copies and exact linear combinations."""

from collections import defaultdict
from hashlib import sha256
from itertools import chain

import numpy as np
import pandas as pd
from scipy.linalg import qr_delete
from scipy.linalg.lapack import dtpqrt, dtrtri
from scipy.special import gammaln

from botorch_causal.data.columns import count_distinct
from botorch_causal.data.flaws import Flaw
from botorch_causal.data.names import MAX_LISTED
from botorch_causal.data.table import Table

# Bounds on the residual, in standard deviations, that is put down to rounding.
_ALWAYS_ROUNDING = 1e-13
_NEVER_ROUNDING = 1e-3
_CHUNK = 1024


def find_redundancy(table: Table) -> list[Flaw]:
    """Groups of columns that are copies, and groups that are linearly dependent.

    Groups that chance alone could explain, as in a few rows of yes and no, are left out.
    """
    copies = _relabelled_copies(table)
    numeric = np.setdiff1d(np.flatnonzero(~table.labelled), _repeats(copies))
    combinations = []
    if len(numeric) > 1:
        root = _correlation_root(table.values, numeric)
        rounding = np.array([_rounding(table.values[:, column]) for column in numeric])
        affine = _affine_copies(root, rounding)
        copies += [numeric[group].tolist() for group in affine]
        if table.n_rows > len(numeric):
            dependent = _combinations(root, rounding, skip=_repeats(affine))
            combinations = [numeric[group].tolist() for group in dependent]
    # Repeats can hide that there are too few rows for measurements to be independent.
    if combinations and (~pd.DataFrame(table.values).duplicated()).sum() <= len(numeric):
        combinations = [group for group in combinations if table.levels[group].all()]
    found = [("copies", group) for group in copies if _beyond_chance(table, group[:2])]
    found += [("combination", group) for group in combinations if _beyond_chance(table, group)]
    return [Flaw(cause, [table.names[column] for column in group]) for cause, group in found]


def _repeats(groups: list[list[int]]) -> list[int]:
    return [column for group in groups for column in group[1:]]


def _relabelled_copies(table: Table) -> list[list[int]]:
    """Columns that split the rows into the same categories."""
    sizes = set(table.levels[table.levels > 0].tolist())
    if not sizes:
        return []
    groups = defaultdict(list)
    for column, values in enumerate(table.values.T):
        if (table.levels[column] or count_distinct(values)) in sizes:
            by_first_appearance = pd.factorize(values)[0].astype(np.int16)
            groups[sha256(by_first_appearance.tobytes()).digest()].append(column)
    return [group for group in groups.values() if len(group) > 1 and table.levels[group].any()]


def _correlation_root(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`R` such that `R'R` is the columns' correlation; triangular if the rows outnumber them.

    Forming the correlation matrix instead would lose half the digits.
    """
    centre, spread = values[0, columns], np.ptp(values, axis=0)[columns]
    if len(values) <= len(columns):
        root = (values[:, columns] - centre) / spread
        root -= root.mean(axis=0)
    else:
        root = np.zeros((len(columns) + 1,) * 2, order="F")
        for start in range(0, len(values), _CHUNK):
            chunk = (values[start : start + _CHUNK, columns] - centre) / spread
            # A leading column of ones takes out the means. The QR update works in place.
            chunk = np.insert(chunk, 0, 1, axis=1)
            root = dtpqrt(0, min(32, len(root)), root, chunk, overwrite_a=True)[0]
        root = root[1:, 1:]
    root /= np.sqrt(np.einsum("ij,ij->j", root, root))
    return root


def _rounding(values: np.ndarray) -> float:
    """A bound on the error that storage has put in a column, in standard deviations."""
    scaled = values / np.abs(values).max()
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    # Small whole numbers also fit in float32, but they leave its last bit unused.
    was_single = (single == values).all() and (single.view(np.uint32) & 1).any()
    precision = float(np.finfo(np.float32 if was_single else np.float64).eps)
    offset = scaled.mean() / max(scaled.std(), precision)
    return _ALWAYS_ROUNDING + 2 * precision * float(np.hypot(1, offset))


def _affine_copies(root: np.ndarray, rounding: np.ndarray) -> list[list[int]]:
    """Columns that differ only by a shift and a scale."""
    blocks = (root[:, start : start + _CHUNK].T @ root for start in range(0, len(rounding), _CHUNK))
    unclaimed = np.ones(len(rounding), dtype=bool)
    groups = []
    for column, row in enumerate(chain.from_iterable(blocks)):
        if not unclaimed[column]:
            continue
        unclaimed[column] = False
        near = np.flatnonzero(unclaimed & (np.abs(row) > 1 - _NEVER_ROUNDING**2 / 2))
        gap = np.linalg.norm(root[:, near] * np.sign(row[near]) - root[:, [column]], axis=0)
        if same := near[gap <= np.hypot(rounding[near], rounding[column])].tolist():
            unclaimed[same] = False
            groups.append([column, *same])
    return groups


def _combinations(root: np.ndarray, rounding: np.ndarray, skip: list[int]) -> list[list[int]]:
    """Columns whose residual on earlier ones is only rounding, each after those it is made of."""
    columns = np.delete(np.arange(len(rounding)), skip)
    if skip:
        root = np.asarray(np.linalg.qr(root[:, columns], mode="r"))
    groups: list[list[int]] = []
    while len(groups) < MAX_LISTED:
        residuals = np.maximum(np.abs(np.diag(root)), np.finfo(np.float64).eps)
        np.fill_diagonal(root, np.copysign(residuals, np.diag(root)))
        # Past the first dependent column the inverse is meaningless, and may overflow.
        with np.errstate(over="ignore", invalid="ignore"):
            inverse = dtrtri(root)[0]
            variances = np.einsum("ij,ij,i->j", inverse, inverse, rounding[columns] ** 2)
            tolerance = residuals * np.sqrt(variances)
        exact = residuals <= np.minimum(tolerance, _NEVER_ROUNDING)
        if not exact.any():
            break
        first = int(exact.argmax())
        # What the residual would grow by without each of the earlier columns.
        weights = inverse[:first, first] * residuals[first]
        need = np.abs(weights) / np.linalg.norm(inverse[:first, :first], axis=1)
        parts = np.flatnonzero(need >= min(tolerance[first], _NEVER_ROUNDING, need.max()))
        groups.append(columns[[*parts, first]].tolist())
        root = qr_delete(np.eye(len(columns)), root, first, which="col")[1][:-1]
        columns = np.delete(columns, first)
    return groups


def _beyond_chance(table: Table, group: list[int]) -> bool:
    """Whether unrelated columns with these tied values would rarely line up so exactly."""
    counts = [np.unique(table.values[:, column], return_counts=True)[1] for column in group]
    if any(len(count) == table.n_rows for count in counts):
        return True
    log_orderings = gammaln(table.n_rows + 1) - min(gammaln(count + 1).sum() for count in counts)
    d, size = table.n_columns, len(group)
    log_groups = gammaln(d + 1) - gammaln(size + 1) - gammaln(d - size + 1)
    log_signs = (size - 1) * np.log(2)
    return bool(log_orderings > log_groups + log_signs + np.log(1000))
