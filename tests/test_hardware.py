from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from botorch_causal import DrBO
from botorch_causal.datasets import random_dag, simulate_nonlinear
from botorch_causal.hardware import one_thread_each


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def global_state():
    blas = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]
    threads = torch.get_num_threads(), in_new_thread(torch.get_num_threads)
    return blas, threads, torch.get_rng_state().tolist()


@pytest.fixture(autouse=True)
def two_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    with threadpool_limits(2, "blas"):
        yield
    torch.set_num_threads(threads)


def test_each_call_has_one_thread_and_a_thread_that_starts_meanwhile_has_all():
    before = global_state()
    with one_thread_each() as each:
        assert set(each(lambda _: torch.get_num_threads(), range(4))) == {1}
        blas, threads, _ = global_state()
    assert set(blas) == {1} and threads == (2, 2)
    assert global_state() == before


def test_fits_in_several_threads_agree_with_fits_in_turn_and_leave_no_trace():
    data = simulate_nonlinear(random_dag(4, 1, random_state=0), 100, random_state=0).data

    def fit(seed):
        settings = {"max_evals": 12, "batch_size": 3, "n_candidates": 50}
        return DrBO.paper("gp", random_state=seed, **settings).fit(data).best_score_

    before = global_state()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit, range(4)))
    assert global_state() == before
    assert together == list(map(fit, range(4)))
