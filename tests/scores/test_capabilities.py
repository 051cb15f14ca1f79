import pickle

import numpy as np
import pytest

from botorch_causal import OrderSearch
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.scores import NAMED, LinearBIC, Penalty
from botorch_causal.search import exact_optimum

DATA = simulate_linear(random_dag(5, 1.5, random_state=0), 200, random_state=0).data


class Renamed(LinearBIC):
    def __init__(self, *prices):
        super().__init__(sum(prices))


class Halving:
    def _compute(self, families):
        return super()._compute(families) / 2


class Halved(Halving, LinearBIC):
    pass


class DearFirstColumn(LinearBIC):
    def _prepare(self, table):
        return Penalty(super()._prepare(table).child, np.array([1e6, 1, 1, 1, 1]))


def test_every_named_score_is_free_of_the_column_order():
    assert all(kind.order_free for kind in NAMED.values())


def test_a_plain_subclass_runs_as_its_parent_does_and_pickles():
    mine, parent = (OrderSearch(s, random_state=0).fit(DATA) for s in (Renamed(1, 1), "linear"))
    assert mine.n_fits_ == parent.n_fits_ and mine.edges_.equals(parent.edges_)
    assert vars(pickle.loads(pickle.dumps(mine)).scoring_) == {"discount": 2}


@pytest.mark.parametrize("kind", [Halved, DearFirstColumn])
def test_a_subclass_with_another_formula_is_searched_under_its_own(kind):
    score, est = kind().fit(DATA), OrderSearch(kind(), random_state=0).fit(DATA)
    assert not score.linear and not score.order_free
    assert est.best_score_ == pytest.approx(score(exact_optimum(score)))
    assert pickle.loads(pickle.dumps(est)).edges_.equals(est.edges_)
