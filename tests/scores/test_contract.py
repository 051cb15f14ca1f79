"""What every built-in score promises."""

import pickle
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import Ridge

from botorch_causal.data import Table, check_table
from botorch_causal.scores import NAMED, CallableScore, ProxyBIC, RegressorScore


def residual_score(X, node, parents):
    design = np.column_stack([np.ones(len(X)), X[:, parents]])
    error = np.mean((X[:, node] - design @ np.linalg.lstsq(design, X[:, node])[0]) ** 2)
    return -len(X) * np.log(error + 1e-20) - 2 * np.log(len(X)) * len(parents)


SCORES = {name: kind() for name, kind in NAMED.items()} | {
    "basis with categories": NAMED["basis"](),
    "flexible with categories": NAMED["flexible"](),
    "proxy": ProxyBIC(),
    "proxy with categories": ProxyBIC(),
    "regressor": RegressorScore(Ridge()),
    "callable": CallableScore(residual_score),
}
LEVELS = {
    "logistic": (2, 2, 2, 2),
    "discrete": (2, 3, 4, 2),
    "bdeu": (2, 3, 4, 2),
    "mixed": (0, 3, 0, 2),
    "basis with categories": (0, 3, 0, 2),
    "flexible with categories": (0, 3, 0, 2),
    "proxy with categories": (0, 3, 0, 2),
}
IN_THE_USERS_UNITS = {"linear-ev", "gp-paper", "callable"}
FAMILIES = [(0, ()), (1, ()), (1, (0,)), (0, (1,)), (2, (0, 1)), (1, (2, 3)), (3, (0, 1, 2))]

every_score = pytest.mark.parametrize("name", SCORES)


def draw(name, n=160, d=4, strength=1.0):
    """A chain 0 -> 1 -> ..., cut into the categories that the score takes."""
    values = np.random.default_rng(0).normal(size=(n, d))
    for node in range(1, d):
        values[:, node] += strength * values[:, node - 1]
    levels = np.resize(LEVELS.get(name, 0), d)
    for node in np.flatnonzero(levels):
        values[:, node] = values[:, node].argsort().argsort() * levels[node] // n
    nowhere = np.zeros(d, dtype=bool)
    return Table(values, tuple(range(d)), nowhere, levels, None, np.arange(d), ordered=nowhere)


def fitted(name, table=None):
    return clone(SCORES[name]).fit(draw(name) if table is None else table)


def graph(*edges, d=4):
    adjacency = np.zeros((d, d))
    for edge in edges:
        adjacency[edge] = 1
    return adjacency


GRAPHS = np.array([graph((0, 1), (1, 2), (2, 3)), graph((0, 2), (1, 2)), graph((3, 0), (1, 0))])


def gains(score, graphs=GRAPHS):
    return score(graphs) - score(np.zeros_like(graphs[0]))


@every_score
def test_cache_counts_each_fit_once(name):
    score = fitted(name)
    first = score.local([(2, [1, 0]), (2, (0, 1)), (0, [])])
    assert first[0] == first[1] and score.n_fits == 2
    score._compute = None
    assert score.local([(0, ())]) == first[2]
    assert score.fit(score.table).n_fits == 0


@every_score
def test_values_do_not_depend_on_the_batch(name):
    singly = [fitted(name).local([family])[0] for family in FAMILIES]
    assert fitted(name).local(FAMILIES).tolist() == singly


@every_score
def test_state_dict_and_pickle_restore_it(name):
    score, restored = fitted(name), fitted(name)
    score.local(FAMILIES[:4])
    restored.load_state_dict(score.state_dict())
    for copy in (restored, pickle.loads(pickle.dumps(score))):
        assert copy.store.lookup(FAMILIES[:4]).tolist() == score.local(FAMILIES[:4]).tolist()
        assert copy.compute(FAMILIES).tolist() == score.compute(FAMILIES).tolist()


@every_score
def test_combine_is_the_same_in_numpy_and_torch(name):
    score = fitted(name)
    samples = score.local_values(GRAPHS) + np.random.default_rng(0).normal(size=(5, 3, 4))
    total = score.combine(torch.tensor(samples), torch.tensor(GRAPHS))
    assert total.numpy() == pytest.approx(score.combine(samples, GRAPHS), rel=1e-12)
    by_node = score.local_values(GRAPHS) - score.penalty(GRAPHS)
    assert np.allclose(score(GRAPHS), by_node.sum(axis=-1)) == score.additive


@pytest.mark.parametrize("name", [name for name in SCORES if name != "callable"])
def test_equivalent_dags_tie_just_where_claimed(name):
    table = draw(name)
    table.values[:, 0] **= 2  # On linear data a non-linear score may tie too.
    score = fitted(name, table)
    complete = [graph(*combinations(order, 2)) for order in list(permutations(range(4)))[::5]]
    chains = [GRAPHS[0], GRAPHS[0].T, graph((1, 0), (1, 2), (2, 3))]
    spread = max(np.ptp(score(np.array(graphs))) for graphs in (complete, chains))
    assert (spread < 1e-6) == score.equivalent


@pytest.mark.parametrize("name", [name for name in SCORES if name not in IN_THE_USERS_UNITS])
def test_units_do_not_matter(name):
    table = draw(name)
    shift, scale = np.array([[50, -7, 0, 1e3], [1e6, -1e-6, 3, -1]])
    rescaled = replace(table, values=(table.values + shift) * scale)
    assert gains(fitted(name, rescaled)) == pytest.approx(gains(fitted(name)), abs=0.01)


@every_score
def test_column_order_does_not_matter(name):
    order = np.array([2, 0, 3, 1])
    moved = fitted(name, replace(draw(name).reordered(order), positions=np.arange(4)))
    # These two price a family's parents one after another. Estimators sort the columns first.
    slack = np.log(160) if name.startswith(("flexible", "proxy")) else 0.01
    assert moved(GRAPHS[:, order][:, :, order]) == pytest.approx(fitted(name)(GRAPHS), abs=slack)


@every_score
def test_a_node_is_scored_only_where_it_was_not_set(name):
    table = draw(name)
    intervened = np.zeros(table.values.shape, dtype=bool)
    intervened[:60, 1] = True
    score = fitted(name, replace(table, intervened=intervened))
    rest = fitted(name, replace(table, values=table.values[60:]))
    for node, alone in [(1, rest), (2, fitted(name))]:
        families = [(node, (0,)), (node, (0, 3))]
        # A price per edge may be part of the local value, and it depends on all the rows.
        slack = 2 * np.log(160 / 100) + 1e-6 if name == "discrete" else 1e-6
        slack += 0.1 * name.startswith("proxy")  # Its features are made from all the rows.
        assert score.local(families) == pytest.approx(alone.local(families), abs=slack)


@every_score
def test_degenerate_families_are_finite(name):
    table = draw(name)
    values = table.values.copy()
    values[:, 2], values[:, 3] = values[:, 0], 1
    levels = table.levels[[0, 1, 0, 3]]
    score = fitted(name, replace(table, values=values, levels=levels))
    twice, once, constant, empty = score.local([(1, (0, 2)), (1, (0,)), (1, (3,)), (1, ())])
    assert np.isfinite(score.local([(2, (0,)), (2, (0, 1)), (3, ()), (3, (0, 1))])).all()
    assert np.isfinite([twice, once, constant, empty]).all()
    if name != "gp-paper":
        assert (gains(score, np.array([graph((3, 1)), graph((1, 3))])) < 0).all()


@every_score
def test_more_columns_than_rows(name):
    score = fitted(name, draw(name, n=16, d=40))
    assert np.isfinite(score.local([(0, range(1, 40)), (1, range(2, 19))])).all()
    if name != "gp-paper":
        assert 1 <= score.max_parents <= 4


@pytest.mark.parametrize("name", [name for name in SCORES if name != "gp-paper"])
def test_no_edge_pays_in_noise_and_a_true_one_does(name):
    single_edges = np.array([graph(edge) for edge in permutations(range(4), 2)])
    assert (gains(fitted(name, draw(name, n=300, strength=0)), single_edges) < 0).all()
    assert gains(fitted(name, draw(name, n=300)), single_edges[:1]) > 0


@pytest.mark.parametrize("name", ["flexible", "basis", "gp", "regressor", "callable"])
def test_a_linear_gaussian_chain_stays_open(name):
    score = fitted(name, draw(name, n=400))
    assert abs(score(GRAPHS[0]) - score(GRAPHS[0].T)) < score.orientation_margin


@pytest.mark.parametrize("name", ["linear", "linear-ev", "bge", "gp", "gp-paper", "regressor"])
def test_scores_for_numbers_refuse_text_by_name(name):
    table = check_table({"dose": np.arange(30.0), "colour": ["red", "green", "blue"] * 10})
    with pytest.raises(ValueError, match="colour"):
        fitted(name, table)
