import os
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import BrokenExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from joblib.parallel import ParallelBackendBase
from sklearn.exceptions import ConvergenceWarning

from botorch_causal import DrBO, OrderSearch, bootstrap
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.deadline import OutOfTime, deadline
from botorch_causal.evaluation import Evaluator
from botorch_causal.scores import CallableScore, LinearBIC, ScoreError

DATA = simulate_linear(random_dag(5, 1.5, random_state=1), 200, random_state=1).data
ROOTS = [(node, ()) for node in range(5)]
ORDER = {"patience": 0, "random_state": 0}
BACKENDS = ["threading", "loky", "dask"]


def watched_bic(log, before=lambda: None):
    """A score of local classes, as from a notebook, that logs its travels and its calls."""

    def note(event):
        with log.open("a") as file:
            print(event, os.getpid(), file=file)

    class Bic:
        def __getstate__(self):
            note("sent")
            return True

        def __setstate__(self, state):
            note("received")

        def __call__(self, X, node, parents):
            note("called")
            before()
            design = np.column_stack([np.ones(len(X)), X[:, parents]])
            residual = X[:, node] - design @ np.linalg.lstsq(design, X[:, node])[0]
            return -len(X) * np.log(residual.var()) - 10 * len(parents)

    return Bic()


def processes(log, event):
    """How often each process logged `event`."""
    lines = (line.split() for line in log.read_text().splitlines())
    return Counter(int(process) for name, process in lines if name == event)


def waiter(path):
    """A function that blocks until `path` exists."""

    def wait():
        for _ in range(3000):
            if path.exists():
                return
            time.sleep(0.01)
        raise TimeoutError(path)

    return wait


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def backend(request):
    if request.param == "dask":
        request.getfixturevalue("client")
    with parallel_config(backend=request.param, n_jobs=2):
        yield request.param


def on(*backends):
    return pytest.mark.parametrize("backend", backends, indirect=True)


def on_workers(function):
    return Evaluator(CallableScore(function).fit(DATA))


@on(*BACKENDS)
@pytest.mark.parametrize(
    "estimator",
    [OrderSearch(**ORDER), DrBO(max_evals=6, random_state=0)],
    ids=["OrderSearch", "DrBO"],
)
def test_workers_get_the_score_once_and_change_nothing(estimator, backend, tmp_path):
    log = tmp_path / "log"
    estimator.set_params(scoring=watched_bic(tmp_path / "alone"), n_jobs=1)
    edges, n_fits = estimator.fit(DATA).edges_, estimator.n_fits_
    estimator.set_params(scoring=watched_bic(log), n_jobs=None).fit(DATA)
    pd.testing.assert_frame_equal(estimator.edges_, edges, check_exact=True)
    assert estimator.n_fits_ == n_fits == processes(log, "called").total()
    if backend == "threading":
        assert not processes(log, "sent")
    else:
        assert processes(log, "sent").total() == 1
        assert set(processes(log, "received").values()) == {1}
        assert os.getpid() not in processes(log, "called")


@on(*BACKENDS)
def test_resamples_get_the_table_once_and_change_nothing(backend, tmp_path):
    log = tmp_path / "log"
    shared, alone = (
        bootstrap(OrderSearch(watched_bic(path), **ORDER, n_jobs=n_jobs), DATA, 5, n_jobs=n_jobs)
        for path, n_jobs in ((log, 2), (tmp_path / "alone", 1))
    )
    pd.testing.assert_frame_equal(shared.edges, alone.edges, check_exact=True)
    assert list(shared.consensus.edges(data=True)) == list(alone.consensus.edges(data=True))
    assert processes(log, "sent").total() == (backend != "threading")
    assert set(processes(log, "received").values()) <= {1}


@on(*BACKENDS)
def test_results_come_as_they_finish(backend, tmp_path):
    wait = waiter(tmp_path / "go")
    with on_workers(lambda X, node, parents: (node == 0 and wait()) or node) as evaluator:
        evaluator.submit(ROOTS[:3])
        assert evaluator.n_workers == 2
        assert evaluator.take(in_order=False) == (ROOTS[1], 1.0)
        evaluator.submit(ROOTS[:2])  # One is running and one is known.
        (tmp_path / "go").touch()
        assert [evaluator.take()[1] for _ in evaluator.pending] == [0, 2, 0, 1]
        assert evaluator.n_fits == 3


@on(*BACKENDS)
def test_a_failure_names_its_family_and_keeps_the_fit_beside_it(backend, tmp_path):
    failed = tmp_path / "failed"
    wait = waiter(failed)

    def function(X, node, parents):
        if node == 1:
            failed.touch()
            raise KeyError("no such model")
        wait()
        time.sleep(0.1)
        return 7.0

    with (
        on_workers(function) as evaluator,
        pytest.raises(ScoreError, match=r"node 'X1' with parents \[\]: KeyError: 'no such model'"),
    ):
        evaluator.lookup(ROOTS)
    assert evaluator.store.lookup(ROOTS)[0] == 7.0


@on("loky")
def test_the_store_stays_here_and_the_table_leaves_no_copy(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    score = CallableScore(lambda X, node, parents: node).fit(DATA)
    score.store.lock = threading.Lock()  # It could not be sent.
    with Evaluator(score, 2) as evaluator:
        assert evaluator.lookup(ROOTS).tolist() == [0, 1, 2, 3, 4]
        assert list(tmp_path.iterdir())
    assert not list(tmp_path.iterdir())


@on("loky")
def test_a_dead_process_ends_its_run_and_not_the_next(backend):
    with on_workers(lambda *family: os._exit(1)) as evaluator, pytest.raises(BrokenExecutor):
        evaluator.lookup(ROOTS)
    with on_workers(lambda *family: 1) as evaluator:
        assert evaluator.lookup(ROOTS).sum() == 5


@on("loky")
def test_a_function_that_cannot_be_sent_gets_a_remedy(backend):
    lock = threading.Lock()
    with pytest.raises(ValueError, match=r"cannot be sent.*lock.*threading"):
        OrderSearch(lambda X, node, parents: float(lock.locked())).fit(DATA)


@on(*BACKENDS)
def test_the_time_limit_waits_for_no_fit(backend, tmp_path):
    log = tmp_path / "log"
    log.touch()
    function = watched_bic(log, waiter(tmp_path / "go"))
    with on_workers(function) as evaluator, deadline(0.05), pytest.raises(OutOfTime):
        evaluator.lookup(ROOTS)
    (tmp_path / "go").touch()
    assert not evaluator.store and processes(log, "called").total() <= 2


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@on("threading", "dask")
def test_ctrl_c_waits_for_no_fit_and_keeps_the_finished_ones(backend, tmp_path):
    log, main, wait = tmp_path / "log", os.getpid(), waiter(tmp_path / "go")

    def interrupt_midway():
        if log.read_text().count("called") > 20:
            with (tmp_path / "signals").open("a") as signals:
                signals.write(".")
                signals.flush()
                if signals.tell() == 1:
                    os.kill(main, signal.SIGINT)
            wait()

    with pytest.warns(ConvergenceWarning, match="interrupt"):
        halted = OrderSearch(watched_bic(log, interrupt_midway), **ORDER).fit(DATA)
    (tmp_path / "go").touch()
    assert 17 <= halted.n_fits_ <= 20 and processes(log, "called").total() <= 22


@on("dask")
def test_a_dask_worker_may_be_killed_midway(backend, client, tmp_path):
    log = tmp_path / "log"

    def die_once():
        if log.read_text().count("called") > 20:
            try:
                (tmp_path / "killed").mkdir()
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    expected = OrderSearch(watched_bic(tmp_path / "alone"), **ORDER, n_jobs=1).fit(DATA)
    found = OrderSearch(watched_bic(log, die_once), **ORDER).fit(DATA)
    assert (tmp_path / "killed").exists()
    pd.testing.assert_frame_equal(found.edges_, expected.edges_, check_exact=True)
    assert processes(log, "sent").total() == 1
    held = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
    assert not any("botorch_causal" in name for name in held)


@on("dask")
def test_a_run_outlives_all_its_dask_workers(backend, client, tmp_path):
    log = tmp_path / "log"
    client.wait_for_workers(2, timeout=60)
    with on_workers(watched_bic(log)) as evaluator:
        evaluator.lookup(ROOTS[:2])
        first = client.run(os.getpid).values()
        for process in first:
            os.kill(process, signal.SIGKILL)
        np.testing.assert_array_equal(evaluator.lookup(ROOTS), evaluator.score.compute(ROOTS))
    received = processes(log, "received")
    assert set(received) > set(first) and set(received.values()) == {1}


def test_cheap_scores_and_single_workers_stay_in_this_process():
    costly = CallableScore(lambda X, node, parents: 0.0).fit(DATA)
    for score, n_jobs in ((LinearBIC().fit(DATA), 2), (costly, 1), (costly, None)):
        with Evaluator(score, n_jobs) as evaluator:
            assert evaluator.n_workers == 1


def test_an_unknown_backend_is_refused():
    class Elsewhere(ParallelBackendBase):
        def effective_n_jobs(self, n_jobs):
            return 2

    with parallel_config(backend=Elsewhere()), pytest.raises(ValueError, match="Elsewhere"):
        OrderSearch(lambda X, node, parents: 0.0).fit(DATA)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_number_of_workers_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs must be"):
        OrderSearch(n_jobs=n_jobs).fit(DATA)
