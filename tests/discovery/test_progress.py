import re
import sys

import numpy as np
import pytest

from botorch_causal import DrBO
from botorch_causal.discovery.progress import score_text


def progress(capsys):
    data = np.random.default_rng(0).normal(size=(50, 4))
    DrBO("linear", max_evals=8, n_candidates=32, verbose=True).fit(data)
    return capsys.readouterr().err


def test_a_log_gets_a_plain_line_for_each_stage(capsys):
    text = progress(capsys)
    assert "\r" not in text and "bo (stage 1 of 6): 8/8 DAGs" in text
    stages = re.findall(r"^(\w+) \(stage \d of 6\): .* fits, best score -?\d", text, re.M)
    assert stages == ["bo", "refine", "order", "prune", "orient", "report"]


def test_a_terminal_gets_a_bar_against_the_budget(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert re.search(r"\rbo \(stage 1 of 6\): 8/8 DAGs, \d+ fits.*\|", progress(capsys))


@pytest.mark.parametrize(
    ("score", "text"),
    [(-1234567.89, "-1,234,567.9"), (-12.3456789, "-12.3457"), (1e-3, "0.00100000")],
)
def test_scores_keep_six_digits(score, text):
    assert score_text(score) == text
