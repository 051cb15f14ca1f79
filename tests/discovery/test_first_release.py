"""Checkpoints that release 0.1.0 wrote. Running this file under that release writes them again."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from botorch_causal import DrBO
from botorch_causal.cli import main
from botorch_causal.optim import CheckpointError
from botorch_causal.scores import LinearBIC

FOLDER = Path(__file__).with_name("version-1")
# A collider a -> c <- b, and c -> d, in whole numbers that every platform gives alike.
A, B, C, D = np.random.RandomState(0).randint(-50, 50, (4, 120))
NUMBERS = pd.DataFrame({"a": A, "b": B, "c": A + B + C, "d": A + B + C + D})
CATEGORIES = NUMBERS.assign(
    a=pd.Categorical(10 * (A // 20)),
    b=pd.cut(B, [-51, -15, 15, 50], labels=["low", "middle", "high"]),
)
WRITTEN = NUMBERS.assign(
    a=np.select([A < -15, A < 15], ["5%", "10%"], "20%"), b=np.where(B < 0, "1,5", " 2")
)
SMALL = {"max_evals": 4, "surrogate": "gp", "generator": "draws", "random_state": 0}

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps every stored fit")


def bic(X, node, parents):
    design = np.column_stack([np.ones(len(X)), X[:, parents]])
    residual = X[:, node] - design @ np.linalg.lstsq(design, X[:, node])[0]
    return -len(X) * np.log(residual.var()) - 2 * len(parents) * np.log(len(X))


class Mine(LinearBIC):
    pass


RUNS = {
    "function": (partial(DrBO, bic, max_evals=9, random_state=0), NUMBERS, "CallableScore"),
    "auto": (partial(DrBO, **SMALL), NUMBERS, "LinearBIC"),
    "paper-auto": (partial(DrBO.paper, "auto", **SMALL), NUMBERS, "LinearBIC"),
    "subclass": (partial(DrBO, Mine(), **SMALL), NUMBERS, "Mine"),
    "categories": (partial(DrBO, **SMALL), CATEGORIES, "MixedBIC"),
    "written-numbers": (partial(DrBO, **SMALL), WRITTEN, "MixedBIC"),
    "repeated-rows": (partial(DrBO, "bge", **SMALL), pd.concat([NUMBERS] * 3), "BGe"),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes_with_every_fit_and_then_resumes_again(name, tmp_path):
    make, table, kind = RUNS[name]
    path = shutil.copy(FOLDER / f"{name}.checkpoint", tmp_path)
    before = torch.load(path, weights_only=True)
    first, second = (make(checkpoint=path).fit(table) for _ in range(2))
    after = torch.load(path, weights_only=True)
    assert before["version"] == 1 and len(before["cache"]["values"]) >= 8
    for part, stored in before["cache"].items():
        assert after["cache"][part][: len(stored)].tolist() == stored.tolist()
    assert type(first.scoring_).__name__ == kind and first.edges_.equals(second.edges_)
    assert first.causal_graph_.to_undirected().has_edge("c", "d")


def command(folder, checkpoint):
    WRITTEN.drop(columns="b").to_csv(table := Path(folder) / "table.csv", index=False)
    return main(["discover", str(table), "--max-evals", "4", "--checkpoint", str(checkpoint)])


def test_the_command_resumes_a_run_that_read_percentages_as_labels(tmp_path, capsys):
    assert command(tmp_path, shutil.copy(FOLDER / "command.checkpoint", tmp_path)) == 0
    assert "kept MixedBIC" in capsys.readouterr().err


def test_a_new_file_does_not_choose_the_score(tmp_path):
    DrBO("bge", checkpoint=tmp_path / "run").fit(NUMBERS)
    with pytest.raises(CheckpointError, match="scoring was 'BGe'"):
        DrBO(checkpoint=tmp_path / "run").fit(NUMBERS)


if __name__ == "__main__":
    for name, (make, table, _) in RUNS.items():
        if not (FOLDER / f"{name}.checkpoint").exists():
            make(checkpoint=FOLDER / f"{name}.checkpoint").fit(table)
    if not (FOLDER / "command.checkpoint").exists():
        with tempfile.TemporaryDirectory() as folder:
            command(folder, FOLDER / "command.checkpoint")
