"""The `discover` command: read, search, write."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from botorch_causal.cli.background import read_interventions, read_knowledge
from botorch_causal.cli.outputs import check_outputs, with_frequencies, write_results
from botorch_causal.cli.tables import read_table
from botorch_causal.data import Knowledge


def discover(options: Namespace) -> None:
    """Learn the graph that `options` asks for, and write it out."""
    check_outputs(options)
    with _notes_on_stderr(options.quiet):
        table = read_table(options)
    knowledge = read_knowledge(options, table)
    interventions = read_interventions(options, table)

    estimator = _estimator(options, knowledge)
    estimator.fit(table.frame, interventions=interventions)
    edges = estimator.edges_
    try:
        if estimator.stopped_by_ == "interrupt":
            raise KeyboardInterrupt
        if options.bootstrap:
            from botorch_causal import bootstrap

            resampled = bootstrap(
                estimator,
                table.frame,
                options.bootstrap,
                interventions=interventions,
                random_state=options.seed,
                n_jobs=options.jobs,
            )
            edges = with_frequencies(edges, resampled.edges)
            if resampled.interrupted:
                raise KeyboardInterrupt
    finally:  # The graph is worth having even if the bootstrap is cut short.
        write_results(edges, list(estimator.causal_graph_), options)


def _estimator(options: Namespace, knowledge: Knowledge) -> Any:
    settings = {
        "scoring": options.scoring,
        "knowledge": knowledge,
        "max_parents": options.max_parents,
        "missing": options.missing,
        "time_limit": options.time_limit,
        "random_state": options.seed,
        "n_jobs": options.jobs,
        "verbose": not options.quiet,
        "max_evals": options.max_evals,
        "device": options.device,
        "checkpoint": options.checkpoint,
    }
    settings = {name: value for name, value in settings.items() if value is not None}
    if options.search == "order":
        from botorch_causal import OrderSearch

        return OrderSearch(**settings)
    from botorch_causal import DrBO

    return DrBO.paper(**settings) if options.search == "paper" else DrBO(**settings)


@contextmanager
def _notes_on_stderr(quiet: bool) -> Iterator[None]:
    """Show what the readers log about how they understood a file."""
    logger, handler = logging.getLogger(__package__), logging.StreamHandler(sys.stderr)
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
