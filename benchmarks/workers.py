"""What a second worker gains under a costly score: `python -m benchmarks.workers`."""

import argparse
import time

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from botorch_causal import DrBO, OrderSearch
from botorch_causal.datasets import random_dag, simulate_nonlinear


def gp_evidence(X: np.ndarray, node: int, parents: list[int]) -> float:
    """A user's own GP score: one factorisation a fit, on one core."""
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    inputs, target, n = X[:, parents], X[:, node], len(X)
    kernel = np.exp(-cdist(inputs, inputs, "sqeuclidean") / 8) + 0.2 * np.eye(n)
    root = linalg.cholesky(kernel, lower=True)
    whitened = linalg.solve_triangular(root, target, lower=True)
    evidence = -n * np.log(whitened @ whitened / n) - 2 * np.log(root.diagonal()).sum()
    return evidence - len(parents) * np.log(n)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="a tiny run that measures nothing")
    parser.add_argument("--nodes", type=int, default=7)
    parser.add_argument("--rows", type=int, default=2200, help="sets the cost of a fit")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    n_nodes, n_rows = (3, 60) if options.smoke else (options.nodes, options.rows)
    dag = random_dag(n_nodes, 1, random_state=options.seed)
    data = simulate_nonlinear(dag, n_rows, random_state=options.seed).data

    started = time.perf_counter()
    OrderSearch(gp_evidence, n_jobs=2).fit(data[:40])
    start_up = time.perf_counter() - started
    DrBO(gp_evidence, max_evals=6).fit(data[:40])

    print("| estimator | local fits | ms a fit | one worker, s | two, s | gain | same result |")
    print("|---|---|---|---|---|---|---|")
    for kind in (DrBO, OrderSearch):
        alone, shared = (kind(gp_evidence, n_jobs=n, random_state=options.seed) for n in (1, 2))
        one, two = (each.fit(data).history_.seconds.iloc[-1] for each in (alone, shared))
        same = alone.adjacency_matrix_.equals(shared.adjacency_matrix_)
        print(
            f"| {kind.__name__} | {alone.n_fits_} | {1000 * one / alone.n_fits_:.0f} | {one:.1f} "
            f"| {two:.1f} | {one / two:.2f} | {'yes' if same else 'no'} |",
            flush=True,
        )
    print(f"\nNot included: the first call, which starts the workers, took {start_up:.1f} s.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
