"""Imports point one way, and torch loads only where it is needed."""

import ast
import subprocess
import sys
from pathlib import Path

import botorch_causal

PACKAGE = Path(botorch_causal.__file__).parent
LAYERS = [
    *("cli", "discovery", "plotting", "optim", "generation", "acquisition", "models", "spaces"),
    *("evaluation", "search", "scores", "parallel", "deadline", "hardware", "datasets"),
    *("data", "graphs", "compiled", "blas"),
]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down_the_layers():
    upwards = []
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if layer in ("__init__", "__main__"):
            continue
        below = LAYERS[LAYERS.index(layer) :]
        for module in imported_modules(path):
            package, _, rest = module.partition(".")
            target = "discovery" if rest in botorch_causal.__all__ else rest.split(".")[0]
            if package == PACKAGE.name and target not in below:
                upwards.append((str(path), module))
    assert upwards == []


def test_order_search_with_cheap_scores_never_imports_torch():
    script = """
import sys
import numpy as np
import botorch_causal.cli, botorch_causal.datasets, botorch_causal.plotting
from botorch_causal import Knowledge, OrderSearch, bootstrap

values = np.random.default_rng(0).standard_normal((100, 3)).cumsum(axis=1)
for scoring in ("auto", "linear", "linear-ev", "basis"):
    OrderSearch(scoring).fit(values)
OrderSearch().fit(values > 0)
print("torch" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=PACKAGE.parent)
    assert output.strip() == "False"
