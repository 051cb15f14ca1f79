"""What many workers gain on fits that sleep for 0.2 to 2 seconds, on processes and on Dask."""

import time
import warnings
from contextlib import ExitStack

import numpy as np
from joblib import Parallel, delayed, parallel_config

from benchmarks.accuracy.simulations import simulate
from benchmarks.common import FIRST_SEED, parser, print_table, timed
from benchmarks.fits import nearest_neighbours
from botorch_causal import DrBO


def delay(node: int, parents: list[int]) -> float:
    return np.random.default_rng([node, len(parents), *parents]).uniform(0.2, 2)


def slow(X: np.ndarray, node: int, parents: list[int]) -> float:
    time.sleep(delay(node, parents))
    return nearest_neighbours(X, node, parents)


def main(argv: list[str] | None = None) -> None:
    arguments = parser(__doc__, ["loky", "dask"])
    arguments.add_argument("--workers", type=int, default=32)
    arguments.add_argument("--seed", type=int, default=FIRST_SEED)
    options = arguments.parse_args(argv)
    warnings.simplefilter("ignore")
    table, delays = simulate("joint", options.seed, 4 if options.smoke else 40, 300).data, []

    def noting(X: np.ndarray, node: int, parents: list[int]) -> float:
        delays.append(delay(node, parents))
        return nearest_neighbours(X, node, parents)

    # One worker would sleep for the sum of the delays, so that need not be waited for.
    alone, seconds = timed(DrBO(noting, random_state=0).fit, table)
    seconds += sum(delays)
    print(f"One worker: {alone.n_fits_} fits in {seconds:.0f} s.")

    def rows():
        for backend in options.only:
            with ExitStack() as stack:
                if backend == "dask":
                    from dask.distributed import Client

                    threads = max(1, options.workers // 2)
                    stack.enter_context(
                        Client(n_workers=2, threads_per_worker=threads, dashboard_address=None)
                    )
                stack.enter_context(parallel_config(backend=backend, n_jobs=options.workers))
                # Starting the workers, which import this module, is not timed.
                Parallel()(
                    delayed(slow)(table.to_numpy(), 0, []) for _ in range(4 * options.workers)
                )
                for repeatable in (True, False):
                    shared, taken = timed(
                        DrBO(slow, repeatable=repeatable, random_state=0).fit, table
                    )
                    yield {
                        "backend": backend,
                        "`repeatable`": repeatable,
                        "fits": shared.n_fits_,
                        "s": taken,
                        "times faster": seconds / taken,
                        "score against one worker": shared.best_score_ - alone.best_score_,
                    }

    print_table(f"{options.workers} workers", rows())


if __name__ == "__main__":
    from benchmarks.workers import main  # Workers must find `slow` under its module's name.

    main()
