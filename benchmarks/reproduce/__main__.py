"""Rerun the paper's experiments and draw their figures: `python -m benchmarks.reproduce`.

Two runs go side by side, each on one core. Finished runs are kept in the output folder and not
made again, so the command can be stopped and restarted.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.common import parser, print_table
from benchmarks.reproduce.diversity import distinct_dags
from benchmarks.reproduce.experiments import EXPERIMENTS, Run, runs
from benchmarks.reproduce.figures import draw
from benchmarks.reproduce.tracing import trace


def traced_once(run: Run, folder: Path) -> pd.DataFrame:
    path = folder / f"{run.experiment} {run.variant} {run.seed}.csv"
    if not path.exists():
        trace(run).to_csv(path, index=False)
    return pd.read_csv(path)


def summary(traces: pd.DataFrame) -> Iterator[dict]:
    for (experiment, variant), steps in traces.groupby(["experiment", "variant"], sort=False):
        last = steps.groupby("seed").last()
        quarter = steps[steps.evaluations <= steps.evaluations.max() / 4]
        yield {
            "experiment": experiment,
            "variant": variant,
            "evaluations": int(last.evaluations.max()),
            "mean SHD": last.SHD.mean(),
            "each": ", ".join(map(str, last.SHD)),
            "gap at a quarter": quarter.groupby("seed").gap.last().mean(),
            "gap": last.gap.mean(),
            "fits": last.fits.mean(),
            "CPU s": last["CPU seconds"].mean(),
        }


def step_times(traces: pd.DataFrame) -> Iterator[dict]:
    """Whether an iteration slows down as the history grows."""
    spans = [1000, 5000, 10_000, 20_000, 35_000, 50_000]
    for variant in ("30ER8, thompson", "100ER2"):
        steps = traces[traces.variant == variant]
        seconds = steps.groupby("seed")["CPU seconds"].diff()
        medians = seconds.groupby(pd.cut(steps.evaluations, spans), observed=False).median()
        yield {"data": variant} | {f"to {span.right:,}": s for span, s in medians.items()}


def main(arguments: list[str] | None = None) -> None:
    options = parser(__doc__, EXPERIMENTS)
    options.add_argument("--out", type=Path, default=Path("build/reproduce"))
    options.add_argument("--jobs", type=int, default=2)
    options = options.parse_args(arguments)
    folder = options.out / ("smoke-runs" if options.smoke else "runs")
    folder.mkdir(parents=True, exist_ok=True)
    chosen = [run for run in runs(options.data, options.smoke) if run.experiment in options.only]
    work = Parallel(options.jobs, batch_size=1)
    traces = pd.concat(work(delayed(traced_once)(run, folder) for run in chosen))
    is_ablation = traces.experiment.isin(EXPERIMENTS[-4:])
    for name, part in (("experiments", traces[~is_ablation]), ("ablations", traces[is_ablation])):
        if len(part):
            print_table(name.capitalize(), summary(part))
            draw(part, options.out / f"{name}.png")
    if "large" in traces.experiment.to_numpy():
        print_table("Median CPU seconds an iteration, by evaluations", step_times(traces))
    print_table("Distinct DAGs among 1,000", distinct_dags(1 if options.smoke else 10))


if __name__ == "__main__":
    main()
