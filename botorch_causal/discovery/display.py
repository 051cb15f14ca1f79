"""A fitted estimator in Jupyter."""

from html import escape
from typing import Any

_MOST_NODES_DRAWN, _MOST_EDGES_DRAWN, _MOST_EDGES_LISTED = 60, 150, 15


def fitted_html(estimator: Any) -> str:
    """A summary line, a picture of the graph if it is small enough, and the strongest edges."""
    from botorch_causal.plotting import graph_svg

    graph, edges = estimator.causal_graph_, estimator.edges_
    summary = (
        f"{len(graph)} nodes, {len(edges)} edges ({(~edges['oriented']).sum()} of open direction); "
        f"{type(estimator.scoring_).__name__} {estimator.best_score_:.1f} after "
        f"{estimator.n_fits_:,} local fits; stopped by: {estimator.stopped_by_}"
    )
    parts = [f"<p><b>{escape(type(estimator).__name__)}</b>: {escape(summary)}</p>"]
    if len(graph) <= _MOST_NODES_DRAWN and len(edges) <= _MOST_EDGES_DRAWN:
        parts.append(graph_svg(graph))
    parts.append(edges.head(_MOST_EDGES_LISTED).to_html(index=False, float_format="{:.1f}".format))
    if len(edges) > _MOST_EDGES_LISTED:
        parts.append(f"<p>The {_MOST_EDGES_LISTED} strongest; all are in <code>edges_</code>.</p>")
    return f"<div>{''.join(parts)}</div>"
