"""Which DAGs are legal, by column position."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Constraints:
    """The legal DAGs on `d` nodes. `Knowledge.constraints` makes one from names.

    Attributes:
        allowed: `d x d` booleans, true where the edge row -> column may appear.
        required: `d x d` booleans, true where it must. These edges are allowed and acyclic.
        max_parents: The most parents a node may have, required ones included.

    Example:
        >>> constraints = Constraints.free(3, max_parents=1).rooted([0])
        >>> constraints.allowed[:, 0].tolist()
        [False, False, False]
        >>> bool(constraints.admits([[0, 0, 1], [0, 0, 1], [0, 0, 0]]))
        False
    """

    allowed: np.ndarray
    required: np.ndarray
    max_parents: int

    @classmethod
    def free(cls, n_nodes: int, max_parents: int | None = None) -> "Constraints":
        """Every DAG on `n_nodes` nodes, or those within `max_parents`."""
        limit = n_nodes - 1 if max_parents is None else min(max_parents, n_nodes - 1)
        return cls(~np.eye(n_nodes, dtype=bool), np.zeros((n_nodes, n_nodes), dtype=bool), limit)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, `d`."""
        return len(self.allowed)

    def rooted(self, nodes: Sequence[int]) -> "Constraints":
        """These constraints, with no parents for `nodes` but their required ones."""
        allowed = self.allowed.copy()
        allowed[:, list(nodes)] = self.required[:, list(nodes)]
        return Constraints(allowed, self.required, self.max_parents)

    def admits(self, adjacency: np.ndarray) -> np.ndarray:
        """Whether each of `... x d x d` graphs keeps to the masks and the parent limit."""
        edges = np.asarray(adjacency, dtype=bool)
        broken = (edges & ~self.allowed) | (self.required & ~edges)
        return ~broken.any(axis=(-2, -1)) & (edges.sum(axis=-2) <= self.max_parents).all(axis=-1)
