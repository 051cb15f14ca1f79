"""Best score and SHD against evaluations and time."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure


def draw(traces: pd.DataFrame, path: Path) -> None:
    """A row of panels for each experiment: the mean over seeds, and their range."""
    experiments = traces.groupby("experiment", sort=False)
    figure = Figure(figsize=(13, 2.5 * len(experiments)), layout="constrained")
    rows = figure.subplots(len(experiments), 4, squeeze=False)
    panels = [(x, y) for y in ("gap", "SHD") for x in ("evaluations", "CPU seconds")]
    for row, (experiment, runs) in zip(rows, experiments, strict=True):
        for ax, (x, y) in zip(row, panels, strict=True):
            for variant, steps in runs.groupby("variant", sort=False):
                seeds = steps.groupby("evaluations")
                along = seeds[x].mean()
                ax.plot(along, seeds[y].mean(), label=variant)
                ax.fill_between(along, seeds[y].min(), seeds[y].max(), alpha=0.15)
            ax.set(xlabel=x, ylabel="score below truth, / (n d)" if y == "gap" else y)
            ax.set_yscale("symlog", linthresh=0.01 if y == "gap" else 2)
            if y == "SHD":
                ax.set_ylim(bottom=0)
        row[0].set_title(experiment, loc="left", fontweight="bold")
        row[0].legend(fontsize="small")
    figure.savefig(path, dpi=80)
