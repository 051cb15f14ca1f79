"""From many graphs to edge frequencies and one DAG."""

from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from botorch_causal.data import Constraints, Table
from botorch_causal.graphs import topological_order


class Found(NamedTuple):
    """One resample's DAG, as `m` edges between the columns of the whole table."""

    sources: np.ndarray
    targets: np.ndarray
    oriented: np.ndarray
    out_of_time: bool = False


class Tally:
    """Counts of each edge over `graphs`. Ties go by `table`'s column order, not the user's."""

    def __init__(self, graphs: list[Found], table: Table) -> None:
        self.graphs, self.table, d = graphs, table, table.n_columns
        counts = np.zeros((2, d, d), dtype=np.int32)
        for graph in graphs:
            counts[graph.oriented.astype(int), graph.sources, graph.targets] += 1
        self.open, self.forward = counts[0] + counts[0].T, counts[1]
        self.joined = self.open + self.forward + self.forward.T
        # Open edges follow one DAG: a vote on each would make colliders that no resample has.
        rank = np.argsort(self._typical_order())
        self.precedes = rank[:, None] < rank

    def edge_table(self) -> pd.DataFrame:
        """See `BootstrapResult.edges`."""
        lead = self.forward - self.forward.T
        likelier = (lead > 0) | ((lead == 0) & self.precedes)
        sources, targets = self._most_frequent_first(likelier & (self.joined > 0)).T
        labels = pd.Series(self.table.names)
        counts = {
            "frequency": self.joined,
            "forward": self.forward,
            "backward": self.forward.T,
            "open": self.open,
        }
        return pd.DataFrame(
            {"source": labels.iloc[sources].array, "target": labels.iloc[targets].array}
            | {name: count[sources, targets] / len(self.graphs) for name, count in counts.items()}
        )

    def consensus(self, constraints: Constraints) -> nx.DiGraph:
        """The pairs that most graphs join, oriented where most of those agree.

        Required edges go in first, then oriented ones, then the others. An edge that would break
        a rule is turned round and left open if some graph allows that, and else left out.
        """
        names, required = self.table.names, constraints.required
        dag = nx.DiGraph()
        dag.add_nodes_from(names[column] for column in np.argsort(self.table.positions))
        common, settled = 2 * self.joined > len(self.graphs), 2 * self.forward > self.joined
        plausible = constraints.allowed & (self.forward + self.open > 0)

        def add(source: int, target: int) -> bool:
            tail, head = names[source], names[target]
            crowded = dag.in_degree(head) >= constraints.max_parents
            if crowded or not plausible[source, target] or nx.has_path(dag, head, tail):
                return False
            frequency = float(self.joined[source, target] / len(self.graphs))
            dag.add_edge(tail, head, frequency=frequency, oriented=bool(settled[source, target]))
            return True

        for group in (required, settled & ~required, self.precedes & ~settled & ~settled.T):
            for source, target in self._most_frequent_first(group & common):
                if not add(source, target):
                    add(target, source)
        return dag

    def _most_frequent_first(self, edges: np.ndarray) -> np.ndarray:
        return np.argwhere(edges)[np.argsort(-self.joined[edges], kind="stable")]

    def _typical_order(self) -> np.ndarray:
        """A causal order of the graph that agrees best with the others."""

        def agreement(graph: Found) -> int:
            edges = graph.sources, graph.targets
            alike = np.where(graph.oriented, self.forward[edges], self.open[edges])
            return int((alike + self.joined[edges] - len(self.graphs)).sum())

        typical = max(self.graphs, key=agreement)
        adjacency = np.zeros(self.joined.shape, dtype=bool)
        adjacency[typical.sources, typical.targets] = True
        return topological_order(adjacency)
