"""The runs that make up the reproduction."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import FIRST_SEED, public, simulated, standardised
from botorch_causal.datasets import Dataset, simulate_linear
from botorch_causal.scores import PaperGPScore


class Run(NamedTuple):
    experiment: str
    variant: str
    seed: int
    dataset: Dataset
    settings: dict


EXPERIMENTS = (
    *("large", "non-linear", "dense", "sachs", "bnlearn"),
    *("rank", "surrogate", "node-wise", "training"),
)
_LINEAR = {"scoring": "linear-ev", "prune": "threshold"}
_ABLATIONS = {
    "rank": {f"rank {k or 'full'}": {"rank": k} for k in (2, 4, 8, 12, 32, None)},
    "surrogate": {name: {"surrogate": name} for name in ("paper-dropout", "gp", "sparse-gp")},
    "node-wise": {
        name: {"surrogate": name} for name in ("paper-dropout", "direct-dropout", "direct-gp")
    },
    "training": {name: {"trainer": name} for name in ("continual", "full")},
}
_ABLATION_EVALS = {"rank": 4096, "surrogate": 1024, "node-wise": 1024, "training": 2048}


def runs(folder: Path | None, smoke: bool) -> Iterator[Run]:
    """Every run, the longest first. Those on public data need its folder."""
    if not smoke:
        yield from _published_runs(folder)
    for experiment, variants in _ABLATIONS.items():
        budget = {"max_evals": _ABLATION_EVALS[experiment], "n_candidates": 5000}
        if smoke:
            budget = {"max_evals": 24, "n_candidates": 64, "batch_size": 8}
        for seed in range(1 if smoke else 2):
            dataset = simulated("5ER1" if smoke else "20ER4", seed)
            for variant, change in variants.items():
                yield Run(experiment, variant, seed, dataset, _LINEAR | budget | change)


def _published_runs(folder: Path | None) -> Iterator[Run]:
    yield Run("large", "100ER2", 0, simulated("100ER2", 0), _LINEAR | {"max_evals": 50_000})
    for seed in range(5):
        for acquisition in ("thompson", "random") if seed < 3 else ("thompson",):
            settings = _LINEAR | {"max_evals": 20_000, "acquisition": acquisition}
            yield Run("dense", f"30ER8, {acquisition}", seed, simulated("30ER8", seed), settings)
    if folder is None:
        return
    settings = {"scoring": "gp-paper", "max_evals": 5056}
    yield Run("non-linear", "gp_p10_e40", 0, public(folder, "gp_p10_e40/01"), settings)
    for seed in range(2):
        score = PaperGPScore(alpha=1e-8, median_scaling=True)
        settings = {"scoring": score, "prune": "kci", "max_evals": 5056}
        yield Run("sachs", "sachs", seed, standardised(public(folder, "sachs", seed)), settings)
    for name in ("alarm", "child", "asia"):
        for seed in range(2):
            dataset = simulate_linear(public(folder, name).graph, random_state=FIRST_SEED + seed)
            yield Run("bnlearn", name, seed, dataset, _LINEAR | {"max_evals": 5056})
