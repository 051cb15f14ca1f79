"""Simulated tables of eight kinds. Each column is standardised as it is made."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from botorch_causal.datasets import Dataset, random_dag
from botorch_causal.graphs import topological_order

KINDS = (
    *("Gaussian", "non-Gaussian", "rescaled", "curved", "joint", "changing spread"),
    *("mixed types", "outliers"),
)
_NOISES = (
    lambda rng, n: rng.uniform(size=n),
    lambda rng, n: rng.exponential(size=n),
    lambda rng, n: rng.laplace(size=n),
    lambda rng, n: rng.gumbel(size=n),
    lambda rng, n: rng.standard_t(4, size=n),
)
_CURVES = (
    lambda x: np.tanh(2 * x),
    lambda x: np.sin(1.5 * x),
    lambda x: np.abs(x),
    lambda x: np.minimum(np.abs(x), 3) ** 2,
    lambda x: np.maximum(x, 0),
)
_RESCALINGS = (np.exp, lambda x: x**3, expit, lambda x: np.sinh(1.5 * x), lambda x: -np.exp(-x / 2))


def simulate(
    kind: str, seed: int, n_nodes: int = 10, n_rows: int = 1000, density: float = 1.5
) -> Dataset:
    """A table of one of `KINDS`, on a random DAG with `density` edges a node."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    graph = random_dag(n_nodes, density, random_state=rng)
    values, columns = np.zeros((n_rows, n_nodes)), {}
    for node in topological_order(graph):
        latent = _mechanism(kind, values[:, graph[:, node]], rng)
        columns[node], values[:, node] = _recorded(kind, latent, rng)
    table = pd.DataFrame(columns).sort_index(axis=1)
    if kind == "outliers":
        rows = rng.choice(n_rows, n_rows // 50, replace=False)
        table.iloc[rows] = 8 * rng.standard_normal((len(rows), n_nodes))
    return Dataset(table, pd.DataFrame(graph.astype(int)))


def _mechanism(kind: str, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n, k = parents.shape
    weights = rng.uniform(0.4, 1, k) * rng.choice([-1, 1], k)
    noise = rng.standard_normal(n)
    if kind in ("non-Gaussian", "outliers"):
        noise = _standard(rng.choice(_NOISES)(rng, n))
    inputs = parents
    if kind == "curved" and k:
        inputs = np.column_stack([_standard(rng.choice(_CURVES)(x)) for x in parents.T])
    signal = inputs @ weights
    if kind == "joint" and k:
        first, second = np.tanh(parents @ rng.standard_normal((k, 2)) + rng.normal(size=2)).T
        signal = 0.5 * signal + _standard(first * second)
    if kind == "changing spread" and k:
        noise *= np.exp(0.7 * np.tanh(parents @ rng.choice([-1, 1], k) / np.sqrt(k)))
    return _standard(signal + 0.7 * noise)


def _recorded(kind: str, latent: np.ndarray, rng: np.random.Generator) -> tuple:
    """The column as the table shows it, and as it acts on its children."""
    if kind == "rescaled":
        return rng.choice(_RESCALINGS)(latent), latent
    form = rng.integers(6) if kind == "mixed types" else 0
    if form == 2:
        shown = (latent > rng.uniform(-0.7, 0.7)).astype(int)
    elif form == 3:
        shown = rng.poisson(np.exp(0.7 + 0.7 * latent))
    elif form == 4:
        shown = np.digitize(latent, [-1.2, -0.4, 0.4, 1.2])
    elif form == 5:
        slopes = rng.permutation([-2, -0.7, 0.7, 2])
        chances = softmax(np.outer(latent, slopes) - slopes**2 / 3, axis=1)
        codes = (chances.cumsum(axis=1) < rng.random((len(latent), 1))).sum(axis=1)
        return np.array(list("abcd"))[codes], _standard(rng.permutation(4)[codes])
    else:
        shown = latent
    return shown, _standard(shown)


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()
