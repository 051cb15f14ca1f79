import numpy as np
import pandas as pd
import polars as pl
import pytest

from botorch_causal.data import Constraints, check_table

ROW = np.arange(60)
MASK = np.c_[ROW < 20, np.zeros(60, bool), (ROW >= 10) & (ROW < 30)]
ENTRIES = ["a"] * 10 + [["a", "c"]] * 10 + ["c"] * 10 + [None, np.nan, []] * 10


@pytest.fixture
def frame():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "c"])


@pytest.mark.parametrize(
    "interventions",
    [
        MASK,
        MASK.astype(int).tolist(),
        pd.DataFrame({"c": MASK[:, 2], "a": MASK[:, 0]}, dtype="boolean"),
        pl.DataFrame({"c": MASK[:, 2], "a": MASK[:, 0]}),
        {"a": MASK[:, 0], "c": MASK[:, 2].tolist()},
        ENTRIES,
        pd.Series(ENTRIES),
    ],
)
def test_every_form_gives_the_same_mask_and_follows_dropped_rows(frame, interventions):
    frame.loc[5, "b"] = np.nan
    table = check_table(frame, missing="drop", interventions=interventions)
    np.testing.assert_array_equal(table.intervened, np.delete(MASK, 5, axis=0))


@pytest.mark.parametrize(
    ("interventions", "message"),
    [
        ("a", "which rows"),
        (["a"], "each of the 60 rows"),
        ({"a": [1, 2]}, "each of the 60 rows"),
        ({"a": ROW}, "True or False"),
        ({"a": pd.array([True, None] * 30)}, "True or False"),
        ({"A": ROW < 5}, "did you mean 'a'"),
        (["z"] * 60, "Unknown columns in interventions: 'z'"),
        (ROW < 5, "cover all 3 columns"),
        (MASK[:, :2], "cover all 3 columns"),
        (pd.Series(ENTRIES)[::-1], "another order"),
    ],
)
def test_faulty_interventions_are_refused(frame, interventions, message):
    with pytest.raises(ValueError, match=message):
        check_table(frame, interventions=interventions)


def test_a_variable_that_varies_only_when_set_gets_no_parents(frame):
    frame.loc[30:, "c"] = 0
    table = check_table(frame, interventions={"a": ROW > 2, "b": ROW < 9, "c": ROW < 30})
    assert table.row_counts().tolist() == [60, 51, 60]
    assert table.parentless == (0, 2)
    assert table.reordered(np.array([1, 2, 0])).parentless == (1, 2)
    allowed = Constraints.free(3).rooted(table.parentless).allowed
    assert np.argwhere(allowed).tolist() == [[0, 1], [2, 1]]


def test_a_subset_keeps_levels_and_can_be_scored(frame):
    table = check_table(frame.assign(b=["x"] * 50 + ["y"] * 10), interventions=MASK)
    part = table.subset(np.r_[0:20, 40:41])
    np.testing.assert_array_equal(part.values, table.values[np.r_[0:20, 40:41]])
    assert part.levels.tolist() == [0, 2, 0]
    assert part.row_counts().tolist() == [21, 21, 11]
    assert part.parentless == (0,)
