"""Pruning by the kernel conditional-independence test of Zhang et al. (UAI 2011)."""

import numpy as np
from scipy import linalg, stats
from scipy.spatial.distance import cdist

from botorch_causal.data import Table
from botorch_causal.deadline import check_deadline
from botorch_causal.scores.gram import standardise

_MAX_ROWS = 1000
_RIDGE = 1e-3


def kci_p_value(x: np.ndarray, y: np.ndarray, given: np.ndarray | None = None) -> float:
    """The p-value for the independence of `x` and `y`, given other columns.

    Kernels are Gaussian on standardised columns, with the test's usual widths, and the null
    distribution is a gamma with matched moments. The cost is cubic in the rows, so past 1,000 a
    fixed random sample of that many is tested.

    Args:
        x: `n` values.
        y: `n` values.
        given: `n` values or `n x k`, where `k` may be 0.

    Example:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
        >>> kci_p_value(x, x**2 + noise) < 0.001 < kci_p_value(x, noise)
        True
    """
    data = np.column_stack([x, y] if given is None else [x, y, given]).astype(np.float64)
    if not np.isfinite(data).all():
        raise ValueError("the test needs finite values: drop the rows with NaN or infinity")
    data = standardise(data[np.random.default_rng(0).permutation(len(data))[:_MAX_ROWS]])
    n, (x, y, z) = len(data), np.hsplit(data, [1, 2])
    if not (x.any() and y.any()):
        return 1.0
    # The widths are quoted for the sample standard deviation.
    correction = np.sqrt(n / (n - 1))
    if z.size:
        width = (1.2 if n < 200 else 0.7) * np.sqrt(z.shape[1]) * correction
        remove = _RIDGE * linalg.inv(_centred_kernel(z, width) + _RIDGE * np.eye(n))
        of_x = remove @ _centred_kernel(np.hstack([x, z / 2]), width) @ remove
        product = of_x * (remove @ _centred_kernel(y, width) @ remove)
        mean, variance = np.trace(product), 2 * np.vdot(product, product)
    else:
        width = (0.8 if n < 200 else 0.5) * correction
        of_x, of_y = _centred_kernel(x, width), _centred_kernel(y, width)
        product = of_x * of_y
        mean = np.trace(of_x) * np.trace(of_y) / n
        variance = 2 * np.vdot(of_x, of_x) * np.vdot(of_y, of_y) / n**2
    return float(stats.gamma.sf(product.sum(), mean**2 / variance, scale=variance / mean))


def prune_by_kci(
    table: Table, adjacency: np.ndarray, required: np.ndarray | None = None, alpha: float = 0.001
) -> np.ndarray:
    """Drop each parent that is independent of its node given the node's other parents.

    Args:
        table: The data. A node is tested on the rows where it was not set.
        adjacency: A `d x d` DAG. Each test conditions on all the other parents given here.
        required: `d x d` booleans, true for edges that stay untested.
        alpha: An edge stays if its p-value is under this.

    Returns:
        `d x d` booleans.

    Example:
        >>> from botorch_causal.data import check_table
        >>> x, noise, z = np.random.default_rng(0).normal(size=(3, 200))
        >>> table = check_table({"x": x, "y": x**2 + noise, "z": z})
        >>> np.argwhere(prune_by_kci(table, np.eye(3, k=1)))
        array([[0, 1]])
    """
    edges = np.asarray(adjacency, dtype=bool)
    pruned = edges.copy()
    for parent, node in np.argwhere(edges if required is None else edges > required):
        check_deadline()
        others = np.setdiff1d(np.flatnonzero(edges[:, node]), parent)
        data = table.values[:, [parent, node, *others]][table.rows(node)]
        pruned[parent, node] = kci_p_value(data[:, 0], data[:, 1], data[:, 2:]) < alpha
    return pruned


def _centred_kernel(values: np.ndarray, width: float) -> np.ndarray:
    # Values under exp(-50) change nothing, and denormal ones slow the products down.
    kernel = np.exp(-np.minimum(cdist(values, values, "sqeuclidean") / (2 * width**2), 50))
    kernel -= kernel.mean(axis=0)
    return kernel - kernel.mean(axis=1, keepdims=True)
