from collections import Counter
from math import lgamma, log, prod

import numpy as np
import pandas as pd
import pytest
from pgmpy import structure_score

from botorch_causal.graphs import cpdag, shd
from botorch_causal.scores import BDeu, DiscreteBIC
from botorch_causal.search import OrderOptimizer


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    shared = rng.integers(3, size=300)
    return pd.DataFrame({f"c{k}": (shared + rng.integers(2, size=300)) % k for k in (2, 3, 4)})


@pytest.mark.parametrize(
    ("score", "oracle"),
    [
        (DiscreteBIC(edge_discount=0), structure_score.BIC),
        (BDeu(5, discount=0), lambda data: structure_score.BDeu(data, equivalent_sample_size=5)),
    ],
)
def test_matches_pgmpy(frame, score, oracle):
    theirs = oracle(frame.astype("category"))
    families = [("c2", ()), ("c3", ("c2",)), ("c4", ("c2", "c3"))]
    expected = 2 * sum(theirs.local_score(*family) for family in families)
    assert score.fit(frame)(np.triu(np.ones((3, 3)), 1)) == pytest.approx(expected)


def test_an_edge_has_a_prior_price(frame):
    complete = np.triu(np.ones((3, 3)), 1)
    for default, uniform in [(DiscreteBIC(), DiscreteBIC(1, 0)), (BDeu(), BDeu(1, 0))]:
        price = uniform.fit(frame)(complete) - default.fit(frame)(complete)
        assert price == pytest.approx(3 * log(300))


@pytest.mark.parametrize("n_parents", [1, 2, 3, 4, 8, 60])
def test_huge_tables_match_counting_by_dictionary(n_parents):
    rng = np.random.default_rng(n_parents)
    X = rng.integers(9, size=(400, 61))
    X[200:, 1:] = X[:200, 1:]
    parents = range(1, n_parents + 1)
    joint, margin = (Counter(map(tuple, X[:, first : n_parents + 1])) for first in (0, 1))
    likelihood = sum(count * log(count / margin[cell[1:]]) for cell, count in joint.items())
    assert DiscreteBIC(1, 0).fit(X).local([(0, parents)]) == pytest.approx(2 * likelihood)

    share = 1 / prod([9] * n_parents)
    evidence = sum(lgamma(count + share / 9) - lgamma(share / 9) for count in joint.values())
    evidence -= sum(lgamma(count + share) - lgamma(share) for count in margin.values())
    assert BDeu().fit(X).local([(0, parents)]) == pytest.approx(2 * evidence)


def test_more_levels_than_a_byte_holds():
    towns = np.arange(3000) % 300
    score = DiscreteBIC(1, 0).fit({"town": [f"t{town}" for town in towns], "north": towns < 100})
    assert score.local([(0, ()), (1, (0,))]) == pytest.approx([-6000 * log(300), 0], abs=1e-6)


@pytest.mark.parametrize("score", [DiscreteBIC(), BDeu()])
def test_continuous_columns_are_refused_by_name(frame, score):
    with pytest.raises(ValueError, match=r"continuous.*height"):
        score.fit(frame.assign(height=np.linspace(0, 1, 300)))


def test_the_prior_must_have_weight(frame):
    with pytest.raises(ValueError, match="equivalent_sample_size"):
        BDeu(0).fit(frame)


@pytest.mark.parametrize(("name", "most"), [("asia", 2), ("child", 2), ("alarm", 16)])
def test_halves_the_errors_of_hill_climbing(public_data, name, most):
    data = pd.read_csv(public_data / name / "data.csv", keep_default_na=False)
    data = data.sample(frac=1, axis=1, random_state=0)
    truth = np.zeros((data.shape[1],) * 2, dtype=bool)
    edges = pd.read_csv(public_data / name / "edges.csv")
    truth[data.columns.get_indexer(edges.source), data.columns.get_indexer(edges.target)] = True
    found = OrderOptimizer(DiscreteBIC().fit(data)).run().adjacency
    assert shd(cpdag(found), cpdag(truth)) <= most
