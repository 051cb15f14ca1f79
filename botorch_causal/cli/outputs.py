"""Checking where results will go, and writing them."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

import networkx as nx
import pandas as pd

from botorch_causal.graphs import EXPORT_SUFFIXES, export, replace_file, write_table

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def check_outputs(options: Namespace) -> None:
    """Refuse, before any search, an output that cannot be written or would replace an input."""
    _check_suffix("--out", options.out, EXPORT_SUFFIXES)
    _check_suffix("--plot", options.plot, _PLOT_SUFFIXES)
    taken = [options.table, options.targets, *options.require_file, *options.forbid_file]
    for option in ("out", "plot", "checkpoint"):
        if (path := getattr(options, option)) is None:
            continue
        if any(_same_file(path, other) for other in taken if other):
            problem = "would overwrite another file of this command"
        elif path.is_dir():
            problem = "is a folder"
        elif not path.parent.is_dir():
            problem = "is in a folder that does not exist"
        elif not all(os.access(part, os.W_OK) for part in (path.parent, path) if part.exists()):
            problem = "cannot be written"
        else:
            taken.append(path)
            continue
        raise ValueError(f"--{option} {path} {problem}. Choose another path.")


def with_frequencies(edges: pd.DataFrame, resampled: pd.DataFrame) -> pd.DataFrame:
    """`edges` with the bootstrap's shares, `forward` being the direction that `edges` has."""
    mirrored = resampled.rename(
        columns={
            "source": "target",
            "target": "source",
            "forward": "backward",
            "backward": "forward",
        }
    )
    both_ways = pd.concat([resampled, mirrored]).set_index(["source", "target"])
    shares = both_ways.reindex(pd.MultiIndex.from_frame(edges[["source", "target"]]), fill_value=0)
    return edges.assign(**{name: column.to_numpy() for name, column in shares.items()})


def write_results(edges: pd.DataFrame, nodes: list[str], options: Namespace) -> None:
    """Save the files that were asked for, and print the edge table whatever becomes of them."""
    graph = nx.DiGraph()
    graph.add_nodes_from(nodes)
    for edge in edges.to_dict("records"):
        graph.add_edge(edge.pop("source"), edge.pop("target"), **edge)
    try:
        if options.out:
            export(graph, options.out)
        if options.plot:
            _save_plot(graph, options.plot)
    finally:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        write_table(edges, sys.stdout)
        sys.stdout.flush()


def _save_plot(graph: nx.DiGraph, path: Path) -> None:
    from matplotlib import pyplot

    from botorch_causal.plotting import plot_graph

    pyplot.switch_backend("agg")
    plot_graph(graph)
    picture = io.BytesIO()
    pyplot.savefig(picture, format=path.suffix[1:].lower(), dpi=150)
    pyplot.close()
    replace_file(path, picture.getvalue())


def _check_suffix(option: str, path: Path | None, suffixes: Collection[str]) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise ValueError(f"{option} {path} must end in one of {', '.join(suffixes)}.")


def _same_file(path: Path, other: Path) -> bool:
    if path.exists() and other.exists():
        return path.samefile(other)
    return path.resolve() == other.resolve()
