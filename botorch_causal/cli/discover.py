"""The `discover` command: read, search, write."""

import io
import sys
from argparse import Namespace
from contextlib import redirect_stderr
from typing import Any

from botorch_causal import DrBO, OrderSearch, bootstrap
from botorch_causal.cli.background import read_interventions, read_knowledge
from botorch_causal.cli.outputs import check_outputs, with_frequencies, write_results
from botorch_causal.cli.tables import read_table
from botorch_causal.data import Knowledge

_SETTINGS = "scoring", "max_parents", "missing", "time_limit", "max_evals", "device", "checkpoint"


def discover(options: Namespace) -> None:
    """Learn the graph that `options` asks for, and write it out."""
    check_outputs(options)
    with redirect_stderr(io.StringIO() if options.quiet else sys.stderr):  # The readers' notes.
        table = read_table(options)
        estimator = _estimator(options, read_knowledge(options, table))
        rows: dict[str, Any] = {
            "interventions": read_interventions(options, table),
            "groups": table.aside.get("groups"),
            "sample_weight": table.aside.get("weights"),
        }
    edges = estimator.fit(table.frame, **rows).edges_
    try:
        if estimator.stopped_by_ == "interrupt":
            raise KeyboardInterrupt
        if options.bootstrap:
            rows |= {"random_state": options.seed, "n_jobs": options.jobs}
            resampled = bootstrap(estimator, table.frame, options.bootstrap, **rows)
            edges = with_frequencies(edges, resampled.edges)
            if resampled.interrupted:
                raise KeyboardInterrupt
    finally:  # The graph is worth having even if the bootstrap is cut short.
        write_results(edges, list(estimator.causal_graph_), options)


def _estimator(options: Namespace, knowledge: Knowledge) -> Any:
    settings = {name: value for name in _SETTINGS if (value := getattr(options, name)) is not None}
    settings |= {"knowledge": knowledge, "random_state": options.seed, "n_jobs": options.jobs}
    settings["verbose"] = not options.quiet
    if options.search == "order":
        return OrderSearch(**settings)
    return DrBO.paper(**settings) if options.search == "paper" else DrBO(**settings)
