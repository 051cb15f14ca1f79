import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def clean():
    """A table whose `weight` has decimals nowhere and thousands in some rows."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "dose": rng.uniform(0, 30, 40).round(2),
            "weight": rng.integers(500, 3000, 40).astype(float),
            "flow é": rng.choice(["None", "left", "right"], 40),
            "score": rng.normal(size=40).round(4),
        }
    )


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
