"""Random constraints, and a check of them that does not use the package."""

import networkx as nx
import numpy as np

from botorch_causal.data import Constraints


def random_constraints(d, seed):
    rng = np.random.default_rng(seed)
    position = rng.permutation(d)
    required = (position[:, None] < position) & (rng.random((d, d)) < 1.2 / d)
    allowed = required | ((rng.random((d, d)) < 0.7) & ~np.eye(d, dtype=bool))
    max_parents = min(d - 1, int(required.sum(0).max() + rng.choice([0, 1, 2, d])))
    return Constraints(allowed, required, max_parents)


def is_legal(dag, constraints):
    dag = np.asarray(dag)
    return (
        nx.is_directed_acyclic_graph(nx.DiGraph(dag))
        and constraints.allowed[dag].all()
        and dag[constraints.required].all()
        and dag.sum(0).max() <= constraints.max_parents
    )
