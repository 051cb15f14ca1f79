"""The manual's examples run as written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from botorch_causal.cli import main
from botorch_causal.datasets import simulate_linear

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def users_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, _ = simulate_linear([[0, 1, 0], [0, 0, 1], [0, 0, 0]], shuffle=False, random_state=0)
    data.set_axis(["age", "exercise", "weight"], axis=1).to_csv("data.csv", index=False)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", [PAGES[0], ROOT / "docs" / "estimators.md"], ids=lambda p: p.name)
def test_the_python_examples_run(page, users_table):
    names = {}
    for example in blocks(page, "python"):
        exec(example, names)
    assert len(names["est"].edges_) >= 2


def test_the_readmes_command_prints_an_edge_table(users_table, capsys):
    (line,) = re.findall(r"^botorch-causal (.*)", "".join(blocks(PAGES[0], "sh")), re.MULTILINE)
    assert not main(shlex.split(line, comments=True))
    assert capsys.readouterr().out.startswith("source,target,oriented,score_gain")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
