"""The exact part of a score: what a parent set costs."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from botorch_causal.scores.families import Families, Family

Array = Any
"""A numpy array or a torch tensor: true and sampled values share each formula."""


def namespace(array: Array) -> Any:
    """numpy or torch, whichever `array` belongs to, without importing torch."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def on_host(array: Array) -> np.ndarray:
    """`array` in numpy, even if it is a tensor on a GPU."""
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)


def like(values: np.ndarray, array: Array) -> Array:
    """`values` with the library, dtype and device of `array`; float64 beside numpy booleans."""
    if array.dtype == np.bool_:
        return values
    return namespace(array).asarray(values, dtype=array.dtype, device=array.device)


@dataclass(frozen=True, eq=False)
class Penalty:
    """The cost of a family: `child[node]` times the sum, or product, of `parent[parents]`.

    Attributes:
        child: `d` weights, the price of one unit of size at each node.
        parent: `d` sizes, such as 1 for a regression weight or a category's levels.
        product: Whether the parents' sizes multiply, as in a probability table.

    Example:
        >>> penalty = Penalty.per_edge(np.array([1.0, 2.0, 3.0]))
        >>> penalty(np.triu(np.ones((3, 3)), 1))
        array([0., 2., 6.])
        >>> penalty.of([(2, (0,))])
        array([3.])
    """

    child: np.ndarray
    parent: np.ndarray
    product: bool = False

    @classmethod
    def per_edge(cls, price: np.ndarray) -> "Penalty":
        """Each edge into node `i` costs `price[i]`."""
        return cls(np.asarray(price, dtype=np.float64), np.ones(len(price)))

    def __call__(self, adjacency: Array, nodes: np.ndarray | slice = slice(None)) -> Array:
        """The cost of each column of `adjacency`.

        Args:
            adjacency: `... x d x m` floats, 0 or 1, or numpy booleans; each column marks one
                parent set.
            nodes: The `m` nodes that the columns belong to; all `d` by default.

        Returns:
            `... x m` costs.
        """
        if self.product:
            size = namespace(adjacency).exp(like(np.log(self.parent), adjacency) @ adjacency)
        elif (self.parent == 1).all():  # Counting is several times faster than a product.
            size = adjacency.sum(-2)
        else:
            size = like(self.parent, adjacency) @ adjacency
        return like(self.child[nodes], adjacency) * size

    def of(self, families: Sequence[Family]) -> np.ndarray:
        """The cost of each `(node, parents)`."""
        batch = Families.of(families)
        owners, sizes = np.arange(len(batch)).repeat(batch.sizes), self.parent[batch.parents]
        sums = np.bincount(owners, np.log(sizes) if self.product else sizes, len(batch))
        return self.child[batch.nodes] * (np.exp(sums) if self.product else sums)
