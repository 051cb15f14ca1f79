"""The benchmarks run, in their smoke modes. Nothing here is timed."""

from importlib import import_module

import numpy as np
import pytest

from benchmarks.compare.peers import extension
from benchmarks.reproduce.__main__ import main as reproduce
from botorch_causal.datasets import random_dag
from botorch_causal.graphs import cpdag


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("compare.__main__", "| 4ER1 | `OrderSearch` | 0.00 |"),
        ("iteration", "| 5ER1 |"),
        ("black_box", "| schedule |"),
        ("accuracy.__main__", "| outliers | DirectLiNGAM |"),
        ("fits", "| 4 nodes, curved | tree |"),
        ("speed", "| Gaussian | 4 |"),
        ("gp_score", "| 50 |"),
        ("interfaces", "| mixed | 4 |"),
    ],
)
def test_a_benchmark_prints_its_table(module, expected, capsys):
    import_module(f"benchmarks.{module}").main(["--smoke"])
    assert expected in capsys.readouterr().out


def test_the_reproduction_prints_tables_and_draws_figures(tmp_path, capsys):
    reproduce(["--smoke", "--jobs", "1", "--out", str(tmp_path)])
    printed = capsys.readouterr().out
    for variant in ("rank full", "sparse-gp", "direct-gp", "| full | 24 |", "uniform draws"):
        assert variant in printed
    assert (tmp_path / "ablations.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("seed", range(10))
def test_a_peers_cpdag_is_extended_within_its_class(seed):
    pattern = cpdag(np.asarray(random_dag(12, 1.5, random_state=seed)))
    assert np.array_equal(cpdag(extension(pattern)), pattern)
