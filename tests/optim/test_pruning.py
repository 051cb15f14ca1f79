import numpy as np
import pytest

from botorch_causal.optim import prune_by_score, prune_by_weight
from botorch_causal.optim.pruning import edge_gains
from botorch_causal.scores import BGe, CallableScore, DiscreteBIC, EqualVarianceBIC, LinearBIC

KINDS = [LinearBIC, EqualVarianceBIC, BGe, DiscreteBIC]


def posed(kind, seed):
    """A fitted score, a dense DAG, and some of its edges to require."""
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.uniform(-1, 1, (6, 6)) * (rng.random((6, 6)) < 0.5), 1)
    values = rng.standard_normal((200, 6)) @ np.linalg.inv(np.eye(6) - weights) + 10
    dag = np.triu(rng.random((6, 6)) < 0.8, 1)
    score = kind().fit(np.digitize(values, [9.5, 10.5]) if kind is DiscreteBIC else values)
    return score, dag, dag & (rng.random((6, 6)) < 0.2)


def gains_by_rescoring(score, dag):
    gains = np.zeros(dag.shape)
    for edge in zip(*np.nonzero(dag), strict=True):
        without = dag.copy()
        without[edge] = False
        gains[edge] = score(dag) - score(without)
    return gains


@pytest.mark.parametrize("kind", KINDS)
def test_a_gain_is_what_the_whole_graph_loses_without_the_edge(kind):
    for seed in range(5):
        score, dag, _ = posed(kind, seed)
        for graph in (dag, np.zeros_like(dag)):
            expected = gains_by_rescoring(score, graph)
            np.testing.assert_allclose(
                edge_gains(score, graph), expected[np.nonzero(graph)], atol=1e-8
            )


@pytest.mark.parametrize("kind", KINDS)
def test_pruning_by_score_drops_the_worst_free_edge_until_all_pay(kind):
    for seed in range(5):
        score, dag, required = posed(kind, seed)
        expected, given = dag.copy(), dag.copy()
        while (gains := gains_by_rescoring(score, expected) * ~required).min() < 0:
            expected.flat[gains.argmin()] = False
        np.testing.assert_array_equal(prune_by_score(score, given, required), expected)
        np.testing.assert_array_equal(given, dag)


def test_edges_that_the_score_ignores_are_dropped():
    score, dag, _ = posed(LinearBIC, 0)
    score = CallableScore(lambda X, node, parents: float(0 in parents)).fit(score.table)
    np.testing.assert_array_equal(prune_by_score(score, dag), dag & (np.arange(6) == 0)[:, None])


@pytest.mark.parametrize("kind", [LinearBIC, BGe])
def test_pruning_by_weight_reads_least_squares_weights(kind):
    for seed in range(5):
        score, dag, required = posed(kind, seed)
        values, strong = score.table.values, np.zeros_like(dag)
        for node, parents in enumerate(dag.T):
            design = np.column_stack([values[:, parents], np.ones(len(values))])
            strong[parents, node] = abs(np.linalg.lstsq(design, values[:, node])[0][:-1]) >= 0.3
        np.testing.assert_array_equal(prune_by_weight(score, dag), strong)
        np.testing.assert_array_equal(prune_by_weight(score, dag, required), strong | required)
