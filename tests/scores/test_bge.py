import numpy as np
import pytest
from scipy import stats

from botorch_causal.scores import BGe


def log_evidence(X):
    """The chain of the normal-Wishart model's Student-t predictions, a row at a time."""
    k = X.shape[1]
    mean, scale, total = np.zeros(k), np.eye(k) / 2, 0.0
    for seen, row in enumerate(X, start=1):
        freedom = seen + 2
        total += stats.multivariate_t(mean, scale * (seen + 1) / seen / freedom, freedom).logpdf(
            row
        )
        scale = scale + seen / (seen + 1) * np.outer(row - mean, row - mean)
        mean = mean + (row - mean) / (seen + 1)
    return total


@pytest.mark.parametrize("parents", [[], [2], [1, 2, 3]])
def test_matches_sequential_prediction(parents):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 4)) @ rng.normal(size=(4, 4)) + 10
    Z = stats.zscore(X)
    expected = log_evidence(Z[:, [0, *parents]]) - (log_evidence(Z[:, parents]) if parents else 0)
    assert BGe().fit(X).local([(0, parents)]) == pytest.approx(2 * expected, rel=1e-10)
