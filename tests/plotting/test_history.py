import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from botorch_causal.plotting import plot_history

HISTORY = pd.DataFrame(
    {
        "stage": ["bo", "bo", "refine", "bo"],
        "n_evals": [8, 16, 16, 24],
        "n_fits": [30, 50, 90, 100],
        "seconds": [0.1, 0.2, 0.4, 0.7],
        "best_score": [-9.0, -7.0, -4.0, -3.0],
    }
)


@pytest.mark.parametrize("x", ["n_fits", "n_evals", "seconds"])
def test_each_stage_steps_up_from_the_row_before(x):
    ax = plot_history(HISTORY, x, ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    points = HISTORY[[x, "best_score"]].to_numpy()
    for line, rows in zip(ax.lines, [[0, 0, 0, 1, 2, 3], [1, 2]], strict=True):
        drawn = line.get_xydata()
        np.testing.assert_array_equal(drawn[~np.isnan(drawn[:, 0])], points[rows])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["bo", "refine"]


@pytest.mark.filterwarnings("error")
def test_an_empty_history_gives_empty_axes():
    assert not plot_history(HISTORY[:0], ax=Figure().add_subplot()).lines


def test_unknown_and_absent_columns_are_refused():
    with pytest.raises(ValueError, match="n_evals"):
        plot_history(HISTORY, "time")
    with pytest.raises(ValueError, match="best_score"):
        plot_history(HISTORY.drop(columns="best_score"))
