"""Thompson sampling over all DAGs: each posterior draw is maximised, not sampled from."""

from typing import Any

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction

from botorch_causal.acquisition import ThompsonSampling
from botorch_causal.deadline import check_deadline
from botorch_causal.generation.base import CandidateGenerator, Candidates
from botorch_causal.generation.ledger import Ledger, digests
from botorch_causal.graphs import topological_order
from botorch_causal.models import Draw, Replay, ScoreModel
from botorch_causal.search import OrderOptimizer
from botorch_causal.search.exact import all_parent_sets, best_dag, legal_families
from botorch_causal.spaces import SearchSpace

# Up to here a draw is cheaper to tabulate and maximise exactly than to search.
_TABULATED_NODES = 12
# Chasing a draw further costs time and finds mostly its noise.
_MOVES_A_DRAW = 12
_WIDENING, _GREATEST_SPREAD = 1.3, 100.0


class DrawSearch(CandidateGenerator):
    """Proposes the best DAG under each of several posterior draws, known values kept exact.

    Draws are maximised by order search from the best DAG, or exactly on up to 12 nodes. A draw
    that leads to a DAG already seen widens the later draws until the best score improves. When
    known families add up to a better DAG than the best, that DAG is proposed alone: it costs no
    fit. It needs `ThompsonSampling` on a `ScoreModel` with a node-wise surrogate.

    Args:
        space: The legal DAGs. Its rank does not limit the search.
        seed: The source of all randomness.

    Attributes:
        spread: What the draws' distance from the posterior mean is multiplied by.

    Example:
        >>> from botorch_causal.models import ContinualTrainer, NodeGPs
        >>> from botorch_causal.optim import AskTellLoop
        >>> from botorch_causal.scores import RemoteScore
        >>> trainer, generator = ContinualTrainer(NodeGPs(4)), DrawSearch(SearchSpace(4))
        >>> AskTellLoop(RemoteScore(4), trainer, generator).ask(2).adjacency.shape
        torch.Size([2, 4, 4])
    """

    def __init__(self, space: SearchSpace, *, seed: int = 0) -> None:
        super().__init__(space, seed=seed)
        self.spread = 1.0
        self._latest: list[np.ndarray] = []

    @torch.no_grad()
    def generate(self, acquisition: AcquisitionFunction, n: int, ledger: Ledger) -> Candidates:
        model = acquisition.model
        if not (
            isinstance(acquisition, ThompsonSampling)
            and isinstance(model, ScoreModel)
            and not model.surrogate.direct
            and ledger.families is not None
        ):
            raise ValueError(
                "DrawSearch needs Thompson sampling, a node-wise surrogate and a ledger with "
                "families; TrustRegion takes any acquisition and model"
            )
        found: list[np.ndarray] = []

        def accept(adjacency: np.ndarray) -> bool:
            (key,) = digests(torch.from_numpy(adjacency)[None])
            if is_new := key not in ledger.seen and len(found) < n:
                ledger.seen.add(key)
                found.append(adjacency)
            return is_new

        if ledger.best is None:
            for adjacency in self._extremes():
                accept(adjacency)
        elif not accept(self._recombined(model, ledger.families, ledger.best.numpy())):
            while len(found) < n and self.spread < _GREATEST_SPREAD:
                check_deadline()
                draw = acquisition.draw(self.spread)
                if not accept(self._maximise(model, draw, ledger.families, ledger.best.numpy())):
                    self.spread *= _WIDENING
        self._latest = found
        if found:
            return Candidates(torch.from_numpy(np.stack(found)))
        self.spread = 1.0
        z = self.random_points(n, ledger)
        return Candidates(self.space.decode(z).cpu(), z.cpu())

    def _extremes(self) -> list[np.ndarray]:
        """The fullest DAGs on a random order and on its reverse, and the emptiest."""
        z = self.space.sample(1, self._rng).repeat(2, 1)
        z[1, : self.space.n_nodes] *= -1
        z[:, self.space.n_nodes :].abs_()
        return [*self.space.decode(z).cpu().numpy(), self.space.constraints.required]

    def _is_tabulated(self, model: ScoreModel) -> bool:
        return model.score.additive and model.n_nodes <= _TABULATED_NODES

    def _maximise(
        self, model: ScoreModel, draw: Draw, known: Replay, best: np.ndarray
    ) -> np.ndarray:
        new, d = model.like.new_tensor, model.n_nodes
        if self._is_tabulated(model):
            table = draw(new(all_parent_sets(d)).expand(d, -1, -1))
            return self._best_in_table(model, table.double().cpu().numpy(), known)

        def local(nodes: np.ndarray, masks: np.ndarray) -> np.ndarray:
            check_deadline()
            # One padded row of parent sets for each node that is asked about.
            asked, row = np.unique(nodes, return_inverse=True)
            column = (np.cumsum(row[:, None] == np.arange(len(asked)), 0) - 1)[
                np.arange(len(row)), row
            ]
            padded = np.zeros((len(asked), column.max() + 1, d), dtype=bool)
            padded[row, column] = masks
            drawn = draw(new(padded), new(asked, dtype=torch.long)).cpu().numpy()[row, column]
            exact = known.lookup(nodes, masks)
            return np.where(np.isnan(exact), drawn, exact)

        seed = int(self._rng.integers(1 << 62))
        search = OrderOptimizer(
            model.score,
            self.space.constraints,
            n_starts=0,
            patience=0,
            max_moves=_MOVES_A_DRAW,
            seed=seed,
        )
        start = best if self.space.constraints.admits(best) else self.space.constraints.required
        return search.run([start], local).adjacency

    def _best_in_table(self, model: ScoreModel, table: np.ndarray, known: Replay) -> np.ndarray:
        """The best DAG under `d x 2^d` local values, with the known ones written over them."""
        d = model.n_nodes
        for node in range(d):
            masks, values = known.results(node)
            table[node, masks @ (1 << np.arange(d))] = values
        table -= model.score.penalty(all_parent_sets(d)[:, :, None].astype(float)).T
        return best_dag(np.where(legal_families(self.space.constraints), table, -np.inf))

    def _recombined(self, model: ScoreModel, known: Replay, best: np.ndarray) -> np.ndarray:
        """A DAG of known families that beats `best`, or else `best`."""
        score, d = model.score, model.n_nodes
        if not score.additive:
            return best
        if self._is_tabulated(model):
            rivals = [self._best_in_table(model, np.full((d, 1 << d), -np.inf), known)]
        else:
            rivals = [self._best_on_order(model, known, dag) for dag in (best, *self._latest)]

        def total(adjacency: np.ndarray) -> float:
            return score.combine(known.lookup(np.arange(d), adjacency.T), adjacency.astype(float))

        for rival in rivals:
            if self.space.constraints.admits(rival) and total(rival) > total(best) + 1e-9:
                best = rival
        return best

    def _best_on_order(self, model: ScoreModel, known: Replay, dag: np.ndarray) -> np.ndarray:
        """Each node's best known family among those that follow an order of `dag`."""
        position, result = np.argsort(topological_order(dag)), dag.copy()
        for node in range(model.n_nodes):
            masks, values = known.results(node)
            values = values - model.score.penalty(masks.T.astype(float), np.array([node]))
            if (fits := ~(masks @ (position >= position[node]))).any():
                result[:, node] = masks[fits][values[fits].argmax()]
        return result

    def update(self, improved: bool) -> None:
        if improved:
            self.spread = 1.0

    def state_dict(self) -> dict[str, Any]:
        latest = [torch.tensor(adjacency) for adjacency in self._latest]
        return {**super().state_dict(), "spread": self.spread, "latest": latest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.spread, self._latest = state["spread"], [dag.numpy() for dag in state["latest"]]
