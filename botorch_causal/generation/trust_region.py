"""The paper's generator: a random pool in a box round the best point."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, Literal

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction
from botorch.models.model import Model
from torch import Tensor

from botorch_causal.compiled import jit
from botorch_causal.deadline import check_deadline
from botorch_causal.generation.base import CandidateGenerator, Candidates
from botorch_causal.generation.ledger import Ledger, digests
from botorch_causal.hardware import one_thread_each
from botorch_causal.models.surrogate import GraphModel, like_of
from botorch_causal.spaces import SearchSpace, Tau

_CHANGED_COORDINATES = 20
_SUCCESSES_TO_GROW, _FAILURES_TO_SHRINK = 3, 5
_LEAST_SIDE, _GREATEST_SIDE = 0.01, 2.0


class TrustRegion(CandidateGenerator):
    """Ranks a random pool near the best point by any acquisition function.

    The first batch is a Latin hypercube over the whole cube, as is any part of a batch that the
    pool cannot fill with new DAGs. The pool is made and scored a chunk at a time, so memory does
    not grow with its size. An acquisition whose `thread_safe` is true is called from each of
    torch's threads at once. If the best DAG came without a point, as a warm start does, the box
    moves to its `SearchSpace.encode`.

    Args:
        space: The cube.
        n_candidates: The size of the pool.
        inputs: What the acquisition function is called on: "points", or "adjacency" for
            flattened DAGs. By default it is points if the model holds a `Tau` anywhere, and
            otherwise DAGs. A stock model that was fitted to bare points needs "points".
        chunk_size: Candidates scored at once. The default suits the device's caches, and is far
            smaller for stock models, since a GP copies its training inputs for each candidate.
        seed: The source of all randomness.

    Attributes:
        side: The box's side, where the cube's is 1.

    Example:
        >>> from botorch_causal.acquisition import RandomAcquisition
        >>> from botorch_causal.models import DropoutNets
        >>> space = SearchSpace(4)
        >>> acquisition = RandomAcquisition(DropoutNets(4, space.tau), seed=0)
        >>> TrustRegion(space, n_candidates=100).generate(acquisition, 3, Ledger()).z.shape
        torch.Size([3, 36])
    """

    def __init__(
        self,
        space: SearchSpace,
        *,
        n_candidates: int = 100_000,
        inputs: Literal["points", "adjacency"] | None = None,
        chunk_size: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(space, seed=seed)
        if inputs not in ("points", "adjacency", None):
            raise ValueError(f"inputs must be 'points', 'adjacency' or None, not {inputs!r}")
        self.n_candidates, self.inputs = n_candidates, inputs
        d = space.n_nodes
        floats = 1 << (27 if space.device.type == "cuda" else 21)
        self.chunk_size = chunk_size or max(32, floats // (d * (d + 32)))
        self._stock_chunk_size = chunk_size or max(8, (floats >> 8) // d**2)
        self.side, self._streak = 1.0, 0

    @torch.no_grad()
    def generate(self, acquisition: AcquisitionFunction, n: int, ledger: Ledger) -> Candidates:
        if ledger.best is not None and ledger.centre_score < ledger.best_score:
            ledger.centre = self.space.encode(ledger.best).cpu()
            ledger.centre_score = ledger.best_score
        found = [] if ledger.centre is None else self._best_of_pool(acquisition, n, ledger)
        z = torch.cat([*found, self.random_points(n - len(found), ledger)])
        return Candidates(self.space.decode(z).cpu(), z.cpu())

    def _best_of_pool(
        self, acquisition: AcquisitionFunction, n: int, ledger: Ledger
    ) -> list[Tensor]:
        """The `1 x dim` points of the `n` best new DAGs, or of as many as the pool holds."""
        assert ledger.centre is not None
        leaders: dict[bytes, tuple[float, Tensor]] = {}
        bar = -np.inf
        for points, values in self._scored_blocks(acquisition, ledger.centre):
            hopeful = (values > bar).nonzero()[:, 0]
            ranked = hopeful[values[hopeful].argsort(descending=True, stable=True)]
            for rows in ranked.split(2 * n):
                if not len(rows := rows[values[rows] > bar]):
                    break
                keys = digests(self.space.tau.decode(points[rows]))
                for row, value, key in zip(rows.tolist(), values[rows].tolist(), keys, strict=True):
                    if key not in ledger.seen and (key not in leaders or value > leaders[key][0]):
                        leaders[key] = value, points[row : row + 1].clone()
                leaders = dict(sorted(leaders.items(), key=lambda item: -item[1][0])[:n])
                if len(leaders) == n:
                    bar = min(value for value, _ in leaders.values())
        ledger.seen.update(leaders)
        return [point for _, point in leaders.values()]

    def _takes_points(self, model: Model) -> bool:
        if self.inputs is not None:
            return self.inputs == "points"
        holds_tau = any(isinstance(part, Tau) for part in model.modules())
        if (
            not (holds_tau or isinstance(model, GraphModel))
            and self.space.dim == self.space.n_nodes**2
        ):
            raise ValueError(
                f"a point and a flattened DAG both have {self.space.dim} entries here, so say "
                "which the model takes: TrustRegion(space, inputs='points') or 'adjacency'"
            )
        return holds_tau

    def _scored_blocks(
        self, acquisition: AcquisitionFunction, centre: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """The pool and its acquisition values, a few thousand points at a time."""
        model = acquisition.model
        takes_points, like = self._takes_points(model), like_of(model, centre.to(self.space.device))
        chunk = self.chunk_size if isinstance(model, GraphModel) else self._stock_chunk_size

        @torch.no_grad()
        def scored(size: int, seed: int) -> tuple[Tensor, Tensor]:
            points = self.perturb(centre, size, np.random.default_rng(seed))
            inputs = (z if takes_points else self.space.tau(z) for z in points.split(chunk))
            try:
                return points, torch.cat([acquisition(X.to(like)[:, None]) for X in inputs])
            except RuntimeError as error:
                given = "points" if takes_points else "adjacency"
                error.add_note(f"TrustRegion called the acquisition with inputs={given!r}.")
                raise

        block = self.chunk_size * max(1, min(8, 4096 // self.chunk_size))
        sizes = np.diff([*range(0, self.n_candidates, block), self.n_candidates]).tolist()
        seeds = self._rng.integers(1 << 62, size=len(sizes)).tolist()
        # A block to each thread spares the many short operations their barriers.
        threaded = like.is_cpu and len(sizes) > 1 and getattr(acquisition, "thread_safe", False)
        width = 8 * torch.get_num_threads() if threaded else 1
        with one_thread_each() if threaded else nullcontext(map) as each:
            for start in range(0, len(sizes), width):
                check_deadline()
                yield from each(scored, sizes[start : start + width], seeds[start : start + width])

    def perturb(self, centre: Tensor, n: int, rng: np.random.Generator | None = None) -> Tensor:
        """`n x dim` points of the box, each with about 20 coordinates changed, and at least one."""
        middle = centre.cpu().numpy().astype(np.float32)
        low, high = np.maximum(middle - self.side, -1), np.minimum(middle + self.side, 1)
        chance = min(1.0, _CHANGED_COORDINATES / self.space.dim)
        points = torch.from_numpy(middle).repeat(n, 1)
        _redraw(points.numpy(), low, high - low, chance, rng or self._rng)
        return points.to(self.space.device)

    def update(self, improved: bool) -> None:
        self._streak = max(self._streak, 0) + 1 if improved else min(self._streak, 0) - 1
        if self._streak == _SUCCESSES_TO_GROW:
            self.side, self._streak = min(2 * self.side, _GREATEST_SIDE), 0
        elif self._streak == -_FAILURES_TO_SHRINK:
            self.side, self._streak = self.side / 2, 0
            if self.side < _LEAST_SIDE:
                self.side = _GREATEST_SIDE

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "side": self.side, "streak": self._streak}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.side, self._streak = state["side"], state["streak"]


@jit
def _redraw(
    points: np.ndarray, low: np.ndarray, width: np.ndarray, chance: float, rng: np.random.Generator
) -> None:
    """Redraw each coordinate with probability `chance`, and at least one of each point."""
    dim = points.shape[1]
    # The gaps between redrawn coordinates are geometric, so the others cost nothing.
    mean_gap = -1 / np.log1p(-chance) if chance < 1 else 0.0
    for row in range(len(points)):
        column = int(rng.standard_exponential() * mean_gap)
        if column >= dim:
            column = int(rng.random() * dim)
            points[row, column] = low[column] + width[column] * rng.random()
            continue
        while column < dim:
            points[row, column] = low[column] + width[column] * rng.random()
            column += 1 + int(rng.standard_exponential() * mean_gap)
