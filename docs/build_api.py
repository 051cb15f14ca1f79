"""Build the API reference from the docstrings into build/api."""

import warnings
from importlib import import_module
from pathlib import Path

import pdoc

PACKAGES = [
    *("discovery.estimator", "optim", "generation", "acquisition", "models", "spaces"),
    *("search", "scores", "data", "datasets", "graphs", "plotting"),
]

if __name__ == "__main__":
    names = ["botorch_causal", *(f"botorch_causal.{package}" for package in PACKAGES)]
    for module in map(import_module, names):
        # pdoc reads a module's own namespace, which lazy exports are not in.
        for export in getattr(module, "__all__", ()):
            setattr(module, export, getattr(module, export))
    warnings.filterwarnings("error", "Found .* but it does not resolve")
    pdoc.render.configure(docformat="google", show_source=False)
    pdoc.pdoc(*names, output_directory=Path("build/api"))
