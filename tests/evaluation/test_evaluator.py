import numpy as np
import pytest
from joblib import parallel_config

from botorch_causal.deadline import OutOfTime
from botorch_causal.evaluation import Checkpoint, Evaluator
from botorch_causal.scores import CallableScore, Penalty, Score

DATA = np.random.default_rng(0).normal(size=(20, 4))
FAMILIES = [(node, parents) for node in (0, 1) for parents in [(), (2,), (3,), (2, 3)]]


def value(node, parents):
    return 10 * node + sum(parents)


def counted(costly=True):
    calls = []

    def function(X, node, parents):
        calls.append((node, tuple(parents)))
        return value(node, parents)

    return CallableScore(function, costly=costly).fit(DATA), calls


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("seed", range(5))
def test_any_mix_of_calls_acts_as_a_queue_and_fits_each_family_once(n_jobs, seed):
    (score, calls), rng, queue = counted(), np.random.default_rng(seed), []
    with parallel_config(backend="threading"), Evaluator(score, n_jobs) as evaluator:
        for action in rng.choice(["submit", "take", "take", "lookup"], 30):
            batch = [FAMILIES[index] for index in rng.integers(len(FAMILIES), size=2)]
            if action == "submit":
                evaluator.submit(batch)
                queue += batch
            elif action == "lookup":
                assert evaluator.lookup(batch).tolist() == [value(*family) for family in batch]
            elif queue:
                assert evaluator.take() == (queue[0], value(*queue.pop(0)))
            assert evaluator.pending == queue
    assert len(calls) == len(set(calls))


@pytest.mark.parametrize("costly", [True, False])
def test_once_stopped_it_makes_only_cheap_fits(costly):
    score, _ = counted(costly)
    score.local(FAMILIES[:1])
    with Evaluator(score, time_limit=-1) as evaluator:
        with pytest.raises(OutOfTime):
            evaluator.lookup(FAMILIES)
        evaluator.stop()
        evaluator.submit(FAMILIES[1:2])
        expected = np.nan if costly else 2
        np.testing.assert_array_equal(evaluator.take()[1], expected)
        np.testing.assert_array_equal(evaluator.lookup(FAMILIES[:2]), [0, expected])


class Opinionated(Score):
    costly, n_opinions = True, 2

    def _prepare(self, table):
        return Penalty.per_edge(np.zeros(table.n_columns))

    def _compute(self, families):
        return [[value(node, parents), node, len(parents)] for node, parents in families]


def test_opinions_survive_workers_and_checkpoints(tmp_path):
    score, resumed = Opinionated().fit(DATA), Opinionated().fit(DATA)
    checkpoint = Checkpoint(tmp_path / "run", score, {}, seed=0)
    with parallel_config(backend="threading"), Evaluator(score, 2, None, checkpoint) as evaluator:
        assert evaluator.lookup(FAMILIES).tolist() == [value(*family) for family in FAMILIES]
    Checkpoint(tmp_path / "run", resumed, {}, seed=0)
    opinions = resumed.store.opinions[resumed.store.find(FAMILIES)]
    assert opinions.tolist() == [[node, len(parents)] for node, parents in FAMILIES]
