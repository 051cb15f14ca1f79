"""What a run has found so far, by column position."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from botorch_causal.compiled import clock

HISTORY_COLUMNS = ["stage", "n_evals", "n_fits", "seconds", "best_score"]
CUT_SHORT = {"time_limit": "the time limit", "interrupt": "an interrupt"}
Edge = tuple[int, int]
"""A source and a target, as column positions."""


class Step(NamedTuple):
    """What a stage yields. Each step is a row of the history.

    Attributes:
        dag: `d x d` booleans, which become the result's if they score more.
        score: Their score.
        n_evals: How many DAGs the step scored, if it is one of Bayesian optimisation.
        overrules: Whether `dag` becomes the result's even if it scores less, as in pruning.

    Example:
        >>> Step(np.zeros((2, 2), dtype=bool), score=-1.5).n_evals
        0
    """

    dag: np.ndarray
    score: float
    n_evals: int = 0
    overrules: bool = False


@dataclass(eq=False)
class Result:
    """The outcome of a run, which is complete enough to use at any moment.

    Attributes:
        dag: The best DAG, `d x d` booleans over the columns of the problem's table.
        score: Its score; -inf before the first step, and NaN if a cut left it unknown.
        oriented_by: The reason for each edge whose direction is settled. The others are open.
        gains: What the score would lose without each edge.
        n_evals: DAGs scored by Bayesian optimisation.
        n_fits: Local values computed up to the last step.
        stopped_by: "converged", "max_evals", "exhausted", "time_limit" or "interrupt".
        history: A row of `HISTORY_COLUMNS` for each step.
        started: The `compiled.clock()` from which the history's seconds count.

    Example:
        >>> result = Result(np.eye(3, k=1, dtype=bool), oriented_by={(1, 2): "knowledge"})
        >>> result.pattern.astype(int)
        array([[0, 1, 0],
               [1, 0, 1],
               [0, 0, 0]])
    """

    dag: np.ndarray
    score: float = -np.inf
    oriented_by: dict[Edge, str] = field(default_factory=dict)
    gains: dict[Edge, float] = field(default_factory=dict)
    n_evals: int = 0
    n_fits: int = 0
    stopped_by: str = "converged"
    history: list[tuple] = field(default_factory=list)
    started: float = field(default_factory=clock)

    @property
    def cut_short(self) -> bool:
        """Whether the time limit or Ctrl-C ended the search."""
        return self.stopped_by in CUT_SHORT

    @property
    def pattern(self) -> np.ndarray:
        """The DAG, true both ways on each edge whose direction is open."""
        pattern = self.dag | self.dag.T
        for source, target in self.oriented_by:
            pattern[target, source] = False
        return pattern

    def record(self, stage: str, step: Step, n_fits: int) -> None:
        """Take in a step of the named stage, after `n_fits` fits in all."""
        if step.overrules or step.score > self.score:
            self.dag, self.score = step.dag, float(step.score)
        self.n_evals, self.n_fits = self.n_evals + step.n_evals, n_fits
        self.history.append((stage, self.n_evals, n_fits, clock() - self.started, self.score))

    def state_dict(self) -> dict[str, Any]:
        """The history, for a stage's snapshot."""
        return {"history": list(self.history), "n_evals": self.n_evals}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Carry on from a stored history, and from its seconds."""
        self.history, self.n_evals = list(state["history"]), state["n_evals"]
        self.started -= self.history[-1][HISTORY_COLUMNS.index("seconds")] if self.history else 0


def edges_of(dag: np.ndarray) -> list[Edge]:
    """The edges of a `d x d` DAG, row by row."""
    return [(source, target) for source, target in np.argwhere(dag).tolist()]
