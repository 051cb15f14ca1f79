from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.scores import BasisBIC, LinearBIC, MixedBIC
from botorch_causal.search import exact_optimum

EDGE = np.array([[0, 1], [0, 0]])


def information(targets, predictors):
    """`n ln` of the factor by which a regression shrinks the targets' covariance determinant."""
    design = np.column_stack([np.ones(len(targets)), predictors])
    residuals = targets - design @ np.linalg.lstsq(design, targets)[0]
    before, after = (np.linalg.slogdet(np.atleast_2d(np.cov(x.T)))[1] for x in (targets, residuals))
    return len(targets) * (before - after)


def spline(x):
    """The cardinal natural splines on six knots, continued as straight lines."""
    knots = np.quantile(x, np.linspace(0.025, 0.975, 6))
    cardinal = CubicSpline(knots, np.eye(6)[:, 1:], bc_type="natural")
    inside = np.clip(x, knots[0], knots[-1])
    return cardinal(inside) + (x - inside)[:, None] * cardinal(inside, 1)


def gain(score, node, parents):
    with_parents, without = score.local([(node, parents), (node, ())])
    return with_parents - without


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=5000), rng.integers(3, size=5000)
    y = np.sin(2 * x) + (kind == 1) + 0.5 * rng.normal(size=5000)
    return pd.DataFrame({"x": x, "kind": np.array(["a", "b", "c"])[kind], "y": y})


def test_mixed_matches_multivariate_regression(frame):
    score, marks = MixedBIC().fit(frame), pd.get_dummies(frame.kind, dtype=float).to_numpy()[:, 1:]
    x, y = frame.x.to_numpy(), frame.y.to_numpy()
    assert gain(score, 2, (0, 1)) == pytest.approx(information(y, np.c_[x, marks]), rel=1e-5)
    assert gain(score, 1, (0, 2)) == pytest.approx(information(marks, np.c_[x, y]), rel=1e-5)


def test_basis_matches_spline_regression(frame):
    score, marks = BasisBIC().fit(frame), pd.get_dummies(frame.kind, dtype=float).to_numpy()[:, 1:]
    of_x, of_y = spline(frame.x.to_numpy()), spline(frame.y.to_numpy())
    curve = information(frame.y.to_numpy(), of_x)
    added = information(of_y, np.c_[of_x, marks]) - information(of_y, of_x)
    assert gain(score, 2, (0,)) == pytest.approx(curve, rel=1e-9)
    assert gain(score, 2, (0, 1)) == pytest.approx(curve + added, rel=1e-5)
    assert gain(score, 1, (2,)) == pytest.approx(information(marks, of_y), rel=1e-5)


def test_mixed_is_linear_bic_on_numbers():
    data, graph = simulate_linear(random_dag(30, 8, random_state=0), random_state=0)
    graphs = np.array([graph.to_numpy(), np.zeros((30, 30))])
    mixed, linear = (np.diff(score.fit(data)(graphs)) for score in (MixedBIC(), LinearBIC()))
    assert mixed == pytest.approx(linear, abs=0.01)


def test_basis_orients_a_curve_despite_outliers(frame):
    dirty = frame[:1000].copy()
    dirty.loc[:2, "x"], dirty.loc[3:5, "y"] = 1e4, -1e5
    score = BasisBIC().fit(dirty)
    assert np.argwhere(exact_optimum(score)).tolist() == [[0, 2], [1, 2]]
    pair = BasisBIC().fit(dirty[["x", "y"]])
    assert pair(EDGE) - pair(EDGE.T) > pair.orientation_margin


def test_basis_finds_but_does_not_direct_an_edge_to_a_category(frame):
    score = BasisBIC().fit({"x": frame.x, "extreme": frame.x.abs() > 1})
    assert score(EDGE) == pytest.approx(score(EDGE.T)) and score(EDGE) > score(0 * EDGE)


def test_basis_finds_no_edges_in_heavy_tailed_noise():
    score = BasisBIC().fit(np.random.default_rng(0).standard_cauchy((1000, 20)))
    best = max(gain(score, node, (parent,)) for node, parent in permutations(range(20), 2))
    assert best < score.penalty.child[0] * score.penalty.parent[0]


@pytest.mark.parametrize("kind", [MixedBIC, BasisBIC])
def test_one_shared_row_of_rare_levels_is_no_edge(kind):
    rows = np.arange(1000)
    score = kind().fit({"a": np.isin(rows, [0, 1]), "b": np.isin(rows, [0, 2])})
    assert score(EDGE) < score(0 * EDGE)


def test_nested_categories_tie():
    towns = np.arange(600) % 6
    score = MixedBIC().fit({"town": towns, "country": towns // 2})
    assert score(EDGE) == pytest.approx(score(EDGE.T)) and score(EDGE) > score(0 * EDGE)


@pytest.mark.parametrize(("n_basis", "message"), [(0, "n_basis"), (20_000, "limit")])
def test_unusable_sizes_are_refused(frame, n_basis, message):
    with pytest.raises(ValueError, match=message):
        BasisBIC(n_basis=n_basis).fit(frame)
