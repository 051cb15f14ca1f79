"""`make demo`: learn a graph from simulated data and compare it with the truth."""

from botorch_causal import DrBO
from botorch_causal.datasets import random_dag, simulate_nonlinear
from botorch_causal.graphs import shd


def main() -> None:
    data, truth = simulate_nonlinear(random_dag(7, 1.5, random_state=0), 500, random_state=0)
    estimator = DrBO(random_state=0, verbose=True).fit(data)
    print(estimator.edges_.round(1).to_string(index=False))
    print(f"\n{shd(estimator.adjacency_matrix_, truth)} edges differ from the true graph.")


if __name__ == "__main__":
    main()
