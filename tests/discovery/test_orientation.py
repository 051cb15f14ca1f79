import numpy as np
import pandas as pd
import pytest

from botorch_causal import Knowledge, OrderSearch


def chain(link, seed=0, n=300, set_rows=slice(0)):
    """a -> b -> c -> d, with b set at random in `set_rows`."""
    values = np.random.default_rng(seed).standard_normal((n, 4))
    for node in range(1, 4):
        effect = np.array(link(values[:, node - 1]))
        if node == 1:
            effect[set_rows] = 2
        values[:, node] += effect
    return pd.DataFrame(values, columns=list("abcd"))


def directions(est):
    """The oriented edges and the open ones, each as a set of two-letter strings."""
    edges = [(s + t, oriented) for s, t, oriented, *_ in est.edges_.itertuples(index=False)]
    return {e for e, known in edges if known}, {"".join(sorted(e)) for e, k in edges if not k}


@pytest.mark.parametrize("scoring", ["gp", "basis"])
@pytest.mark.parametrize("weight", [0.5, 1, 2, 3])
def test_a_linear_gaussian_chain_stays_open(scoring, weight):
    for seed in range(4):
        est = OrderSearch(scoring, random_state=0).fit(chain(lambda x: weight * x, seed))
        assert directions(est) == (set(), {"ab", "bc", "cd"}), seed


@pytest.mark.parametrize(
    ("scoring", "weight", "n"),
    [
        ("auto", 1, 300),
        ("auto", 2, 1000),
        ("gp", 2, 1000),
        ("gp", 3, 300),
        ("gp", 8, 300),
    ],
)
def test_one_curved_edge_does_not_orient_or_add_to_the_linear_ones(scoring, weight, n):
    data = chain(lambda x: weight * x, n=n)
    data["e"] = 3 * np.cos(1.2 * data.a) + np.random.default_rng(1).standard_normal(n)
    est = OrderSearch(scoring, random_state=0).fit(data)
    assert directions(est) == ({"ae"}, {"ab", "bc", "cd"})


@pytest.mark.parametrize("seed", range(3))
def test_non_linear_edges_are_oriented_by_default(seed):
    est = OrderSearch(random_state=0).fit(chain(lambda x: 3 * np.cos(1.2 * x), seed))
    assert directions(est) == ({"ab", "bc", "cd"}, set())


def test_equal_variances_orient_a_chain():
    est = OrderSearch("linear-ev", random_state=0).fit(chain(lambda x: x))
    assert directions(est) == ({"ab", "bc", "cd"}, set())


@pytest.mark.parametrize(
    "knowledge",
    [
        Knowledge(required_edges=[("b", "c")]),
        Knowledge(forbidden_edges=[("c", "b")]),
        Knowledge(temporal_order=[["a", "b"], ["c", "d"]]),
    ],
)
def test_knowledge_orients_an_edge_and_what_follows_from_it(knowledge):
    est = OrderSearch(knowledge=knowledge, random_state=0).fit(chain(lambda x: x))
    assert directions(est) == ({"bc", "cd"}, {"ab"})


@pytest.mark.parametrize("scoring", ["auto", "linear", "bge", "basis", "gp"])
def test_an_intervention_orients_a_chain(scoring):
    for seed in range(2):
        data = chain(lambda x: x, seed, n=400, set_rows=slice(150))
        est = OrderSearch(scoring, random_state=0).fit(data, interventions={"b": data.index < 150})
        assert directions(est) == ({"ab", "bc", "cd"}, set()), seed


def test_each_oriented_edge_has_its_reason():
    def reasons(estimator, data, **more):
        edges = estimator.set_params(random_state=0).fit(data, **more).edges_.query("oriented")
        return dict(zip(edges.source + edges.target, edges.oriented_by, strict=True))

    line, tiers = chain(lambda x: x), Knowledge(temporal_order=[["a", "b"], ["c"]])
    told = reasons(OrderSearch("linear", knowledge=tiers), line)
    assert told == {"bc": "knowledge", "cd": "implied"}
    assert set(reasons(OrderSearch("linear-ev"), line).values()) == {"mechanism"}
    randomised = reasons(OrderSearch("linear"), line, interventions={"a": [True] * 300})
    assert randomised == {"ab": "intervention", "bc": "implied", "cd": "implied"}
    data = chain(lambda x: x, n=400, set_rows=slice(150))
    tried = reasons(OrderSearch("linear"), data, interventions={"b": data.index < 150})
    assert tried == {"ab": "intervention", "bc": "intervention", "cd": "implied"}
    e = np.random.default_rng(1).standard_normal(300)
    joined = reasons(OrderSearch("linear"), line.assign(d=line.d + e, e=e))
    assert joined == {"cd": "collider", "ed": "collider"}
