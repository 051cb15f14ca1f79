import numpy as np
import pandas as pd
import polars as pl
import pytest

from botorch_causal.data import check_table

SITES = np.array(["north", "south", "west"])[np.arange(60) % 3]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"a": rng.normal(size=60), "b": rng.integers(3, size=60)}).assign(
        kind=rng.choice(["x", "y"], 60)
    )


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_groups_follow_their_rows(frame, form):
    frame.loc[0, "a"] = np.nan
    table = check_table(frame, groups=form(SITES.tolist()), missing="drop")
    assert table.groups.tolist() == [0, 1, 2] * 19 + [0, 1]
    assert table.reordered(np.array([2, 0, 1])).groups is table.groups
    assert table.subset(np.array([1, 2, 4])).groups.tolist() == [0, 1, 0]


def test_a_missing_group_is_a_missing_value(frame):
    groups = [None, *SITES[1:]]
    with pytest.raises(ValueError, match=r"Missing values.*groups"):
        check_table(frame, groups=groups)
    assert check_table(frame, groups=groups, missing="drop").n_dropped == 1


def test_centring_matches_pandas(frame):
    table = check_table(frame, groups=SITES)
    centred, numbers = table.centred_within_groups(), frame[["a", "b"]]
    expected = numbers - numbers.groupby(SITES).transform("mean")
    np.testing.assert_allclose(centred.values[:, :2], expected, atol=1e-12)
    np.testing.assert_array_equal(centred.values[:, 2], table.values[:, 2])
    assert centred.groups is None and centred.levels.tolist() == [0, 0, 2]


def test_a_column_that_only_describes_the_groups_is_named(frame):
    with pytest.raises(ValueError, match="within every group: 'height'"):
        check_table(frame.assign(height=np.arange(60) % 3 * 1.5), groups=SITES)
    with pytest.raises(ValueError, match=r"'a' = 'shifted' \(within groups\)"):
        check_table(frame.assign(shifted=frame.a + np.arange(60) % 3), groups=SITES)


def test_counts_give_the_table_with_its_rows_repeated(frame):
    counts, was_set = np.arange(60) % 4, np.arange(60) < 20
    frame.loc[0, "a"] = np.nan  # Counted zero times, so it is no fault.
    table = check_table(frame, sample_weight=counts, groups=SITES, interventions={"a": was_set})
    repeated = check_table(
        frame.loc[frame.index.repeat(counts)],
        groups=SITES.repeat(counts),
        interventions={"a": was_set.repeat(counts)},
    )
    for part in ("values", "levels", "groups", "intervened"):
        np.testing.assert_array_equal(getattr(table, part), getattr(repeated, part))
    assert check_table([[0, 0], [0, 1], [1, 1]], sample_weight=[30.0, 5.0, 20.0]).n_rows == 55


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": np.full(60, 0.5)}, "row 0 is 0.5.*whole counts"),
        ({"sample_weight": [1] * 59 + [-1]}, "row 59 is -1"),
        ({"sample_weight": [1] * 59 + [None]}, "whole counts"),
        ({"sample_weight": np.zeros(60)}, "weight is zero"),
        ({"sample_weight": np.full(60, 1e17)}, "limits are"),
        ({"sample_weight": np.ones((60, 2))}, "one-dimensional"),
        ({"groups": "site"}, "one entry for each of the 60 rows"),
        ({"groups": pd.Series(SITES)[::-1]}, "another order"),
    ],
)
def test_faulty_groups_and_weights_are_refused(frame, options, message):
    with pytest.raises(ValueError, match=message):
        check_table(frame, **options)
