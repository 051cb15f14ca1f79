import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from botorch_causal.data import as_adjacency
from botorch_causal.scores import PaperGPScore


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("alpha", [1.0, 0.1])
def test_values_match_scikit_learn(alpha):
    values = np.random.default_rng(0).normal(1, 2, (120, 3))
    values[:, 2] = np.sin(values[:, 0] / 2) + 0.2 * values[:, 2]
    score, target = PaperGPScore(alpha).fit(values), values[:, 2]
    for parents in ([], [0], [1], [0, 1]):
        error = target.var()
        if parents:
            process = GaussianProcessRegressor(RBF(1.0, (1.0, 1e5)), alpha=alpha)
            fitted = process.fit(values[:, parents], target).predict(values[:, parents])
            error = np.mean((target - fitted) ** 2)
        assert score.local([(2, parents)]) == pytest.approx(-120 * np.log(error + 1 / 120))


@pytest.mark.parametrize(
    ("name", "prepare", "score", "published", "tolerance"),
    [
        ("gp_p10_e40/01", np.asarray, PaperGPScore(), 2.025187, 1e-6),
        ("sachs", zscore, PaperGPScore(1e-8, median_scaling=True), 1.164726, 1e-3),
    ],
)
def test_true_graphs_score_as_published(name, prepare, score, published, tolerance, public_data):
    data = pd.read_csv(public_data / name / "data.csv")
    truth = as_adjacency(pd.read_csv(public_data / name / "edges.csv"), data.columns)
    total = score.fit(prepare(data.to_numpy()))(truth)
    assert abs(total) / data.size == pytest.approx(published, abs=tolerance)


def test_too_many_rows_are_refused():
    with pytest.raises(ValueError, match="at most 10,000 rows"):
        PaperGPScore().fit(np.random.default_rng(0).standard_normal((10_001, 2)))
