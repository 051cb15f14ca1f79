"""The search over listed families, against enumeration of all orders."""

from itertools import combinations, permutations

import numpy as np
import pytest

from botorch_causal.graphs import topological_order
from botorch_causal.scores import Families
from botorch_causal.search.listed import ListedSearch

D = 5


class Case:
    """Random families, with values that are mostly shared by the two directions of an edge."""

    def __init__(self, seed):
        rng, self.required = np.random.default_rng(seed), np.zeros((D, D), bool)
        for edge in [(3, 1), (1, 4)][: seed % 3]:
            self.required[edge] = True
        self.families = []
        for node in range(D):
            least = tuple(np.flatnonzero(self.required[:, node]).tolist())
            others = [u for u in range(D) if u != node]
            sets = (members for size in range(4) for members in combinations(others, size))
            legal = (members for members in sets if set(least) <= set(members))
            self.families += [(node, s) for s in legal if s == least or rng.random() < 0.7]
        worth = rng.normal(size=(D, D))
        sums = [(worth + worth.T)[node, list(members)].sum() for node, members in self.families]
        self.values = sums + 0.5 * rng.normal(size=len(sums))
        self.search = ListedSearch(Families.of(self.families), self.values, self.required)
        self.start = topological_order(self.required)
        self.totals = {
            order: self.values[self.rows(order)].sum()
            for order in permutations(range(D))
            if all(order.index(u) < order.index(v) for u, v in np.argwhere(self.required))
        }

    def rows(self, order):
        """Each node's best family among those whose parents come before it."""
        best = {}
        for row in np.argsort(self.values):
            node, members = self.families[row]
            if set(members) <= set(order[: order.index(node)]):
                best[node] = row
        return [best[node] for node in range(D)]

    def dag(self, found):
        return Families.of(self.families)[found.rows].masks(D).T


def moves(order):
    for node in order:
        rest = [u for u in order if u != node]
        yield from ((*rest[:place], node, *rest[place:]) for place in range(D))


@pytest.fixture(scope="module")
def cases():
    return [Case(seed) for seed in range(24)]


def test_a_patient_search_finds_the_best_order(cases):
    for case in cases:
        found = case.search.improve(case.start, patience=60)
        assert found.total == pytest.approx(max(case.totals.values()))
        assert found.rows.tolist() == case.rows(tuple(found.order))
        assert case.dag(found)[case.required].all()


def test_a_descent_is_legal_and_no_worse_than_its_start(cases):
    for case in cases:
        found = case.search.improve(case.start)
        assert found.total == pytest.approx(case.totals[tuple(found.order)])
        assert found.total >= case.totals[tuple(case.start)] - 1e-9


def test_each_rival_is_the_best_order_that_has_the_edge_the_other_way(cases):
    shortfalls = []
    for case in cases:
        best = case.search.improve(case.start, patience=60)
        rivals = dict(case.search.rivals(best.order, case.dag(best)))
        for source, target in np.argwhere(case.dag(best)).tolist():
            against = {o: t for o, t in case.totals.items() if o.index(target) < o.index(source)}
            assert ((source, target) in rivals) == bool(against)
            if against:
                rival = rivals[source, target]
                assert rival.total == pytest.approx(against[tuple(rival.order)])
                shortfalls.append(max(against.values()) - rival.total)
        assert case.search.improve(best.order).total == pytest.approx(best.total)
    # The search for a rival is short, so it may miss.
    assert np.mean(np.array(shortfalls) < 1e-9) >= 0.9


def test_within_reach_holds_the_families_of_every_order_one_move_away(cases):
    for case in cases[::3]:  # Those without required edges.
        order = tuple(case.start)
        expected = {row for moved in moves(order) for row in case.rows(moved)}
        assert set(case.search.within_reach(case.start)) == expected


def test_a_family_whose_value_is_nan_is_left_out():
    families = Families.of([(0, ()), (1, ()), (0, (1,)), (1, (0,))])
    search = ListedSearch(families, np.array([0, 0, np.nan, 3]), np.zeros((2, 2), bool))
    assert search.improve(np.array([1, 0])).rows.tolist() == [0, 3]
