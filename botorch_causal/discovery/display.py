"""Results in Jupyter."""

from html import escape
from typing import Any

import networkx as nx
import pandas as pd

from botorch_causal.discovery.progress import score_text

_MOST_NODES_DRAWN, _MOST_EDGES_DRAWN, _MOST_EDGES_LISTED = 60, 150, 15


def fitted_html(estimator: Any) -> str:
    graph, edges = estimator.causal_graph_, estimator.edges_
    summary = (
        f"{len(graph)} nodes, {len(edges)} edges ({(~edges['oriented']).sum()} of open direction); "
        f"{type(estimator.scoring_).__name__} {score_text(estimator.best_score_)} after "
        f"{estimator.n_fits_:,} local fits; stopped by: {estimator.stopped_by_}"
    )
    return graph_html(type(estimator).__name__, summary, graph, edges, "edges_", 1)


def graph_html(
    title: str, summary: str, graph: nx.DiGraph, edges: pd.DataFrame, attribute: str, digits: int
) -> str:
    """A summary line, a picture of the graph if it is small enough, and the strongest edges."""
    from botorch_causal.plotting import graph_svg

    parts = [f"<p><b>{escape(title)}</b>: {escape(summary)}</p>"]
    if len(graph) <= _MOST_NODES_DRAWN and len(graph.edges) <= _MOST_EDGES_DRAWN:
        parts.append(graph_svg(graph))
    strongest = edges.head(_MOST_EDGES_LISTED)
    parts.append(strongest.to_html(index=False, float_format=f"{{:.{digits}f}}".format))
    if len(edges) > len(strongest):
        parts.append(f"<p>The {len(strongest)} strongest; all are in <code>{attribute}</code>.</p>")
    return f"<div>{''.join(parts)}</div>"
