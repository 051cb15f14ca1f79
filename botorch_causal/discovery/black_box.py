"""Maximising a function of whole DAGs."""

import math
import os
import time
import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import torch
from sklearn.exceptions import ConvergenceWarning

from botorch_causal.data import Knowledge
from botorch_causal.discovery.problem import check_n_jobs, check_number, seed_from
from botorch_causal.evaluation import CheckpointFile
from botorch_causal.optim import BlackBoxLoop
from botorch_causal.parallel import Pool

MAX_NODES = 50
_REPEATED_AT = 10  # The evaluation that repeats the best DAG, to see whether `f` is noisy.


@dataclass(frozen=True, eq=False)
class DAGOptimum:
    """What `optimize_dag` found.

    Attributes:
        best_graph: The best DAG that was evaluated.
        best_value: Its value. Under noise this is the surrogate's estimate of its mean value.
        history: A row for each evaluation: `value`, the highest `best_value` so far, and `edges`.
        noise: Whether `f` was taken to be noisy.
    """

    best_graph: nx.DiGraph
    best_value: float
    history: pd.DataFrame = field(repr=False)
    noise: bool


def optimize_dag(
    f: Callable[[nx.DiGraph], float],
    nodes: Iterable[Hashable],
    max_evals: int = 200,
    *,
    knowledge: Knowledge | None = None,
    max_parents: int | None = None,
    noise: bool | None = None,
    n_jobs: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    random_state: Any = None,
) -> DAGOptimum:
    """Maximise a costly function of a whole DAG, such as a simulator's fit or a held-out score.

    If the function is a sum over nodes, `DrBO` with a custom score needs far fewer calls.
    Ctrl-C returns the best graph so far, with a warning.

    Args:
        f: Gives a finite number for a `networkx.DiGraph` on all of `nodes`. Higher is better.
        nodes: The names of up to 50 nodes.
        max_evals: How often `f` is called, unless the DAGs run out first.
        knowledge: Required edges, forbidden edges and tiers. `f` only sees DAGs that obey it.
        max_parents: The most parents a node may have.
        noise: Whether `f` gives one graph different values. By default one call is spent on a
            graph that was already evaluated, to find out. The level of the noise is learnt.
        n_jobs: joblib workers that call `f`. The DAGs that are tried depend on their number.
        checkpoint: A file that is saved as the run goes. If it exists, the run resumes from it,
            also with a larger `max_evals`. It cannot tell whether `f` has changed.
        random_state: The seed. With one, and the same number of workers, a run is repeatable.

    Returns:
        The `best_graph`, its `best_value`, and the `history` of evaluations.

    Example:
        >>> def depth(graph):
        ...     return nx.dag_longest_path_length(graph) - 0.25 * graph.number_of_edges()
        >>> knowledge = Knowledge(roots=["a"], sinks=["c"])
        >>> found = optimize_dag(depth, ["a", "b", "c"], knowledge=knowledge, random_state=0)
        >>> list(found.best_graph.edges), found.best_value
        ([('a', 'b'), ('b', 'c')], 1.5)
    """
    names = list(nodes)
    if not 0 < len(set(names)) == len(names) <= MAX_NODES:
        raise ValueError(f"nodes must be 1 to {MAX_NODES} different names, not {names!r}")
    if not isinstance(knowledge, Knowledge | None):
        raise ValueError(f"knowledge must be a Knowledge object or None, not {knowledge!r}")
    if noise not in (True, False, None):
        raise ValueError(f"noise must be True, False or None, not {noise!r}; its level is learnt")
    check_number("max_evals", max_evals or 0, least=1)
    check_n_jobs(n_jobs)
    constraints = (knowledge or Knowledge()).constraints(names, max_parents)
    loop = BlackBoxLoop(len(names), constraints, noise=bool(noise), seed=seed_from(random_state))
    masks = np.argwhere(constraints.allowed).tolist(), np.argwhere(constraints.required).tolist()
    settings = {"nodes": list(map(str, names)), "knowledge": (*masks, constraints.max_parents)}
    run = _Run(loop, settings, None if checkpoint is None else CheckpointFile(checkpoint))
    try:
        with Pool(partial(_evaluate, f, names), n_jobs) as pool:
            run.go(pool, max_evals, probe=noise is None)
    except KeyboardInterrupt:
        if loop.ledger.best is None:
            raise
        message = f"Interrupted after {loop.n_evals} evaluations. This is the best graph so far."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    finally:
        run.save()
    values = pd.Series([run.values[index] for index in range(loop.n_evals)])
    edges = [list(_named(dag.numpy(), names).edges) for dag in run.dags[: loop.n_evals]]
    history = pd.DataFrame({"value": values, "best_value": values.cummax(), "edges": edges})
    assert loop.ledger.best is not None
    best = _named(loop.ledger.best.numpy(), names)
    return DAGOptimum(best, loop.ledger.best_score, history, loop.noise)


class _Run:
    """The DAGs handed out, in order, and the values that have come back."""

    def __init__(
        self, loop: BlackBoxLoop, settings: dict[str, Any], file: CheckpointFile | None
    ) -> None:
        self.loop, self.settings, self.file = loop, settings, file
        self.dags: list[torch.Tensor] = []
        self.values: dict[int, float] = {}
        if file and (stored := file.read()):
            if "black_box" not in stored:
                raise file.refusal("it was not made by optimize_dag")
            if changed := [
                name for name in settings if stored["black_box"][name] != settings[name]
            ]:
                raise file.refusal(f"it was made with other {changed[0]}")
            self.dags, self.values = stored["dags"], stored["values"]
            loop.load_state_dict(stored["loop"])
        self.save()  # A path that cannot be written fails before the first evaluation.

    def go(self, pool: Pool, max_evals: int, probe: bool) -> None:
        """Keep a DAG out for each worker. They are told in order, so timing changes nothing."""
        loop, dags = self.loop, self.dags
        pool.submit((i, dag.numpy()) for i, dag in enumerate(dags) if i not in self.values)
        while True:
            while len(dags) < min(max_evals, loop.n_evals + pool.n_workers):
                if probe and len(dags) == _REPEATED_AT:
                    dags.append(dags[0] if loop.ledger.best is None else loop.ledger.best)
                elif batch := loop.ask():
                    dags.append(batch.adjacency[0])
                else:
                    break
                pool.submit([(len(dags) - 1, dags[-1].numpy())])
            if loop.n_evals == len(dags):
                return
            while loop.n_evals not in self.values:
                self.values.update((index, value) for (index, _), value in pool.collect())
                if self.file and time.monotonic() >= self.file.due:
                    self.save()
            loop.tell(dags[loop.n_evals], np.array(self.values[loop.n_evals]))

    def save(self) -> None:
        if self.file:
            state = {"dags": self.dags, "values": self.values, "loop": self.loop.state_dict()}
            self.file.write({"black_box": self.settings} | state)


def _named(adjacency: np.ndarray, names: list[Hashable]) -> nx.DiGraph:
    graph = nx.empty_graph(names, create_using=nx.DiGraph)
    graph.add_edges_from((names[i], names[j]) for i, j in np.argwhere(adjacency))
    return graph


def _evaluate(f: Callable, names: list[Hashable], item: tuple[int, np.ndarray]) -> float:
    graph = _named(item[1], names)
    where = f"the graph with the edges {list(graph.edges)}"
    try:
        value = float(f(graph))
    except Exception as error:
        error.add_note(f"f was called on {where}.")
        raise
    if not math.isfinite(value):
        raise ValueError(
            f"f gave {value} for {where}. Give a graph that fails a low, finite value, or rule it "
            "out with knowledge."
        )
    return value
