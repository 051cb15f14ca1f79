"""Time and memory of the paper's iteration, through the public parts."""

import time
from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.common import in_new_process, parser, print_table, simulated, timed
from botorch_causal import DrBO
from botorch_causal.generation import TrustRegion
from botorch_causal.models import ContinualTrainer, DropoutNets
from botorch_causal.optim import AskTellLoop
from botorch_causal.scores import EqualVarianceBIC
from botorch_causal.spaces import SearchSpace

# Seconds an iteration of the authors' code, measured once on two cores of an AMD EPYC.
_AUTHORS = {"30ER8": 6.7, "100ER2": 33.0}
_WARM_UP_STEPS = 20  # These fill the replay, so that training costs what it will later.


def step_times(name: str, n_candidates: int, n_steps: int, device: str) -> list[float]:
    """Seconds for each whole iteration: propose, score and train."""
    score = EqualVarianceBIC(discount=1).fit(simulated(name, 0).data)
    space = SearchSpace(score.n_nodes, rank=8, device=device)
    nets = DropoutNets(score.n_nodes, space.tau, bayesian_head=False).to(device)
    region = TrustRegion(space, n_candidates=min(n_candidates, 2000))
    loop = AskTellLoop(score, ContinualTrainer(nets), region, batch_size=64)
    for _ in range(_WARM_UP_STEPS):
        loop.step()
    region.n_candidates = n_candidates
    return [timed(loop.step)[1] for _ in range(n_steps)]


def bare_products(d: int, n_candidates: int, device: str) -> float:
    """Seconds for just the float32 matrix products of one iteration."""
    chunk = TrustRegion(SearchSpace(d, device=device)).chunk_size
    with torch.device(device):
        embedding, first, last = torch.rand(chunk, d, 8), torch.rand(d, d, 64), torch.rand(d, 1, 64)
        pool, replay = torch.rand(d, chunk, d), torch.rand(d, 1088, d)
    started = time.perf_counter()
    for _ in range(-(-n_candidates // chunk)):
        results = [embedding @ embedding.mT, last @ (pool @ first).mT]
    for _ in range(10):
        results = [replay.mT @ (replay @ first)]
    results[0].sum().item()  # Waits for a GPU.
    return time.perf_counter() - started


def speed(smoke: bool, device: str) -> Iterator[dict]:
    n_candidates = 50 if smoke else 100_000
    for name, n_steps in [("5ER1", 2)] if smoke else [("30ER8", 30), ("100ER2", 10)]:
        seconds = np.median(step_times(name, n_candidates, n_steps, device))
        d = int(name.split("ER")[0])
        yield {
            "data": name,
            "s an iteration": seconds,
            "bare float32 products, s": min(
                bare_products(d, n_candidates, device) for _ in range(3)
            ),
            "authors' code, s": _AUTHORS.get(name, np.nan),
            "times faster": _AUTHORS.get(name, np.nan) / seconds,
        }


def memory(device: str) -> Iterator[dict]:
    for n_candidates in (10_000, 100_000, 400_000):
        _, peak = in_new_process(step_times, "100ER2", n_candidates, 1, device)
        yield {"candidates": n_candidates, "peak memory, GB": peak}


def long_run(n_evals: int) -> int:
    """The fits of a paper run on 100 nodes, with a small pool."""
    estimator = DrBO.paper("linear-ev", max_evals=n_evals, n_candidates=1000, random_state=0)
    return estimator.fit(simulated("100ER2", 0).data).n_fits_


def history() -> Iterator[dict]:
    # A small pool repeats fewer families, so this stores about as many as the paper's run.
    n_fits, peak = in_new_process(long_run, 18_000)
    yield {"evaluations": 18_000, "fits": n_fits, "peak memory, GB": peak}


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__, ["speed", "memory", "history"])
    options.add_argument("--device", default="cpu")
    options = options.parse_args(arguments)
    if "speed" in options.only:
        print_table("One iteration", speed(options.smoke, options.device))
    if "memory" in options.only and not options.smoke:
        print_table("Memory at 100 nodes", memory(options.device))
    if "history" in options.only and not options.smoke:
        print_table("Memory of a long run at 100 nodes", history())


if __name__ == "__main__":
    main()
