"""Keeping a few extreme rows from deciding a Gaussian likelihood."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from botorch_causal.scores.gram import standardise

_HEAVY_KURTOSIS, _EXTREME_KURTOSIS = 8.0, 20.0


class Columns(NamedTuple):
    """A table with `h` heavy-tailed columns, in the forms that a GP reads.

    Attributes:
        inputs: `n x d`, standardised. An outlying input only stands alone, so normal scores
            replace just those columns whose outliers would squash the other rows together.
        targets: `n x (d + h)`, standardised, with normal scores for the heavy-tailed columns.
            Tails may also come from a steep function of the parents, and normal scores would
            then bend additive noise, so the plain forms follow, to compete.
        rivals: For a heavy-tailed node, its plain column and that column's handicap: twice the
            log-Jacobian of the normal scores.
    """

    inputs: np.ndarray
    targets: np.ndarray
    rivals: dict[int, tuple[int, float]]


def tame_tails(values: np.ndarray) -> Columns:
    plain, (n, d) = standardise(values), values.shape
    kurtosis = (plain**4).mean(axis=0)
    heavy = np.flatnonzero(kurtosis > _HEAVY_KURTOSIS).tolist()
    inputs, targets, rivals = plain.copy(), np.hstack([plain, plain[:, heavy]]), {}
    for index, node in enumerate(heavy):
        column = plain[:, node]
        targets[:, node] = stats.zscore(special.ndtri(stats.rankdata(values[:, node]) / (n + 1)))
        if kurtosis[node] > _EXTREME_KURTOSIS:
            inputs[:, node] = targets[:, node]
        # The mean log-slope of a monotone map is the change in entropy; heavy ties leave none.
        with np.errstate(all="ignore"):
            change = stats.differential_entropy(targets[:, node]) - stats.differential_entropy(
                column
            )
        if np.isfinite(change):
            rivals[node] = d + index, 2 * n * float(change)
    return Columns(inputs, targets, rivals)
