import os
import re
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "tutorials").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """One process for all notebooks, so that torch is imported once."""
    folder, manager = tmp_path_factory.mktemp("tutorials"), AsyncKernelManager(ip="127.0.0.1")
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    run_sync(manager.start_kernel)(cwd=folder, env=environment | {"SMOKE_TEST": "1"})
    yield manager
    run_sync(manager.shutdown_kernel)()


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@each_notebook
def test_a_tutorial_runs_in_smoke_mode(kernel, path):
    notebook = nbformat.read(path, as_version=4)
    # No notebook may lean on a name that an earlier one defined.
    notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
    client = NotebookClient(notebook, km=kernel, timeout=300)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()
    assert any("image/png" in output.get("data", {}) for output in outputs(notebook))
    assert not any(
        re.search("same .*False", output.get("text", "")) for output in outputs(notebook)
    )


@each_notebook
def test_a_tutorial_is_stored_with_clean_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    for output in outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr"
    assert "site-packages" not in path.read_text(encoding="utf-8")
    assert path.stat().st_size < 500_000


def test_the_examples_of_the_parts_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (ROOT / "docs" / "parts.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, flags=re.DOTALL):
        exec(example, names)
    assert names["resumed"].n_evals == names["loop"].n_evals > 0
    assert names["est"].n_evals_ == 96
