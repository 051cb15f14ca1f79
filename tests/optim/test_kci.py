import numpy as np
import pytest
from causallearn.utils.KCI.KCI import KCI_CInd, KCI_UInd

from botorch_causal.data import check_table
from botorch_causal.optim.kci import kci_p_value, prune_by_kci


def chain(n, seed=0):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=n)
    b = np.sin(2 * a) + 0.4 * rng.normal(size=n)
    return np.column_stack([a, b, b**2 + 0.4 * rng.normal(size=n), rng.normal(size=n)])


@pytest.mark.parametrize("n", [120, 250])
@pytest.mark.parametrize("n_given", [0, 1, 3])
@pytest.mark.parametrize("strength", [0.0, 0.3])
def test_matches_causal_learn(n, n_given, strength):
    rng = np.random.default_rng(n + n_given)
    z = rng.normal(size=(n, n_given))
    x = np.tanh(z).sum(axis=1) + rng.normal(size=n)
    y = np.cos(z).sum(axis=1) + strength * x + rng.normal(size=n)
    if n_given:
        expected = KCI_CInd().compute_pvalue(x[:, None], y[:, None], z)[0]
    else:
        expected = KCI_UInd().compute_pvalue(x[:, None], y[:, None])[0]
    assert kci_p_value(x, y, z) == pytest.approx(expected, rel=0.01, abs=1e-9)


def test_is_free_of_units():
    a, b, c, _ = chain(150).T
    assert kci_p_value(1e6 * a + 5, 1e-6 * c, 3 - b) == pytest.approx(kci_p_value(a, c, b))


def test_constant_and_missing_values():
    a, b, _, _ = chain(100).T
    assert kci_p_value(np.ones(100), b) == 1
    assert kci_p_value(a, b, np.ones(100)) < 1e-3
    with pytest.raises(ValueError, match="finite"):
        kci_p_value(a * np.nan, b)


def test_many_rows_are_sampled():
    a, b, _, noise = chain(200_000).T
    assert kci_p_value(a, b) < 1e-6 < 1e-3 < kci_p_value(a, noise)


def test_pruning_keeps_true_and_required_edges():
    table, complete = check_table(chain(300)), np.triu(np.ones((4, 4), dtype=bool), 1)
    assert np.argwhere(prune_by_kci(table, complete)).tolist() == [[0, 1], [1, 2]]
    required = np.zeros((4, 4), dtype=bool)
    required[0, 3] = True
    assert np.argwhere(prune_by_kci(table, complete, required)).tolist() == [[0, 1], [0, 3], [1, 2]]
    assert complete.sum() == 6


def test_pruning_ignores_rows_where_the_node_was_set():
    X = np.random.default_rng(1).normal(size=(300, 2))
    X[:150, 1] = X[:150, 0]
    edge = np.array([[0, 1], [0, 0]])
    assert prune_by_kci(check_table(X), edge).any()
    assert not prune_by_kci(check_table(X, interventions={1: np.arange(300) < 150}), edge).any()
