"""Accuracy on public tables. The peers are pgmpy on asia and FLOP on ecoli70."""

import numpy as np
import pandas as pd
import pytest

from botorch_causal import DrBO, OrderSearch
from botorch_causal.data import as_adjacency
from botorch_causal.graphs import cpdag, precision_recall, shd


def load(folder):
    """The table with shuffled columns, and its known graph."""
    data = pd.read_csv(folder / "data.csv").sample(frac=1, axis=1, random_state=0)
    data = data.drop(columns="condition", errors="ignore")
    return data, as_adjacency(pd.read_csv(folder / "edges.csv"), data.columns)


@pytest.mark.parametrize(
    ("name", "scoring", "peer_error"),
    [("asia", "auto", 5), ("asia", "discrete", 5), ("ecoli70", "linear", 10)],
)
def test_scores_are_as_accurate_as_peers(name, scoring, peer_error, public_data):
    data, truth = load(public_data / name)
    est = DrBO(scoring, random_state=0).fit(data)
    assert shd(cpdag(est.adjacency_matrix_), cpdag(truth)) <= peer_error


def test_defaults_join_the_right_proteins_in_sachs(public_data):
    data, truth = load(public_data / "sachs")
    found = precision_recall(OrderSearch(random_state=0).fit(data).cpdag_.to_numpy(), truth)
    assert found.skeleton_precision >= 0.8
    assert found.skeleton_recall >= 0.4


def test_interventions_recover_more_directed_edges_in_sachs(public_data):
    folder = public_data / "sachs_interventional"
    data, truth = load(folder)
    target_of = pd.read_csv(folder / "targets.csv", index_col="condition")["target"]
    targets = pd.read_csv(folder / "data.csv")["condition"].map(target_of)

    def recall(interventions):
        est = OrderSearch("linear", random_state=0).fit(np.log(data), interventions=interventions)
        return precision_recall(est.cpdag_.to_numpy(), truth).recall

    assert recall(targets) > recall(None)
