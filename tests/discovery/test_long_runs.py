import os
import signal
import threading
from itertools import pairwise
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from botorch_causal import DrBO, Knowledge, OrderSearch, deadline
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.discovery import Result, estimator, runner
from botorch_causal.evaluation import evaluator
from botorch_causal.optim import kci
from botorch_causal.scores import CallableScore, LinearBIC

DATA = simulate_linear(random_dag(6, 2, random_state=1), 200, random_state=1).data
LINEAR = LinearBIC().fit(DATA)
SETTINGS = {"random_state": 0, "knowledge": Knowledge(required_edges=[("X0", "X1")])}
ESTIMATORS = {
    "order": lambda score, **more: OrderSearch(score, **SETTINGS, **more),
    "default": lambda score, **more: DrBO(score, max_evals=9, **SETTINGS, **more),
    "paper": lambda score, **more: DrBO.paper(
        score, max_evals=8, batch_size=4, n_candidates=64, **SETTINGS | {"prune": "score"} | more
    ),
}


@pytest.fixture
def clock(monkeypatch):
    """The time limit's clock, on which each call of `clock.score` takes a second."""

    def score(X, node, parents):
        clock.now += 1
        if clock.now == clock.interrupt_at:
            signal.raise_signal(signal.SIGINT)
        return LINEAR.local([(node, parents)])[0] - 10 * len(parents)

    clock = SimpleNamespace(now=0, interrupt_at=None, score=score)
    for module in (deadline, estimator, runner):
        monkeypatch.setattr(module, "clock", lambda: clock.now)
    return clock


def middle_of_each_stage(fitted):
    """A number of fits in each stage that makes more than one."""
    ends = [0, *fitted.history_.groupby("stage", sort=False).n_fits.max()]
    return [(a + b) // 2 for a, b in pairwise(ends) if b - a > 1]


def assert_best_so_far(fitted, unbroken):
    graph = fitted.causal_graph_
    assert nx.is_directed_acyclic_graph(graph) and graph.has_edge("X0", "X1")
    passed = unbroken.history_.query(f"n_fits < {fitted.n_fits_}")
    if len(passed):
        assert unbroken.score_graph(graph) >= passed.best_score.iloc[-1] - 1e-9
        assert fitted.best_score_ == pytest.approx(unbroken.score_graph(graph))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_time_limit_and_ctrl_c_hold_in_every_stage(name, clock):
    unbroken = ESTIMATORS[name](clock.score).fit(DATA)
    moments = middle_of_each_stage(unbroken)
    assert len(moments) >= (1 if name == "order" else 2)
    for moment in (1, *moments):
        clock.now, clock.interrupt_at = 0, None
        with pytest.warns(ConvergenceWarning, match="cut short by the time limit"):
            late = ESTIMATORS[name](clock.score, time_limit=moment - 0.5).fit(DATA)
        assert (late.stopped_by_, late.n_fits_, clock.now) == ("time_limit", moment, moment)
        assert_best_so_far(late, unbroken)

        clock.now, clock.interrupt_at = 0, moment
        with pytest.warns(ConvergenceWarning, match="cut short by an interrupt"):
            halted = ESTIMATORS[name](clock.score).fit(DATA)
        assert (halted.stopped_by_, halted.n_fits_, clock.now) == ("interrupt", moment - 1, moment)
        clock.interrupt_at = None
        assert_best_so_far(halted, unbroken)


def test_the_time_limit_holds_while_edges_are_weighed(clock):
    unbroken = ESTIMATORS["paper"](clock.score, prune=None).fit(DATA)
    moment, clock.now = middle_of_each_stage(unbroken)[-1], 0
    with pytest.warns(ConvergenceWarning):
        late = ESTIMATORS["paper"](clock.score, prune=None, time_limit=moment - 0.5).fit(DATA)
    assert clock.now == moment and late.adjacency_matrix_.equals(unbroken.adjacency_matrix_)
    assert late.edges_.score_gain.isna().any()


def test_the_time_limit_holds_between_independence_tests(clock, monkeypatch):
    def slow_test(*columns):
        clock.now += 1
        return 0.0

    monkeypatch.setattr(kci, "kci_p_value", slow_test)
    with pytest.warns(ConvergenceWarning):
        ESTIMATORS["paper"]("linear", prune="kci", time_limit=1.5).fit(DATA)
    assert clock.now == 2


def test_the_time_limit_splits_a_batch_of_cheap_fits(clock, monkeypatch):
    monkeypatch.setattr(evaluator, "_ROWS_BETWEEN_CHECKS", 20 * len(DATA))
    score = CallableScore(clock.score, costly=False)
    with pytest.warns(ConvergenceWarning):
        late = DrBO.paper(score, time_limit=0.5, random_state=0).fit(DATA)
    assert late.n_evals_ == 0 and 20 <= clock.now <= 20 + len(DATA.columns)


@pytest.mark.parametrize("kind", [OrderSearch, DrBO])
def test_an_endless_search_ends_at_the_time_limit(kind, clock, monkeypatch):
    record = Result.record

    def record_and_run_out(*arguments):
        record(*arguments)
        clock.now = 2

    monkeypatch.setattr(Result, "record", record_and_run_out)
    endless = {"patience" if kind is OrderSearch else "max_evals": 10**12}
    with pytest.warns(ConvergenceWarning):
        late = kind("linear", time_limit=1, random_state=0, **endless).fit(DATA)
    assert late.stopped_by_ == "time_limit" and len(late.edges_)
    assert late.best_score_ == pytest.approx(late.score_graph(late.causal_graph_))


def test_a_run_that_is_cut_short_is_still_pruned_by_weight(clock):
    first_step = ESTIMATORS["paper"](clock.score).fit(DATA).history_.n_fits[0]

    def fit(prune):
        estimator = ESTIMATORS["paper"](clock.score, prune=prune, time_limit=first_step + 0.5)
        with pytest.warns(ConvergenceWarning):
            return estimator.set_params(threshold=1.0).fit(DATA)

    whole, pruned = (fit(prune).adjacency_matrix_.to_numpy(bool) for prune in (None, "threshold"))
    kept = np.abs(LINEAR.weights(whole)) >= 1.0
    kept[0, 1] = True
    assert (pruned == kept).all() and pruned.sum() < whole.sum()


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_a_signal_from_outside_ends_the_compiled_search(monkeypatch):
    sender = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    record = Result.record

    def record_and_send(*arguments):
        record(*arguments)
        if sender.ident is None:
            sender.start()

    monkeypatch.setattr(Result, "record", record_and_send)
    with pytest.warns(ConvergenceWarning, match="interrupt"):
        halted = OrderSearch("linear", patience=10**12, time_limit=60).fit(DATA)
    assert halted.stopped_by_ == "interrupt" and np.isfinite(halted.edges_.score_gain).all()
