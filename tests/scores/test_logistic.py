import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from botorch_causal.data import check_table
from botorch_causal.scores import LogisticBIC


def by_scikit_learn(X, y):
    model = LogisticRegression(C=1000, solver="newton-cg", tol=1e-12, max_iter=1000).fit(X, y)
    loss = log_loss(y, model.predict_proba(X), normalize=False)
    return -2 * loss - 0.001 * np.sum(model.coef_**2)


@pytest.mark.parametrize("n_parents", [2, 5, 14])
@pytest.mark.parametrize("sharpness", [1, 1000], ids=["noisy", "separated"])
def test_matches_scikit_learn(n_parents, sharpness):
    rng = np.random.default_rng(n_parents)
    X = (rng.random((400, 15)) < 0.3).astype(float)
    logit = X[:, 1 : n_parents + 1] @ rng.uniform(1, 2, n_parents) - 0.6 * n_parents
    X[:, 0] = rng.random(400) < expit(sharpness * logit)
    value = LogisticBIC().fit(X).local([(0, range(1, n_parents + 1))])
    assert value == pytest.approx(by_scikit_learn(X[:, 1 : n_parents + 1], X[:, 0]), abs=1e-5)


def test_without_parents_it_is_the_entropy():
    rows = np.arange(100)
    score = LogisticBIC().fit({"ill": np.where(rows < 20, "yes", "no"), "odd": rows % 2})
    assert score.local([(0, ())]) == pytest.approx(2 * (20 * np.log(0.2) + 80 * np.log(0.8)))


def test_other_columns_are_refused_by_name():
    rows = np.arange(60)
    table = check_table({"odd": rows % 2, "third": rows % 3, "age": rows})
    with pytest.raises(ValueError, match=": 'third', 'age'"):
        LogisticBIC().fit(table.reordered(np.array([2, 0, 1])))
