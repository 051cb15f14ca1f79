"""A table together with the graph behind it."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from botorch_causal.graphs import adjacency_frame


class Dataset(NamedTuple):
    """A table and its true graph.

    Attributes:
        data: `n x d` values.
        graph: The `d x d` adjacency, row -> column, in the order of the table's columns.

    Example:
        >>> from botorch_causal.datasets import random_dag, simulate_linear
        >>> data, graph = simulate_linear(random_dag(4, 1), n_rows=50)
        >>> data.shape, graph.shape
        ((50, 4), (4, 4))
    """

    data: pd.DataFrame
    graph: pd.DataFrame


def name_columns(
    values: np.ndarray, adjacency: np.ndarray, names: Sequence[Hashable] | None
) -> Dataset:
    """Label `n x d` values and their `d x d` graph, as X0, X1, ... if there are no names."""
    if names is None:
        names = [f"X{column}" for column in range(len(adjacency))]
    graph = adjacency_frame(adjacency, names)
    return Dataset(pd.DataFrame(values, columns=graph.columns), graph)
