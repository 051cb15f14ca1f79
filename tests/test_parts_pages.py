"""The examples of the pages about the parts run as written."""

import pytest

from tests.test_readme import ROOT, blocks


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", ["parts.md", "whole-graphs.md"])
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks(ROOT / "docs" / page, "python"):
        exec(example, names)
    assert names["loop"].n_evals > 0
