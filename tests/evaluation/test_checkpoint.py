import errno
import itertools
import multiprocessing
import os
import shutil
import signal
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from botorch_causal import DrBO, Knowledge
from botorch_causal.datasets import random_dag, simulate_linear
from botorch_causal.evaluation import checkpoint, checkpoint_file
from botorch_causal.optim import CheckpointError
from botorch_causal.scores import CallableScore, ScoreError

DATA = simulate_linear(random_dag(6, 2, random_state=1), 200, random_state=1).data
QUICK = {"max_evals": 6, "random_state": 0}
LOOPS = {
    "default": lambda score, **more: DrBO(score, max_evals=6, batch_size=2, **more),
    "paper": lambda score, **more: DrBO.paper(
        score, max_evals=24, batch_size=4, n_candidates=64, **more
    ),
}


class Bic:
    """A score that lists its calls, and does `mishap` in place of call number `at`."""

    def __init__(self, at=None, mishap=None, price=2.0):
        self.calls, self.at, self.mishap, self.price = [], at, mishap, price

    def __call__(self, X, node, parents):
        if len(self.calls) == self.at:
            self.mishap()
        self.calls.append((node, tuple(parents)))
        design = np.column_stack([np.ones(len(X)), X[:, parents]])
        residual = X[:, node] - design @ np.linalg.lstsq(design, X[:, node])[0]
        return -len(X) * np.log(residual.var()) - self.price * len(parents) * np.log(len(X))


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def read(path):
    return torch.load(path, weights_only=True)


def n_stored(path):
    return len(read(path)["cache"]["values"])


def assert_same_run(first, second):
    pd.testing.assert_frame_equal(first.edges_, second.edges_, check_exact=True)
    assert (first.n_evals_, first.n_fits_) == (second.n_evals_, second.n_fits_)
    assert first.stopped_by_ == second.stopped_by_


def assert_refused(path, message, estimator=None, data=DATA, **fit):
    before = path.read_bytes()
    estimator = estimator or DrBO(Bic(), **QUICK)
    with pytest.raises(CheckpointError, match=message):
        estimator.set_params(checkpoint=path).fit(data, **fit)
    assert path.read_bytes() == before


@pytest.fixture(autouse=True)
def one_thread():
    """A forked process cannot use its parent's OpenMP threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


def save_after_every_fit(monkeypatch):
    monkeypatch.setattr(checkpoint_file, "_LEAST_INTERVAL", 0)
    monkeypatch.setattr(checkpoint_file, "_WORK_PER_SAVE", 0)


@pytest.fixture
def eager(monkeypatch):
    save_after_every_fit(monkeypatch)


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("finished") / "run.checkpoint"
    return DrBO(Bic(), checkpoint=path, **QUICK).fit(DATA)


@pytest.fixture
def finished(finished_run, path):
    shutil.copy(finished_run.checkpoint, path)
    return finished_run


def run_until_killed(run):
    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join(60)
    exit_code = child.exitcode
    child.kill()
    assert exit_code == -signal.SIGKILL


forks = pytest.mark.skipif(
    sys.platform != "linux" or torch.cuda.is_available(), reason="torch must survive a fork"
)


@forks
@pytest.mark.parametrize("loop", LOOPS)
def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(loop, path, eager):
    def fit(score, **more):
        return LOOPS[loop](score, random_state=0, **more).fit(DATA)

    whole = Bic()
    unbroken = fit(whole)
    in_bo = unbroken.history_.query("stage == 'bo'").n_fits.max()
    moments = [0, 2, in_bo // 2, in_bo - 1]
    if loop == "default":
        in_refinement = unbroken.history_.query("stage == 'refine'").n_fits.max() - in_bo
        assert in_refinement > 1
        moments.append(in_bo + in_refinement // 2)
    done = 0
    for moment in moments:
        score = Bic(moment - done + min(done, checkpoint._N_RESCORED), kill)
        run_until_killed(lambda score=score: fit(score, checkpoint=path))
        done = n_stored(path)
        assert done == moment
    rest = Bic()
    assert_same_run(fit(rest, checkpoint=path), unbroken)
    assert rest.calls[checkpoint._N_RESCORED :] == whole.calls[done:]


@forks
def test_a_kill_in_the_middle_of_a_save_leaves_the_last_one_and_no_litter(path, eager, finished):
    def run():
        saves = itertools.count()
        os.fsync = lambda descriptor: next(saves) == 20 and kill()
        DrBO(Bic(), checkpoint=path, **QUICK).fit(DATA)

    path.unlink()
    run_until_killed(run)
    assert 0 < n_stored(path) < 20 and len(list(path.parent.iterdir())) == 2
    assert_same_run(DrBO(Bic(), checkpoint=path, **QUICK).fit(DATA), finished)
    assert list(path.parent.iterdir()) == [path]


@forks
def test_a_killed_run_without_a_seed_goes_on_as_it_began(path, monkeypatch):
    def fit(score):
        return DrBO(score, max_evals=6, max_parents=3, checkpoint=path).fit(DATA)

    run_until_killed(lambda: fit(Bic(0, kill)))
    seed_alone = path.read_bytes()
    whole, rest = Bic(), Bic()
    unbroken = fit(whole)
    path.write_bytes(seed_alone)
    with monkeypatch.context() as patch:
        save_after_every_fit(patch)
        run_until_killed(lambda: fit(Bic(20, kill)))
    assert_same_run(fit(rest), unbroken)
    assert rest.calls[checkpoint._N_RESCORED :] == whole.calls[20:]


@pytest.mark.parametrize("surrogate", ["dropout", "sparse-gp", "direct-dropout", "direct-gp"])
def test_every_surrogate_resumes_from_its_snapshot(surrogate, path, eager, recwarn):
    def fit(score, **more):
        settings = {"surrogate": surrogate, "batch_size": 3, "n_candidates": 64, "refine": False}
        return DrBO(score, max_evals=12, random_state=0, **settings, **more).fit(DATA)

    whole, rest = Bic(), Bic()
    unbroken = fit(whole)
    moment = unbroken.history_.n_fits[1]
    with pytest.raises(ScoreError):
        fit(Bic(moment, lambda: 1 / 0), checkpoint=path)
    assert_same_run(fit(rest, checkpoint=path), unbroken)
    assert rest.calls[checkpoint._N_RESCORED :] == whole.calls[moment:]
    assert not any("starts again" in str(warning.message) for warning in recwarn)


def test_a_score_that_raises_loses_no_finished_fit(path, finished):
    path.unlink()
    with pytest.raises(ScoreError, match=r"node 'X\d' with parents .*ZeroDivisionError"):
        DrBO(Bic(25, lambda: 1 / 0), checkpoint=path, **QUICK).fit(DATA)
    assert n_stored(path) == 25
    assert_same_run(DrBO(Bic(), checkpoint=path, **QUICK).fit(DATA), finished)


def test_an_interrupted_run_is_saved(path, finished):
    path.unlink()
    score = Bic(25, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.warns(ConvergenceWarning, match="cut short"):
        DrBO(score, checkpoint=path, **QUICK).fit(DATA)
    assert n_stored(path) == 25
    assert_same_run(DrBO(Bic(), checkpoint=path, **QUICK).fit(DATA), finished)


def test_a_finished_run_needs_no_new_fit_and_harmless_settings_may_change(path, finished):
    score = Bic()
    settings = {"max_evals": np.int64(6), "random_state": 0, "time_limit": 1e6, "n_jobs": 1}
    again = DrBO(lambda *family: score(*family), checkpoint=str(path), **settings).fit(DATA)
    assert_same_run(again, finished)
    assert len(score.calls) == checkpoint._N_RESCORED


def test_a_cheap_built_in_score_resumes_too(path):
    first, second = (DrBO("linear", checkpoint=path, max_evals=32).fit(DATA) for _ in range(2))
    assert_same_run(first, second)


def test_other_data_is_refused(path, finished):
    edited = DATA.copy()
    edited.iloc[7, 3] += 1e-9
    for data in (edited, DATA.iloc[:-1], DATA.add_prefix("new "), DATA.iloc[:, ::-1]):
        assert_refused(path, "other data", data=data)
    assert_refused(path, "other data", interventions={"X0": np.arange(len(DATA)) < 50})
    assert_refused(path, "other data", groups=np.arange(len(DATA)) % 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"max_evals": 7}, "max_evals was 6 and is now 7"),
        ({"random_state": 1}, "random_state was 0 and is now 1"),
        ({"max_parents": 2}, "max_parents was 5 and is now 2"),
        ({"knowledge": Knowledge(forbidden_edges=[("X0", "X1")])}, "knowledge was"),
        ({"scoring": "linear"}, "scoring was 'CallableScore' and is now 'LinearBIC'"),
        ({"scoring": CallableScore(Bic(), margin=3.0)}, "scoring__margin was inf and is now 3.0"),
        ({"scoring": Bic(price=2.01)}, r"score has changed \(node 'X\d' with parents"),
    ],
)
def test_other_settings_and_an_edited_score_are_refused(change, message, path, finished):
    assert_refused(path, message, DrBO(Bic(), **QUICK).set_params(**change))


def test_a_setting_deep_in_a_regressor_is_noticed(path):
    def estimator(alpha):
        return DrBO(make_pipeline(Ridge(alpha)), time_limit=0, checkpoint=path)

    for _ in range(2):
        with pytest.warns(ConvergenceWarning):
            estimator(1.0).fit(DATA)
    assert_refused(path, "alpha was 1.0 and is now 2.0", estimator(2.0))


def test_a_random_score_is_not_taken_for_an_edited_one(path):
    def estimator(price):
        score = Bic(price=price)
        return DrBO(lambda *family: score(*family) + rng.normal(0, 0.01), checkpoint=path, **QUICK)

    rng = np.random.default_rng(0)
    assert_same_run(estimator(2).fit(DATA), estimator(2).fit(DATA))
    assert_refused(path, "score has changed", estimator(3))


def test_damaged_and_foreign_files_are_refused_and_kept(path, finished):
    good, content = path.read_bytes(), read(path)
    flipped = bytearray(good)
    flipped[good.index(content["cache"]["values"].numpy().tobytes())] ^= 1
    for stored in (b"", good[:100], good[:-30], bytes(flipped), DATA.to_csv().encode()):
        path.write_bytes(stored)
        assert_refused(path, "cut off, damaged or not a checkpoint")
    torch.save({"weights": torch.ones(3)}, path)
    assert_refused(path, "not a botorch_causal checkpoint")
    torch.save(content | {"version": 3}, path)
    assert_refused(path, "format version 3 .* upgrade")


def test_loading_runs_no_code(path, finished):
    marker = path.with_name("made by loading")

    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    torch.save(read(path) | {"seed": MakesFolder()}, path)
    assert_refused(path, "not a checkpoint")
    assert not marker.exists()


def test_a_full_disk_ends_the_run_and_keeps_the_last_save(path, finished, eager, monkeypatch):
    def fill_disk():
        def fail(descriptor):
            raise OSError(errno.ENOSPC, "No space left on device")

        patch.setattr(os, "fsync", fail)

    path.unlink()
    with monkeypatch.context() as patch, pytest.raises(CheckpointError, match="No space left"):
        DrBO(Bic(15, fill_disk), checkpoint=path, **QUICK).fit(DATA)
    assert n_stored(path) == 15 and list(path.parent.iterdir()) == [path]
    assert_same_run(DrBO(Bic(), checkpoint=path, **QUICK).fit(DATA), finished)


def test_a_path_that_cannot_serve_fails_before_any_fit(tmp_path):
    score = Bic()
    for path in (tmp_path / "absent" / "run", tmp_path, True):
        with pytest.raises(ValueError, match=r"cannot save|cannot be read|a file's path"):
            DrBO(score, checkpoint=path).fit(DATA)
    assert not score.calls


def test_other_parts_and_settings_of_another_release_cost_no_fit(path, finished):
    content, score = read(path), Bic()
    del content["settings"]["rank"]
    content["settings"]["retired"] = 1
    content["snapshot"] = torch.tensor(bytearray(checkpoint_file.dumped({"loop": {}}))).byte()
    torch.save(content, path)
    with pytest.warns(UserWarning, match="keeps every stored fit"):
        assert_same_run(DrBO(score, checkpoint=path, **QUICK).fit(DATA), finished)
    assert len(score.calls) == checkpoint._N_RESCORED
