"""Pictures of graphs and search histories, drawn with matplotlib alone."""

from botorch_causal.plotting.graph_plots import graph_svg, plot_comparison, plot_graph
from botorch_causal.plotting.history import plot_history

__all__ = ["graph_svg", "plot_comparison", "plot_graph", "plot_history"]
