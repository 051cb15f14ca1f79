"""Taking a problem through its stages."""

from collections.abc import Sequence
from contextlib import closing, nullcontext

from botorch_causal.blas import one_blas_thread
from botorch_causal.compiled import clock, interruptible
from botorch_causal.deadline import OutOfTime
from botorch_causal.discovery.problem import Problem
from botorch_causal.discovery.progress import Progress, score_text
from botorch_causal.discovery.result import Result
from botorch_causal.discovery.stages import Stage
from botorch_causal.evaluation import Checkpoint, Evaluator


def run_stages(
    problem: Problem,
    stages: Sequence[Stage],
    *,
    n_jobs: int | None = None,
    time_limit: float | None = None,
    checkpoint: Checkpoint | None = None,
    verbose: bool = False,
    started: float | None = None,
) -> Result:
    """Run the stages in order. After the time limit or Ctrl-C, only those that run `always`.

    Args:
        problem: The score, the legal DAGs and the seed.
        stages: The algorithm.
        n_jobs, time_limit, checkpoint: As `Evaluator` takes them.
        verbose: Whether to show progress on standard error.
        started: The `compiled.clock()` from which time counts; by default now.

    Returns:
        The best DAG and whatever else the stages found, by position in `problem.table`.

    Example:
        >>> from botorch_causal.datasets import simulate_linear
        >>> from botorch_causal.discovery.stages import OrderStage, Orientation
        >>> data = simulate_linear([[0, 0, 1], [0, 0, 1], [0, 0, 0]], random_state=0).data
        >>> result = run_stages(Problem.of(data, "linear"), [OrderStage(), Orientation()])
        >>> list(result.oriented_by.values())
        ['collider', 'collider']
    """
    started = clock() if started is None else started
    time_left = None if time_limit is None else time_limit - (clock() - started)
    result = Result([*problem.starts, problem.constraints.required][0], started=started)
    evaluator, progress = Evaluator(problem.score, n_jobs, time_left, checkpoint), Progress(verbose)

    def show() -> None:
        progress.show(lambda: f"{evaluator.n_fits:,} fits, best score {score_text(result.score)}")

    @interruptible()
    def run(stage: Stage) -> None:
        evals_before = result.n_evals
        for step in stage.run(problem, evaluator, result):
            result.record(stage.name, step, evaluator.n_fits)
            progress.done = result.n_evals - evals_before
            show()

    evaluator.on_fits = show
    # Idle BLAS threads spin on the core that the search's second thread needs.
    blas = one_blas_thread() if problem.score.linear else nullcontext()
    with evaluator, closing(progress), blas:
        for number, stage in enumerate(stages, 1):
            if result.cut_short and not stage.always:
                continue
            progress.begin(f"{stage.name} (stage {number} of {len(stages)})", stage.max_evals)
            try:
                run(stage)
            except (OutOfTime, KeyboardInterrupt) as cut:
                result.stopped_by = "time_limit" if isinstance(cut, OutOfTime) else "interrupt"
                evaluator.stop()
                if stage.always:
                    run(stage)
    return result
