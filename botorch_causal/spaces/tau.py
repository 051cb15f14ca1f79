"""tau: from a point of the cube to a legal DAG."""

import torch
from botorch.models.transforms.input import InputTransform
from torch import Tensor

from botorch_causal.data import Constraints
from botorch_causal.graphs import topological_order

# A required child is put this far after its parent; float32 still tells them apart.
_REPAIR_GAP = 1e-5


class Tau(InputTransform):
    """Decodes `z = (p, rest)`: the edge `i -> j` needs `p_i < p_j` and a positive affinity.

    At rank `k`, `rest` is a `d x k` matrix `R` and the affinity is `R_i . R_j`. At full rank it
    is a strict triangle with one affinity a pair. Constraints hold in every decoded DAG: `p` is
    repaired so that required edges point forwards, the masks are applied, and a node with too
    many parents keeps the required ones and those of highest affinity.

    Args:
        constraints: The legal DAGs.
        rank: `k`, or None for full rank.

    Example:
        >>> tau = Tau(Constraints.free(2), rank=None)
        >>> tau(torch.tensor([[-1.0, 1.0, 0.5]]))  # Node 0 is lower, and the affinity is positive.
        tensor([[0., 1., 0., 0.]])
    """

    allowed: Tensor
    required: Tensor
    pair_index: Tensor

    def __init__(self, constraints: Constraints, rank: int | None) -> None:
        super().__init__()
        self.transform_on_train = self.transform_on_eval = self.transform_on_fantasize = True
        self.n_nodes = d = constraints.n_nodes
        self.rank, self.max_parents = rank, constraints.max_parents
        self.dim = d + (d * (d - 1) // 2 if rank is None else d * rank)
        self._masked = constraints.allowed.sum() < d * (d - 1)
        self._repairs = [
            (child, parents.tolist())
            for child in topological_order(constraints.required).tolist()
            if len(parents := constraints.required[:, child].nonzero()[0])
        ]
        # These have a row for each child, like everything in `decode`.
        self.register_buffer("allowed", torch.tensor(constraints.allowed.T.copy()))
        self.register_buffer("required", torch.tensor(constraints.required.T.copy()))
        if rank is None:
            index = torch.zeros(d, d, dtype=torch.long)
            index[tuple(torch.triu_indices(d, d, 1))] = torch.arange(d, self.dim)
            self.register_buffer("pair_index", index + index.T, persistent=False)

    @torch.no_grad()
    def decode(self, z: Tensor) -> Tensor:
        """The `... x d x d` DAGs of `... x dim` points, as 0 and 1 in the dtype of `z`.

        Each parent vector is contiguous in memory, which is how surrogates read it.
        """
        d = self.n_nodes
        if z.shape[-1] != self.dim:
            raise ValueError(f"points of this space have {self.dim} coordinates, not {z.shape[-1]}")
        points = z.reshape(-1, self.dim)
        potential = points[:, :d].clone()
        for child, parents in self._repairs:
            earliest = potential[:, parents].amax(-1) + _REPAIR_GAP
            potential[:, child] = torch.maximum(potential[:, child], earliest)
        # A space and its models share one tau, and each of them may be on any device.
        if self.rank is None:
            affinity = points[:, self.pair_index.to(z.device)]
        else:
            embedding = points[:, d:].unflatten(-1, (d, self.rank))
            affinity = embedding @ embedding.mT
        # Comparisons that write floats are vectorised, and need no conversion afterwards.
        affinity *= torch.lt(
            potential[:, None], potential[..., None], out=torch.empty_like(affinity)
        )
        if self._masked:
            affinity *= self.allowed.to(z.device)
        if self._repairs:
            affinity.masked_fill_(self.required.to(z.device), torch.inf)
        if self.max_parents < d - 1:
            strongest, parents_kept = affinity.topk(self.max_parents, sorted=False)
            affinity.zero_().scatter_(-1, parents_kept, strongest)
        return affinity.gt_(0).view(*z.shape[:-1], d, d).mT

    def transform(self, X: Tensor) -> Tensor:
        """`... x dim` points to `... x d^2` adjacency matrices, flattened row by row."""
        return self.decode(X).flatten(-2)


def to_adjacency(X: Tensor, n_nodes: int, tau: Tau | None) -> Tensor:
    """Read a model's input as DAGs.

    Args:
        X: `... x dim` points if there is a `tau`, else `... x d^2` matrices flattened by rows.
        n_nodes: `d`.
        tau: The model's input transform, or None.

    Returns:
        `... x d x d` DAGs, as 0 and 1 in the dtype of `X`.

    Example:
        >>> to_adjacency(torch.tensor([0, 1, 0, 0]), 2, None).tolist()
        [[0, 1], [0, 0]]
    """
    if tau is not None:
        return tau.decode(X)
    if X.shape[-1] != n_nodes**2:
        raise ValueError(
            f"without a tau, inputs are flattened adjacency matrices of {n_nodes**2} entries, "
            f"not {X.shape[-1]}"
        )
    return X.unflatten(-1, (n_nodes, n_nodes))
