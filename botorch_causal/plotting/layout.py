"""Where the boxes and edges of a layered drawing go. Lengths are in points; y grows downwards.

networkx's layered layout ignores the boxes' sizes and does not reduce crossings. Graphviz draws as
well as this, but would add about 100 MB of native libraries to every install.
"""

from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from botorch_causal.plotting.layers import assign_rows, order_rows

Edge = tuple[int, int]

_BOX_GAP = 14.0
_LANE_GAP = 8.0  # beside an edge that passes through a row
_PORT_GAP = 7.0  # between the edges that meet one side of a box
_ROW_GAP = 32.0
_PART_GAP = 20.0
_PAGE_WIDTH = 430.0


@dataclass
class Layout:
    """A drawing whose top left corner is the origin.

    Attributes:
        boxes: For each node, its box's top left and bottom right corners, `2 x 2`.
        routes: For each edge, `k x 2` points from its source to its target. Points 0 and 1 are
            the ends of a curve between rows, 1 and 2 of a straight run through a row, and so on.
    """

    boxes: dict[int, np.ndarray]
    routes: dict[Edge, np.ndarray]

    @property
    def points(self) -> list[np.ndarray]:
        return [*self.boxes.values(), *self.routes.values()]

    @property
    def size(self) -> np.ndarray:
        return np.concatenate([np.zeros((1, 2)), *self.points]).max(axis=0)

    def shift(self, offset: np.ndarray) -> None:
        for points in self.points:
            points += offset


def lay_out(sizes: np.ndarray, edges: list[Edge]) -> Layout:
    """Place boxes of at least the `d x 2` widths and heights, and route edges clear of them.

    Edges point down, except those that would close a cycle with the edges listed before them.
    """
    dag = nx.empty_graph(len(sizes), nx.DiGraph)
    for source, target in edges:
        dag.add_edge(*((target, source) if nx.has_path(dag, target, source) else (source, target)))
    parts = sorted(nx.weakly_connected_components(dag), key=len, reverse=True)
    layout = _pack([_lay_out_part(dag.subgraph(part), sizes) for part in parts])
    routes = layout.routes
    layout.routes = {e: routes[e] if e in routes else routes[e[::-1]][::-1] for e in edges}
    return layout


def _lay_out_part(dag: nx.DiGraph, sizes: np.ndarray) -> Layout:
    depth = assign_rows(dag)
    # A long edge gets a lane, a node without a box, in each row that it passes through.
    links = nx.empty_graph(dag, nx.DiGraph)
    paths = {}
    for source, target in dag.edges:
        passed = range(depth[source] + 1, depth[target])
        lanes = {-len(depth) - index: row for index, row in enumerate(passed)}
        depth.update(lanes)
        paths[source, target] = [source, *lanes, target]
        nx.add_path(links, paths[source, target])
    rows = order_rows([sorted(row) for _, row in sorted(nx.utils.groups(depth).items())], links)

    width = dict.fromkeys(links, 0.0)
    for node in dag:
        n_ports = max(dag.in_degree(node), dag.out_degree(node))
        width[node] = max(sizes[node, 0], _PORT_GAP * (n_ports + 1))
    x = _place_across(rows, links, width)
    heights = np.array([max((sizes[n, 1] for n in row if n in dag), default=0) for row in rows])
    tops = np.cumsum([0, *(heights[:-1] + _row_gaps(rows, links, x))])
    spans = np.column_stack([tops, tops + heights])

    def port(node: int, other: int) -> float:
        """Spread a box's edges along its side, in the order of their far ends."""
        side = sorted(
            links.succ[node] if other in links.succ[node] else links.pred[node], key=x.__getitem__
        )
        step = min(2 * _PORT_GAP, width[node] / (len(side) + 1))
        return x[node] + step * (side.index(other) - (len(side) - 1) / 2)

    boxes = {
        node: np.column_stack([x[node] + np.array([-0.5, 0.5]) * width[node], spans[depth[node]]])
        for node in dag
    }
    routes = {
        edge: np.concatenate(
            [
                [(port(a, b), spans[depth[a], 1]), (port(b, a), spans[depth[b], 0])]
                for a, b in pairwise(path)
            ]
        )
        for edge, path in paths.items()
    }
    layout = Layout(boxes, routes)
    layout.shift(-np.concatenate(layout.points).min(axis=0))
    return layout


def _place_across(
    rows: list[list[int]], links: nx.DiGraph, width: dict[int, float]
) -> dict[int, float]:
    """The x of each node: rows keep their order and gaps, and links are as upright as can be."""
    nodes = [node for row in rows for node in row]
    if not links.edges:
        return dict.fromkeys(nodes, 0.0)
    widths = np.array([width[node] for node in nodes])
    is_box = widths > 0
    slants = nx.incidence_matrix(links, nodes, oriented=True).T.tocsr()
    # Links between lanes count most, which keeps long edges straight.
    slant_costs = 3.0 ** (abs(slants) @ ~is_box)
    # Among equally upright drawings, prefer boxes that are centred on their neighbours.
    laplacian = (slants.T @ slants).tocsr()
    off_centre_costs = 1 / laplacian.diagonal()[is_box]
    errors = sparse.vstack([slants, laplacian[is_box]])

    beside = np.delete(np.arange(len(nodes)), np.cumsum([len(row) for row in rows]) - 1)
    identity = sparse.eye_array(len(nodes), format="csr")
    gaps = np.where(is_box[beside] & is_box[beside + 1], _BOX_GAP, _LANE_GAP)
    # Each error is split into its positive and negative parts, so its size is linear.
    parts = sparse.eye_array(errors.shape[0])
    no_parts = sparse.csr_array((len(beside), 2 * errors.shape[0]))
    solution = linprog(
        np.concatenate([np.zeros(len(nodes)), *[slant_costs, off_centre_costs] * 2]),
        A_ub=sparse.hstack([identity[beside] - identity[beside + 1], no_parts]),
        b_ub=-gaps - (widths[beside] + widths[beside + 1]) / 2,
        A_eq=sparse.hstack([errors, -parts, parts]),
        b_eq=np.zeros(errors.shape[0]),
    )
    return dict(zip(nodes, solution.x[: len(nodes)].tolist(), strict=True))


def _row_gaps(rows: list[list[int]], links: nx.DiGraph, x: dict[int, float]) -> np.ndarray:
    """More room between rows whose edges travel far sideways, so that none lies flat."""
    travel = [max(abs(x[a] - x[b]) for a, b in links.out_edges(row)) for row in rows[:-1]]
    return np.clip(0.25 * np.array(travel), _ROW_GAP, 3 * _ROW_GAP)


def _pack(parts: list[Layout]) -> Layout:
    """Set the unconnected parts of a graph side by side, in lines like words on a page."""
    sizes = [part.size + _PART_GAP for part in parts]
    widest = max((width for width, _ in sizes), default=0)
    page_width = max(widest, _PAGE_WIDTH, np.sqrt(sum(size.prod() for size in sizes)))
    whole = Layout({}, {})
    left, top, bottom = 0.0, 0.0, 0.0
    for part, (width, height) in zip(parts, sizes, strict=True):
        if left + width > page_width:
            left, top = 0.0, bottom
        part.shift(np.array([left, top]))
        left, bottom = left + width, max(bottom, top + height)
        whole.boxes |= part.boxes
        whole.routes |= part.routes
    return whole
