"""Sorting a connected graph's nodes into rows, with short edges and few crossings."""

from itertools import pairwise

import networkx as nx
import numpy as np
from scipy.optimize import linprog

_SWEEPS = 8
_MOST_STARTS = 12
_EFFORT = 4000  # nodes times starts: large graphs get fewer starts


def assign_rows(dag: nx.DiGraph) -> dict[int, int]:
    """The row of each node: edges point down, and their total length is least."""
    if len(dag) == 1:
        return dict.fromkeys(dag, 0)
    lengths = nx.incidence_matrix(dag, oriented=True).T
    # The constraints are totally unimodular, so the simplex method ends on whole numbers.
    solution = linprog(lengths.sum(axis=0), -lengths, -np.ones(lengths.shape[0]), method="highs-ds")
    return dict(zip(dag, np.rint(solution.x - solution.x.min()).astype(int).tolist(), strict=True))


def order_rows(rows: list[list[int]], links: nx.DiGraph) -> list[list[int]]:
    """Reorder each row so that few of the links, which join neighbouring rows, cross."""
    joins = [
        np.array([[below in links.succ[above] for below in lower] for above in upper], dtype=float)
        for upper, lower in pairwise(rows)
    ]
    rng = np.random.default_rng(0)
    best, fewest = [np.arange(len(row)) for row in rows], np.inf
    for _ in range(np.clip(_EFFORT // len(links), 1, _MOST_STARTS)):
        orders = [rng.permutation(len(row)) for row in rows]
        for _ in range(_SWEEPS):
            _sweep(joins, orders)
            _sweep([join.T for join in reversed(joins)], orders[::-1])
            _sift(joins, orders)
            if (crossings := _count_crossings(joins, orders)) < fewest:
                best, fewest = [order.copy() for order in orders], crossings
        if fewest == 0:
            break
    return [[row[index] for index in order] for row, order in zip(rows, best, strict=True)]


def _sweep(joins: list[np.ndarray], orders: list[np.ndarray]) -> None:
    """Sort each row, in place, by the mean position of its nodes' neighbours in the row before."""
    for join, (settled, moving) in zip(joins, pairwise(orders), strict=True):
        linked = join[np.ix_(settled, moving)]
        movable = linked.any(axis=0)
        centres = np.arange(len(settled)) @ linked[:, movable] / linked[:, movable].sum(axis=0)
        moving[movable] = moving[movable][np.argsort(centres, kind="stable")]


def _sift(joins: list[np.ndarray], orders: list[np.ndarray]) -> None:
    """Move each node, in place, to the position in its row where its links cross least."""
    for depth, order in enumerate(orders):
        costs = np.zeros((len(order), len(order)))
        if depth > 0:
            costs += _pair_crossings(joins[depth - 1][orders[depth - 1]])
        if depth < len(joins):
            costs += _pair_crossings(joins[depth].T[orders[depth + 1]])
        passing, row = costs.T - costs, order.tolist()
        for node in order.tolist():
            row.remove(node)
            row.insert(np.cumsum([0, *passing[node, row].tolist()]).argmin(), node)
        order[:] = row


def _pair_crossings(linked: np.ndarray) -> np.ndarray:
    """From `settled x moving` links, how many cross if moving node `i` is left of node `j`."""
    return linked.T @ (linked.cumsum(axis=0) - linked)


def _count_crossings(joins: list[np.ndarray], orders: list[np.ndarray]) -> float:
    return sum(
        np.triu(_pair_crossings(join[np.ix_(*pair)]), 1).sum()
        for join, pair in zip(joins, pairwise(orders), strict=True)
    )
