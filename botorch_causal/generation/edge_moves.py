"""Climbing an acquisition function from the best DAG, an edge at a time."""

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction
from torch import Tensor

from botorch_causal.data import Constraints
from botorch_causal.deadline import check_deadline
from botorch_causal.generation.base import CandidateGenerator, Candidates
from botorch_causal.generation.ledger import Ledger, digests
from botorch_causal.models.surrogate import like_of
from botorch_causal.spaces import SearchSpace, Tau

_CANDIDATES_A_CALL = 256


class EdgeMoves(CandidateGenerator):
    """Starts at the best DAG, and adds, removes or reverses edges while the acquisition rises.

    The first DAG of a run has only the required edges. Any acquisition function serves whose
    model takes flattened DAGs. Each move rates about `d^2` DAGs, so this suits up to some 30 nodes.

    Args:
        space: The legal DAGs. Its rank does not limit the search.
        max_moves: The most moves that a climb makes.
        seed: The source of all randomness.

    Example:
        >>> from botorch_causal.acquisition import RandomAcquisition
        >>> from botorch_causal.models import GraphGP
        >>> acquisition = RandomAcquisition(GraphGP(3), seed=0)
        >>> batch = EdgeMoves(SearchSpace(3), max_moves=1).generate(acquisition, 3, Ledger())
        >>> batch.adjacency.sum((1, 2)).tolist()
        [0, 1, 1]
    """

    def __init__(self, space: SearchSpace, *, max_moves: int = 5, seed: int = 0) -> None:
        super().__init__(space, seed=seed)
        self.max_moves = max_moves

    @torch.no_grad()
    def generate(self, acquisition: AcquisitionFunction, n: int, ledger: Ledger) -> Candidates:
        """The ends of `n` climbs. Where no neighbour is new, a random DAG is taken instead."""
        if any(isinstance(part, Tau) for part in acquisition.model.modules()):
            raise ValueError("EdgeMoves needs a model over flattened DAGs, so build it without tau")
        start = (
            torch.tensor(self.space.constraints.required) if ledger.best is None else ledger.best
        )
        found = [start[None][:0]]
        for _ in range(n):
            is_new = digests(start[None])[0] not in ledger.seen
            dag = start if is_new else self._climb(acquisition, start, ledger)
            if dag is None:
                found.append(self.space.decode(self.random_points(1, ledger)).cpu())
                if not len(found[-1]):
                    break
            else:
                found.append(dag[None])
                ledger.seen.update(digests(dag[None]))
        return Candidates(torch.cat(found))

    def _climb(
        self, acquisition: AcquisitionFunction, dag: Tensor, ledger: Ledger
    ) -> Tensor | None:
        like = like_of(acquisition.model, self.space.bounds)
        top, top_value = None, -torch.inf
        for _ in range(self.max_moves):
            check_deadline()
            # Shuffled, so that the order of the nodes does not break ties.
            near = torch.from_numpy(
                self._rng.permutation(_neighbours(dag.numpy(), self.space.constraints))
            )
            new = near[[key not in ledger.seen for key in digests(near)]]
            if not len(new):
                if top is not None or not len(near):
                    break
                dag = near[0]
                continue
            inputs = new.flatten(-2).to(like)[:, None].split(_CANDIDATES_A_CALL)
            value, index = torch.cat([acquisition(X) for X in inputs]).max(0)
            if value <= top_value:
                break
            dag = top = new[int(index)].clone()
            top_value = float(value)
        return top


def _neighbours(dag: np.ndarray, constraints: Constraints) -> np.ndarray:
    """The `m x d x d` legal DAGs that differ from `dag` by one added, removed or reversed edge."""
    reaches = dag @ np.linalg.matrix_power(dag | np.eye(len(dag), dtype=bool), len(dag))
    # Setting i -> j, and clearing j -> i, makes a cycle if j reaches i through another node.
    sources, targets = np.nonzero(dag | (constraints.allowed & ~(dag @ reaches).T))
    near, each = np.repeat(dag[None], len(sources), axis=0), np.arange(len(sources))
    near[each, sources, targets], near[each, targets, sources] = ~dag[sources, targets], False
    return near[constraints.admits(near)]
