"""Tables drawn from additive-noise models on a given DAG."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from botorch_causal.datasets import mechanisms
from botorch_causal.datasets.dataset import Dataset, name_columns
from botorch_causal.graphs import GraphLike, named_adjacency, topological_order

_Choice = TypeVar("_Choice")

# Each has mean 0 and variance 1, so that the kind of noise changes its shape alone.
_NOISES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "gaussian": lambda rng, n: rng.standard_normal(n),
    "uniform": lambda rng, n: rng.uniform(-np.sqrt(3), np.sqrt(3), n),
    "laplace": lambda rng, n: rng.laplace(0, np.sqrt(0.5), n),
    "exponential": lambda rng, n: rng.standard_exponential(n) - 1,
    "gumbel": lambda rng, n: (rng.gumbel(size=n) - np.euler_gamma) * np.sqrt(6) / np.pi,
}
_VARIANCE_RANGES = {"equal": (1.0, 1.0), "unequal": (0.5, 2.0)}
_MECHANISMS = {"gp": mechanisms.gaussian_process, "mlp": mechanisms.perceptron}


def simulate_linear(
    graph: GraphLike,
    n_rows: int = 1000,
    *,
    variances: str = "equal",
    noise: str = "gaussian",
    standardise: bool = False,
    shuffle: bool = True,
    random_state: int | np.random.Generator | None = None,
) -> Dataset:
    """Draw a table in which each node is a weighted sum of its parents, plus noise.

    Weights are uniform on [0.5, 2], with a random sign.

    Args:
        graph: A DAG: a `d x d` array, an adjacency DataFrame or a `networkx.DiGraph`. An array's
            nodes are named X0, X1, ... after shuffling; other graphs keep their names.
        n_rows: The number of rows.
        variances: Of the noise: `"equal"` is 1, `"unequal"` is uniform on [0.5, 2].
        noise: `"gaussian"`, `"uniform"`, `"laplace"`, `"exponential"` or `"gumbel"`.
        standardise: Give each node mean 0 and variance 1 before its children are drawn, so
            that variance does not build up along the causal order.
        shuffle: Put the columns in a random order.
        random_state: A seed or a generator.

    Returns:
        The `n_rows x d` table, and the graph in the order of its columns.

    Example:
        >>> import networkx as nx
        >>> data, graph = simulate_linear(nx.DiGraph([("dose", "pain")]), 200, shuffle=False)
        >>> list(data), int(graph.loc["dose", "pain"])
        (['dose', 'pain'], 1)
    """
    variance_range = _choose("variances", variances, _VARIANCE_RANGES)
    return _simulate(
        graph,
        n_rows,
        mechanisms.linear,
        root_variances=variance_range,
        noise_variances=variance_range,
        noise=noise,
        standardise=standardise,
        shuffle=shuffle,
        random_state=random_state,
    )


def simulate_nonlinear(
    graph: GraphLike,
    n_rows: int = 1000,
    *,
    mechanism: str = "gp",
    noise: str = "gaussian",
    standardise: bool = False,
    shuffle: bool = True,
    random_state: int | np.random.Generator | None = None,
) -> Dataset:
    """Draw a table in which each node is a random smooth function of its parents, plus noise.

    The noise variance is uniform on [0.4, 0.8], and on [1, 2] for nodes without parents.

    Args:
        graph: As in `simulate_linear`.
        n_rows: The number of rows.
        mechanism: `"gp"` is a draw of a Gaussian process with a unit-bandwidth RBF kernel.
            `"mlp"` is a net with 100 hidden sigmoids and weights as in `simulate_linear`.
        noise: As in `simulate_linear`.
        standardise: As in `simulate_linear`.
        shuffle: Put the columns in a random order.
        random_state: A seed or a generator.

    Returns:
        The `n_rows x d` table, and the graph in the order of its columns.

    Example:
        >>> simulate_nonlinear(np.eye(3, k=1), 100, mechanism="mlp", random_state=0).data.shape
        (100, 3)
    """
    return _simulate(
        graph,
        n_rows,
        _choose("mechanism", mechanism, _MECHANISMS),
        root_variances=(1.0, 2.0),
        noise_variances=(0.4, 0.8),
        noise=noise,
        standardise=standardise,
        shuffle=shuffle,
        random_state=random_state,
    )


def _simulate(
    graph: GraphLike,
    n_rows: int,
    mechanism: Callable[[np.ndarray, np.random.Generator], np.ndarray],
    *,
    root_variances: tuple[float, float],
    noise_variances: tuple[float, float],
    noise: str,
    standardise: bool,
    shuffle: bool,
    random_state: int | np.random.Generator | None,
) -> Dataset:
    if n_rows < 2:
        raise ValueError(f"n_rows must be at least 2, not {n_rows}")
    draw_noise = _choose("noise", noise, _NOISES)
    adjacency, names = named_adjacency(graph)
    rng = np.random.default_rng(random_state)
    values = np.empty((n_rows, len(adjacency)), order="F")
    for node in topological_order(adjacency):
        parents = np.flatnonzero(adjacency[:, node])
        variance = rng.uniform(*(noise_variances if parents.size else root_variances))
        column = np.sqrt(variance) * draw_noise(rng, n_rows)
        if parents.size:
            column += mechanism(values[:, parents], rng)
        values[:, node] = (column - column.mean()) / column.std() if standardise else column
    order = rng.permutation(len(adjacency)) if shuffle else np.arange(len(adjacency))
    if names is not None:
        names = [names[node] for node in order]
    return name_columns(values[:, order], adjacency[np.ix_(order, order)], names)


def _choose(option: str, value: str, choices: Mapping[str, _Choice]) -> _Choice:
    if value not in choices:
        raise ValueError(f"{option} must be one of {list(choices)}, not {value!r}")
    return choices[value]
