import signal

import numpy as np
import pytest
import torch
from sklearn.exceptions import ConvergenceWarning

from botorch_causal import DrBO, Knowledge, OrderSearch
from botorch_causal.datasets import random_dag, simulate_linear, simulate_nonlinear
from botorch_causal.discovery.stages.bayesian import PARTS
from botorch_causal.scores import GPScore, LinearBIC
from botorch_causal.spaces import SearchSpace

DEVICE = "cuda"
DATA = simulate_linear(random_dag(6, 1.5, random_state=0), 300, random_state=0).data
CURVED = simulate_nonlinear(random_dag(4, 1, random_state=0), 300, random_state=0).data
KNOWLEDGE = Knowledge(required_edges=[("X0", "X1")], forbidden_edges=[("X2", "X3")])

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize(
    ("surrogate", "generator"),
    [(name, "trust-region") for name in PARTS["surrogate"] if name != "auto"]
    + [(name, "draws") for name in ("dropout", "gp", "sparse-gp")],
)
def test_every_surrogate_and_generator_runs_on_the_device(surrogate, generator):
    def build(*arguments):
        built.append(PARTS["surrogate"][surrogate](*arguments))
        return built[-1]

    built, shared = [], {"knowledge": KNOWLEDGE, "max_parents": 3, "random_state": 0}
    parts = {"surrogate": build, "generator": generator, "batch_size": 4, "max_evals": 16}
    fitted = DrBO("linear", device=DEVICE, **parts, **shared).fit(DATA)
    assert {tensor.device.type for tensor in built[0].state_dict().values()} == {DEVICE}
    assert fitted.n_evals_ == 16
    assert fitted.best_score_ >= OrderSearch("linear", **shared).fit(DATA).best_score_ - 1e-6


@pytest.mark.parametrize("rank", [4, None])
def test_points_decode_to_the_same_dags(rank):
    constraints = KNOWLEDGE.constraints(DATA.columns, max_parents=3)
    here, there = (SearchSpace(6, rank, constraints, device) for device in ("cpu", DEVICE))
    dags = there.decode(there.sample(100))
    assert dags.device.type == DEVICE and dags.cpu().equal(here.decode(here.sample(100)))


@pytest.mark.parametrize("exact_rows", [2000, 100])
def test_the_gp_score_agrees_with_the_processor(exact_rows):
    families = [(0, [1]), (1, [0, 2]), (3, [0, 1, 2])]
    here, there = (
        GPScore(exact_rows=exact_rows, rank=64, device=device).fit(CURVED).local(families)
        for device in ("cpu", DEVICE)
    )
    np.testing.assert_allclose(there, here, rtol=1e-3, atol=0.1)


def test_the_estimator_takes_the_gp_score_to_the_device():
    fitted = DrBO("gp", device=DEVICE, random_state=0).fit(CURVED)
    assert fitted.scoring_.device == DEVICE
    assert fitted.cpdag_.equals(OrderSearch("gp", random_state=0).fit(CURVED).cpdag_)


@pytest.mark.filterwarnings("error:.*starts again")
@pytest.mark.parametrize("surrogate", ["dropout", "gp"])
@pytest.mark.parametrize("devices", [(DEVICE, DEVICE), (DEVICE, "cpu"), ("cpu", DEVICE)])
def test_a_checkpoint_resumes_on_either_device(devices, surrogate, tmp_path):
    def score(X, node, parents):
        if linear.n_fits == 25 and not interrupted:
            interrupted.append(True)
            signal.raise_signal(signal.SIGINT)
        return linear.local([(node, parents)])[0] - 10 * len(parents)

    linear, interrupted, path = LinearBIC().fit(DATA), [], tmp_path / "run"
    estimator = DrBO(score, surrogate=surrogate, max_evals=15, checkpoint=path, random_state=0)
    with pytest.warns(ConvergenceWarning):
        estimator.set_params(device=devices[0]).fit(DATA)
    assert 0 < estimator.n_evals_ < 15
    assert estimator.set_params(device=devices[1]).fit(DATA).n_evals_ == 15
