import numpy as np
import pytest
import torch

from botorch_causal.acquisition import RandomAcquisition
from botorch_causal.generation import EdgeMoves, Ledger
from botorch_causal.models import DirectGP
from botorch_causal.spaces import SearchSpace
from tests.spaces.legal_dags import is_legal, random_constraints


class Recorded(RandomAcquisition):
    def forward(self, X):
        self.rated = {dag.tobytes() for dag in X.view(-1, 6, 6).bool().numpy()}
        return super().forward(X)


@pytest.mark.parametrize("seed", range(6))
def test_a_move_rates_every_legal_neighbour_and_no_other_graph(seed):
    space, ledger = (
        SearchSpace(6, None, random_constraints(6, seed) if seed % 2 else None),
        Ledger(),
    )
    start = space.decode(space.sample(1, seed) + 0.3)  # Dense, and laid out by columns.
    ledger.record(start, torch.zeros(1))
    acquisition, expected = Recorded(DirectGP(6), seed=0), set()
    EdgeMoves(space, max_moves=1).generate(acquisition, 1, ledger)
    for i, j in np.argwhere(~np.eye(6, dtype=bool)):
        dag = start[0].clone()
        dag[i, j], dag[j, i] = ~dag[i, j], False
        if is_legal(dag, space.constraints):
            expected.add(dag.numpy().tobytes())
    assert acquisition.rated == expected


def test_every_dag_is_proposed_once():
    batch = EdgeMoves(SearchSpace(3)).generate(RandomAcquisition(DirectGP(3), seed=0), 99, Ledger())
    assert len(batch) == len(batch.adjacency.unique(dim=0)) == 25
