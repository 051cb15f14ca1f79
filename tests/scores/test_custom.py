import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from botorch_causal.data import check_table
from botorch_causal.scores import CallableScore, RegressorScore, ScoreError
from botorch_causal.search import exact_optimum


@pytest.fixture(scope="module")
def frame():
    values = np.random.default_rng(0).normal(size=(60, 3))
    values[:, 2] += values[:, 0] - values[:, 1]
    return pd.DataFrame(values, columns=["a", "b", "c"])


def test_a_callable_sees_the_users_columns_and_the_nodes_rows(frame):
    calls = []
    table = check_table(frame, interventions={"c": np.arange(60) < 20})
    score = CallableScore(lambda *call: calls.append(call) or 1.5)
    score.fit(table.reordered(np.array([2, 1, 0])))
    assert score.local([(0, (1, 2)), (2, ())]).tolist() == [1.5, 1.5]
    assert [call[1:] for call in calls] == [(2, [0, 1]), (0, [])]
    for (X, _, _), expected in zip(calls, [frame[20:], frame], strict=True):
        assert np.array_equal(X, expected) and not X.flags.writeable
    assert score(np.triu(np.ones((3, 3)), 1)) == 4.5


def overwrite(X, node, parents):
    X[0, 0] = 0


def test_the_data_stays_read_only_in_a_worker(frame):
    score = pickle.loads(pickle.dumps(CallableScore(overwrite).fit(frame)))
    with pytest.raises(ScoreError, match=r"node 'c' with parents \['a'\].*read-only") as caught:
        score.local([(2, (0,))])
    assert isinstance(caught.value.__cause__, ValueError)


@pytest.mark.parametrize("result", [np.nan, -np.inf, None, "1.5", np.ones(2), np.complex64(1j)])
def test_a_callable_must_return_a_finite_number(frame, result):
    with pytest.raises(ScoreError, match=r"node 'b' with parents \['a', 'c'\]"):
        CallableScore(lambda *_: result).fit(frame).local([(1, (0, 2))])


def test_a_callable_orients_nothing_unless_given_a_margin():
    assert CallableScore(overwrite).orientation_margin == np.inf
    assert CallableScore(overwrite, margin=4).orientation_margin == 4


def test_the_error_is_the_noise_variance():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    y = x + noise
    score = RegressorScore(LinearRegression()).fit(np.column_stack([x, y]))
    errors = np.exp(-score.local([(1, (0,)), (1, ())]) / 3000)
    assert errors == pytest.approx([noise.var() / y.var(), 1], rel=0.005)


@pytest.mark.parametrize(
    "regressor", [RandomForestRegressor(10), KNeighborsRegressor(), DecisionTreeRegressor()]
)
def test_a_regressor_that_overfits_takes_no_useless_parent(regressor):
    X = np.random.default_rng(0).normal(size=(600, 6))
    X[:, 0] += X[:, 1]
    score = RegressorScore(regressor).fit(X)
    none, right, *padded = score.local([(0, ()), (0, (1,)), *((0, (1, i)) for i in range(2, 6))])
    price = score.penalty.child[0]
    assert right - price > none and max(padded) - price < right


def test_overlapping_threads_leave_the_global_state_as_found(frame):
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    class Drawing(LinearRegression):
        def fit(self, X, y):
            np.random.random()  # noqa: NPY002
            arrived, awaited = (first_in, second_in) if X.shape[1] == 1 else (second_in, first_out)
            arrived.set()
            assert awaited.wait(30)
            return super().fit(X, y)

    score = RegressorScore(Drawing()).fit(frame)
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(score.compute, [(2, (0,))])
        assert first_in.wait(30)
        second = pool.submit(score.compute, [(2, (0, 1))])
        first.result()
        first_out.set()
        second.result()
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


@pytest.mark.parametrize(
    "regressor",
    [
        make_pipeline(StandardScaler(), ExtraTreesRegressor(3)),
        RidgeCV([1, 1.5, 2, 3], cv=KFold(2, shuffle=True)),
    ],
)
def test_an_unseeded_regressor_is_repeatable_and_leaves_no_trace(frame, regressor):
    before, values = pickle.dumps(regressor), []
    for columns in (["a", "b", "c"], ["b", "a", "c"]):
        np.random.random()  # noqa: NPY002
        state = pickle.dumps(np.random.get_state())  # noqa: NPY002
        values += RegressorScore(regressor).fit(frame[columns]).local([(2, (0, 1))]).tolist()
        assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002
    assert values[0] == pytest.approx(values[1]) and pickle.dumps(regressor) == before


def test_a_regressor_that_memorises_finds_no_edges_in_noise():
    noise = np.random.default_rng(0).normal(size=(200, 3))
    assert not exact_optimum(RegressorScore(DecisionTreeRegressor()).fit(noise)).any()


def test_a_flexible_regressor_orients_a_curve_but_not_a_line():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    edge = np.array([[0, 1], [0, 0]])
    for y, oriented in [(x**2 + noise / 2, True), (x + noise / 2, False)]:
        score = RegressorScore(KNeighborsRegressor(10)).fit(np.column_stack([x, y]))
        assert (score(edge) - score(edge.T) > score.orientation_margin) == oriented


class Lost(LinearRegression):
    def predict(self, X):
        return np.full(len(X), np.nan)


@pytest.mark.parametrize("regressor", [KNeighborsRegressor(500), Lost()])
def test_a_failing_regressor_names_the_family(frame, regressor):
    with pytest.raises(ScoreError, match=r"node 'c' with parents \['a'\]"):
        RegressorScore(regressor).fit(frame).local([(2, (0,))])


def test_a_classifier_is_refused(frame):
    with pytest.raises(ValueError, match="classifier"):
        RegressorScore(LogisticRegression()).fit(frame)
