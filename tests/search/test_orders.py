import numpy as np
import pytest
from numba import njit

from botorch_causal.data import check_table
from botorch_causal.graphs import is_acyclic
from botorch_causal.scores import CallableScore, DiscreteBIC, EqualVarianceBIC, LinearBIC
from botorch_causal.search import OrderOptimizer, exact_optimum
from botorch_causal.search.bits import pack, unpack
from botorch_causal.search.cholesky import fit
from botorch_causal.search.loops import by_reference
from botorch_causal.search.sources import LinearSource


class UncompiledBIC(LinearBIC):
    """Fitted in Python."""

    linear = False


class UncompiledEqualVarianceBIC(EqualVarianceBIC):
    """Likewise."""

    linear = False


LINEAR = [LinearBIC, UncompiledBIC, EqualVarianceBIC, UncompiledEqualVarianceBIC]


@njit
def fill(fits, node, parents):
    """`fit` can be called only from compiled code."""
    fit(by_reference(fits), node, parents, 0, 0)


def table_of(values, intervene):
    if not intervene:
        return check_table(values)
    values, rng = values.copy(), np.random.default_rng(0)
    mask = np.zeros(values.shape, dtype=bool)
    mask[:60, 0] = mask[40:120, 2] = True
    values[mask] = rng.normal(2, 1, mask.sum())
    return check_table(values, interventions=mask)


@pytest.mark.parametrize("intervene", [False, True])
@pytest.mark.parametrize("kind", [LinearBIC, UncompiledBIC, DiscreteBIC])
def test_it_reaches_the_exact_optimum(kind, intervene, linear_values):
    for seed in range(5):
        table = table_of(linear_values(7, seed), intervene)
        if kind is DiscreteBIC:
            table = check_table(np.digitize(table.values, [-1, 1]), interventions=table.intervened)
        score = kind().fit(table)
        found = OrderOptimizer(score, seed=seed).run()
        assert found.score == pytest.approx(score(found.adjacency), abs=1e-6)
        assert found.score == pytest.approx(score(exact_optimum(score)), abs=1e-6), seed


@pytest.mark.parametrize("intervene", [False, True])
@pytest.mark.parametrize("kind", [EqualVarianceBIC, UncompiledEqualVarianceBIC])
def test_it_reaches_the_best_of_all_dags_under_equal_variances(
    kind, intervene, all_dags, linear_values
):
    for seed in range(10):
        # In other units the variances are unequal, and the pooled one moves as the search goes.
        units = np.random.default_rng(seed).uniform(0.3, 3, 4) if seed % 2 else 1
        score = kind().fit(table_of(linear_values(4, seed) * units, intervene))
        found = OrderOptimizer(score, seed=seed).run()
        assert found.score == pytest.approx(score(all_dags(4)).max(), abs=1e-6), seed


@pytest.mark.parametrize("intervene", [False, True])
def test_cholesky_rows_are_the_scores_own_values(intervene, linear_values):
    d, rng = 8, np.random.default_rng(0)
    score = LinearBIC().fit(table_of(linear_values(d, 0), intervene))
    fits = LinearSource(score, score.roots @ score.roots.swapaxes(1, 2)).memo.fits
    parents, price = np.zeros(d, dtype=bool), 2 * np.log(score.table.n_rows)
    for _ in range(100):  # Small steps, so that part of the last factor is kept.
        node = int(rng.integers(d))
        parents[rng.integers(d, size=2)] ^= True
        parents[node] = False
        fill(fits, node, pack(parents[None]))
        own = set(np.flatnonzero(parents).tolist())
        sets = [(own ^ {other}) - {node} for other in range(d)]
        values = score.local((node, members) for members in sets)
        values -= price * np.array([len(members) for members in sets])
        gains, gainful = values - values[node], unpack(fits.gainful, d)[0]
        assert fits.values[0] == pytest.approx(values[node] - score.local([(node, ())])[0])
        np.testing.assert_array_equal(gainful, gains > 0)
        for kind in (parents, gainful & ~parents):
            np.testing.assert_array_equal(fits.merits[0, kind].argsort(), gains[kind].argsort())


@pytest.mark.parametrize("kind", LINEAR)
def test_it_finds_the_best_legal_dag(kind, all_dags, linear_values, random_constraints):
    for seed in range(24):
        score, constraints = kind().fit(linear_values(4, seed)), random_constraints(4, seed)
        steps = list(OrderOptimizer(score, constraints, seed=seed).steps())
        assert all(constraints.admits(s.adjacency) and is_acyclic(s.adjacency) for s in steps)
        legal = all_dags(4)[constraints.admits(all_dags(4))]
        assert steps[-1].score == pytest.approx(score(legal).max(), abs=1e-6), seed


@pytest.mark.parametrize("costly", [False, True])
def test_a_function_is_asked_only_for_legal_families_and_once(
    costly, linear_values, random_constraints
):
    for seed in range(12):
        linear, asked = LinearBIC().fit(linear_values(7, seed)), []

        def bic(X, node, parents, linear=linear, asked=asked):
            asked.append((node, tuple(parents)))
            return linear.local([(node, parents)])[0] - 10 * len(parents)

        constraints = random_constraints(7, seed)
        score = CallableScore(bic, costly=costly).fit(linear.table)
        assert constraints.admits(OrderOptimizer(score, constraints, seed=seed).run().adjacency)
        assert len(asked) == len(set(asked))
        for node, parents in asked:
            graph = constraints.required.copy()
            graph[:, node] = np.isin(np.arange(7), parents)
            assert constraints.admits(graph), (seed, node, parents)


@pytest.mark.parametrize("kind", LINEAR)
def test_no_step_is_worse_than_the_start_or_the_step_before(kind, linear_values):
    for seed in range(8):
        score = kind().fit(linear_values(9, seed))
        start = np.triu(np.random.default_rng(seed).random((9, 9)) < 0.4, 1)
        for _ in range(2):  # The second start is already a local optimum.
            given = start.copy()
            steps = list(OrderOptimizer(score, n_starts=0, patience=1, seed=seed).steps([given]))
            np.testing.assert_array_equal(given, start)
            scores = [score(start), *score(np.array([step.adjacency for step in steps]))]
            assert (np.diff(scores) > -1e-6).all(), seed
            start = steps[-1].adjacency


@pytest.mark.parametrize("kind", [LinearBIC, EqualVarianceBIC])
def test_threads_do_not_change_the_result(kind, linear_values):
    score = kind().fit(linear_values(16, 0))
    one, two = (OrderOptimizer(score, n_threads=n, seed=3).run() for n in (1, 2))
    np.testing.assert_array_equal(one.adjacency, two.adjacency)
    assert one[1:] == two[1:]


def test_it_maximises_values_given_in_place_of_the_scores(linear_values):
    score, other = (LinearBIC().fit(linear_values(5, seed)) for seed in (0, 1))

    def local(nodes, masks):
        return other.local(zip(nodes.tolist(), map(np.flatnonzero, masks), strict=True))

    found = OrderOptimizer(score).run(local=local)
    assert found.score == pytest.approx(other(exact_optimum(other)))
    assert score.n_fits == 0


@pytest.mark.parametrize("kind", LINEAR)
@pytest.mark.parametrize("d", [1, 2])
def test_one_and_two_nodes(kind, d, all_dags):
    score = kind().fit(np.random.default_rng(0).standard_normal((100, d)).cumsum(axis=1))
    assert OrderOptimizer(score).run().score == pytest.approx(score(all_dags(d)).max())


@pytest.mark.parametrize("kind", [LinearBIC, EqualVarianceBIC])
def test_more_columns_than_rows(kind):
    values = np.random.default_rng(0).standard_normal((16, 24))
    values[:, 1] += 20 * values[:, 0]
    score = kind().fit(values)
    found = OrderOptimizer(score, patience=5).run()
    assert is_acyclic(found.adjacency)
    assert found.adjacency.sum(axis=0).max() <= score.max_parents < 15
    assert found.adjacency[0, 1] or found.adjacency[1, 0]


@pytest.mark.parametrize("kind", LINEAR)
def test_singular_parent_sets_do_not_end_the_search(kind, linear_values):
    table = check_table(linear_values(7, 0))
    table.values[:, 1] = table.values[:, 0]
    table.values[:, 4] = table.values[:, 2] - table.values[:, 3]
    score = kind().fit(table)
    found = OrderOptimizer(score).run()
    assert is_acyclic(found.adjacency)
    assert score(np.zeros((7, 7))) < found.score < np.inf


def test_it_needs_a_start(linear_values):
    with pytest.raises(ValueError, match="needs a start"):
        OrderOptimizer(LinearBIC().fit(linear_values(3, 0)), n_starts=0).run()
