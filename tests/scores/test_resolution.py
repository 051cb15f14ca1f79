import threading

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from botorch_causal import scores
from botorch_causal.data import check_table
from botorch_causal.scores import resolve


@pytest.fixture(scope="module")
def table():
    return check_table(np.random.default_rng(0).integers(2, size=(50, 3)))


@pytest.mark.parametrize(
    ("scoring", "kind"),
    [
        ("flexible", scores.FlexibleBIC),
        ("linear", scores.LinearBIC),
        ("linear-ev", scores.EqualVarianceBIC),
        ("gp", scores.GPScore),
        ("gp-paper", scores.PaperGPScore),
        ("basis", scores.BasisBIC),
        ("bge", scores.BGe),
        ("logistic", scores.LogisticBIC),
        ("discrete", scores.DiscreteBIC),
        ("bdeu", scores.BDeu),
        ("mixed", scores.MixedBIC),
        (Ridge(), scores.RegressorScore),
        (lambda X, node, parents: 0.0, scores.CallableScore),
    ],
)
def test_each_kind_of_scoring(table, scoring, kind):
    score, reason = resolve(scoring, table)
    assert type(score) is kind and score.table is table and reason == ""


def test_auto_says_what_it_chose(table):
    score, reason = resolve("auto", table)
    assert isinstance(score, scores.FlexibleBIC) and "'flexible'" in reason


class Unruly(scores.Score):
    def __init__(self, *prices):
        self.price, self.seen = sum(prices), []

    def _prepare(self, table):
        self.seen.append(table.n_columns)
        return scores.Penalty.per_edge(np.full(table.n_columns, self.price))

    def _compute(self, families):
        return np.zeros(len(families))


def test_a_score_object_is_copied_and_left_alone(table):
    original = Unruly(1, 2).fit(np.random.default_rng(1).normal(size=(20, 2)))
    original.local([(0, ())])
    score, _ = resolve(original, table)
    assert (score.n_nodes, score.n_fits, score(np.eye(3, k=1))) == (3, 0, -6)
    assert (original.n_nodes, original.n_fits, original.seen) == (2, 1, [2])


def test_a_function_is_shared_even_if_it_cannot_be_copied(table):
    class Guarded:
        def __init__(self):
            self.lock = threading.Lock()

        def __call__(self, X, node, parents):
            return 0.0

    function = Guarded()
    assert resolve(scores.CallableScore(function, margin=1), table)[0].function is function


@pytest.mark.parametrize(
    ("scoring", "message"),
    [("bic", "'linear'"), (None, "'auto'"), ([], "regressor"), (Ridge, r"Ridge\(\)")],
)
def test_anything_else_is_refused(table, scoring, message):
    with pytest.raises(ValueError, match=message):
        resolve(scoring, table)
