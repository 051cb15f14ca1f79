"""`optimize_dag` against simulated annealing, on objectives that do not split into nodes."""

import time
from collections.abc import Callable
from itertools import product

import networkx as nx
import numpy as np

from benchmarks.common import FIRST_SEED, parser, print_table
from botorch_causal import optimize_dag
from botorch_causal.datasets import random_dag

Objective = Callable[[np.ndarray], float]
_N_ROWS = 300
_ANNEALING = list(product([0.001, 0.005, 0.02, 0.06], [0.0, 0.2]))  # heat, local


class System:
    """A hidden DAG with weights, and a training and a test sample from its linear model."""

    def __init__(self, d: int, seed: int) -> None:
        self.d, self.rng = d, np.random.default_rng(seed)
        order = self.rng.permutation(d)
        self.truth = np.asarray(random_dag(d, 1.5, random_state=seed), bool)[np.ix_(order, order)]
        self.weights = self.rng.uniform(0.4, 1.0, (d, d))
        self.effects = self.total(self.truth * self.weights * self.rng.choice([-1, 1], (d, d)))
        samples = self.rng.standard_normal((2, _N_ROWS, d)) @ self.effects
        scale = samples[0].std(0)
        self.effects *= scale[:, None] / scale
        self.train, self.test = (np.cov((rows / scale).T) for rows in samples)

    def total(self, weights: np.ndarray) -> np.ndarray:
        """The sums over all paths of the products of their weights."""
        return np.linalg.inv(np.eye(self.d) - weights)

    def regress(self, dag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The total effects and the covariance of the DAG's model, fitted to the training rows."""
        weights = np.zeros((self.d, self.d))
        for node, parents in enumerate(dag.T):
            inner = self.train[np.ix_(parents, parents)]
            weights[parents, node] = np.linalg.solve(inner, self.train[parents, node])
        effects = self.total(weights)
        noise = (self.train - weights.T @ self.train).diagonal()
        return effects, (effects.T * noise) @ effects


def covariance_fit(system: System) -> Objective:
    """How near the model's covariance is to that of the test rows."""
    return lambda dag: -np.linalg.norm(system.regress(dag)[1] - system.test)


def experiments(system: System) -> Objective:
    """How well the model predicts the effect of setting each variable."""
    return lambda dag: -np.abs(system.regress(dag)[0] - system.effects).sum()


def cascade(system: System) -> Objective:
    """A simulator in which activity spreads along edges, against what the truth does."""
    sparks = 0.6 * (system.rng.random((12, system.d)) < 0.2)

    def simulate(dag: np.ndarray) -> np.ndarray:
        active = sparks
        for _ in range(4):
            active = 1 - (1 - sparks) * (1 - active[:, :, None] * dag * system.weights).prod(1)
        return active

    observed = simulate(system.truth)
    return lambda dag: -np.linalg.norm(simulate(dag) - observed)


def imputation(system: System) -> Objective:
    """The held-out error of predicting each variable from all the others."""

    def value(dag: np.ndarray) -> float:
        precision = np.linalg.inv(system.regress(dag)[1])
        residuals = precision / precision.diagonal()
        return -np.trace(residuals.T @ system.test @ residuals)

    return value


def ancestry(system: System) -> Objective:
    """The F1 score of which nodes lie upstream of which."""

    def upstream(dag: np.ndarray) -> np.ndarray:
        return system.total(dag) - np.eye(system.d) > 0.5

    true = upstream(system.truth)
    return lambda dag: 2 * (upstream(dag) & true).sum() / (upstream(dag).sum() + true.sum())


def schedule(system: System) -> Objective:
    """When tasks end if each waits for its parents, against when they ended under the truth."""
    durations = system.rng.exponential(size=(20, system.d))

    def ends(dag: np.ndarray) -> np.ndarray:
        times = durations
        for _ in range(system.d - 1):
            times = durations + (times[:, :, None] * dag).max(1)
        return times

    observed = ends(system.truth)
    return lambda dag: -np.abs(ends(dag) - observed).mean()


# The method was developed on the first three, at seeds under 100.
OBJECTIVES = [covariance_fit, experiments, cascade, imputation, ancestry, schedule]


def scaled(make: Callable[[System], Objective], d: int, seed: int) -> Objective:
    """An objective with a price for edges, at 0 for the empty graph and 1 for the hidden one."""
    system = System(d, seed)
    fit, n_edges = make(system), system.truth.sum()
    low, high = fit(np.zeros((d, d), dtype=bool)), fit(system.truth)
    return lambda dag: ((fit(dag) - low) / (high - low) - 0.2 * dag.sum() / n_edges) / 0.8


def anneal(
    f: Objective, d: int, n_evals: int, heat: float, local: float, rng: np.random.Generator
) -> np.ndarray:
    """The DAG with the best value that annealing finds. A DAG that it meets again is free.

    It starts from no edges, and cools from `heat` to a hundredth of that. A move adds, removes or
    reverses an edge, and a share `local` of the moves is made on an edge that is there.
    """
    current = best = np.zeros((d, d), dtype=bool)
    values = {current.tobytes(): f(current)}
    for pair, where, chance in rng.random((20 * n_evals, 3)):
        if len(values) == n_evals:
            break
        dag, (i, step) = current.copy(), divmod(int(pair * d * (d - 1)), d - 1)
        j = (i + 1 + step) % d
        if where < local and dag.any():
            ends = np.argwhere(dag | dag.T)
            i, j = ends[int(pair * len(ends))]
        dag[i, j], dag[j, i] = not dag[i, j], False
        if dag.tobytes() not in values:
            if np.linalg.matrix_power(dag, d).any():  # It has a cycle.
                continue
            values[dag.tobytes()] = f(dag)
        value, temperature = values[dag.tobytes()], heat * 0.01 ** (len(values) / n_evals)
        if value - values[current.tobytes()] >= temperature * np.log(chance):
            current = dag
        if value > values[best.tobytes()]:
            best = dag
    return best


def with_noise(f: Objective, deviation: float, rng: np.random.Generator) -> Objective:
    return lambda dag: f(dag) + deviation * rng.standard_normal()


def ours(f: Objective, d: int, n_evals: int, seed: int) -> np.ndarray:
    def matrix(graph: nx.DiGraph) -> np.ndarray:
        return nx.to_numpy_array(graph, range(d), dtype=bool)

    found = optimize_dag(lambda graph: f(matrix(graph)), range(d), n_evals, random_state=seed)
    return matrix(found.best_graph)


def compare(make: Callable, cases: list[tuple[int, int]], n_evals: int, noise: float) -> dict:
    """The mean true value of each method's answer. Annealing gets its best setting in hindsight."""
    problems = [(scaled(make, d, seed), d, seed) for d, seed in cases]

    def annealed(budget: int, *settings: float) -> list[float]:
        rng = np.random.default_rng(0)
        return [
            f(anneal(with_noise(f, noise, rng), d, budget, *settings, rng)) for f, d, _ in problems
        ]

    started, rng = time.process_time(), np.random.default_rng(0)
    found = [f(ours(with_noise(f, noise, rng), d, n_evals, seed)) for f, d, seed in problems]
    seconds = (time.process_time() - started) / len(problems)
    same, twice = (
        max((annealed(budget, *each) for each in _ANNEALING), key=np.mean)
        for budget in (n_evals, 2 * n_evals)
    )
    return {
        "objective": make.__name__,
        f"optimize_dag, {n_evals}": np.mean(found),
        f"annealing, {n_evals}": np.mean(same),
        f"annealing, {2 * n_evals}": np.mean(twice),
        "as good as that": f"{np.sum(np.array(found) >= np.array(twice) - 1e-9)} of {len(found)}",
        "CPU s a run": seconds,
    }


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__, ["exact", "noisy"])
    options.add_argument("--seeds", type=int, default=2, help="problems of each kind and size")
    options = options.parse_args(arguments)
    sizes, n_evals = ([5], 3) if options.smoke else ([8, 12, 15], 200)
    cases = list(product(sizes, range(FIRST_SEED, FIRST_SEED + options.seeds)))
    for part in options.only:
        noise = 0.02 if part == "noisy" else 0.0
        rows = (compare(make, cases, n_evals, noise) for make in OBJECTIVES)
        print_table(f"Value reached, with a noise of {noise}", rows)


if __name__ == "__main__":
    main()
