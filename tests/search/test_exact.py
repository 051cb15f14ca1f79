import numpy as np
import pytest

from botorch_causal.scores import CallableScore, EqualVarianceBIC, LinearBIC
from botorch_causal.search import exact_optimum
from botorch_causal.search.exact import MAX_EXACT_NODES


def test_the_oracle_counts_the_known_numbers_of_dags(all_dags):
    assert [len(all_dags(d)) for d in range(1, 5)] == [1, 3, 25, 543]


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5])
def test_it_is_the_best_of_all_dags(d, all_dags, linear_values):
    score = LinearBIC().fit(linear_values(d, seed=d))
    assert score(exact_optimum(score)) == pytest.approx(score(all_dags(d)).max(), abs=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_it_is_the_best_legal_dag_of_a_score_without_structure(
    seed, all_dags, linear_values, random_constraints
):
    def rugged(X, node, parents):
        return np.random.default_rng([seed, node, sum(1 << p for p in parents)]).normal()

    score, constraints = CallableScore(rugged).fit(linear_values(4, 0)), random_constraints(4, seed)
    legal = all_dags(4)[constraints.admits(all_dags(4))]
    np.testing.assert_array_equal(exact_optimum(score, constraints), legal[score(legal).argmax()])


def test_it_refuses_what_it_cannot_solve(linear_values):
    with pytest.raises(ValueError, match="additive"):
        exact_optimum(EqualVarianceBIC().fit(linear_values(3, 0)))
    with pytest.raises(ValueError, match=f"{MAX_EXACT_NODES} nodes"):
        exact_optimum(LinearBIC().fit(linear_values(MAX_EXACT_NODES + 1, 0)))
