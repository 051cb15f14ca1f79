"""The best score as a search went on."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from botorch_causal.plotting.axes import new_axes

_X_LABELS = {"n_fits": "local fits", "n_evals": "DAGs evaluated", "seconds": "seconds"}


def plot_history(history: pd.DataFrame, x: str = "n_fits", *, ax: Axes | None = None) -> Axes:
    """Plot the best score so far, in one colour for each stage.

    Args:
        history: A fitted estimator's `history_`.
        x: The cost to plot against: `"n_fits"`, `"n_evals"` or `"seconds"`.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes that were drawn on.

    Example:
        >>> from matplotlib.figure import Figure
        >>> history = pd.DataFrame({"stage": "order", "n_fits": [5, 9], "best_score": [-7, -4]})
        >>> plot_history(history, ax=Figure().add_subplot()).get_xlabel()
        'local fits'
    """
    if x not in _X_LABELS:
        raise ValueError(f"x must be one of {list(_X_LABELS)}, not {x!r}")
    if absent := [name for name in ("stage", x, "best_score") if name not in history]:
        raise ValueError(f"the history has no columns {absent}; pass an estimator's history_")
    ax = ax or new_axes()
    steps = history[[x, "best_score"]].to_numpy(float)
    # Each row is drawn as a step up from the row before, so that the stages join.
    before = np.concatenate([steps[:1], steps[:-1]])
    pieces = np.stack([before, steps, np.full_like(steps, np.nan)], axis=1)
    for stage in history["stage"].unique():
        points = pieces[(history["stage"] == stage).to_numpy()].reshape(-1, 2)
        ax.step(*points.T, "o-", where="post", markevery=[len(points) - 2], label=stage)
    ax.set(xlabel=_X_LABELS[x], ylabel="best score")
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=x != "seconds"))
    ax.ticklabel_format(useOffset=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    if len(history):
        ax.legend(frameon=False, loc="lower right")
    return ax
