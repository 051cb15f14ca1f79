import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import check_estimator

from botorch_causal.data import TableError, check_table


@pytest.fixture
def frame():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "c"])


def dense_linear(d, degree, seed):
    rng = np.random.default_rng(seed)
    edges = np.triu(rng.random((d, d)) < 2 * degree / (d - 1), 1)
    weights = edges * rng.uniform(0.5, 2, (d, d)) * rng.choice([-1, 1], (d, d))
    X = rng.normal(size=(1000, d))
    for node in range(d):
        X[:, node] += X @ weights[:, node]
    return X[:, rng.permutation(d)]


@pytest.mark.parametrize(
    "convert",
    [
        *(
            lambda frame, dtype=dtype: frame.astype(dtype)
            for dtype in ["float32", "Int64", "int8[pyarrow]", object, str]
        ),
        lambda frame: frame.map(Decimal),
        lambda frame: frame.to_numpy(),
        lambda frame: frame.to_numpy().tolist(),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_records(index=False),
        pl.from_pandas,
    ],
)
def test_numbers_are_read_by_value(convert):
    numbers = np.random.default_rng(0).integers(0, [2, 4, 100], (80, 3))
    table = check_table(convert(pd.DataFrame(numbers, columns=["HLA-A", "p44/42", "é 1"])))
    np.testing.assert_array_equal(table.values, numbers)
    assert table.levels.tolist() == [2, 4, 0]
    assert not table.labelled.any()


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("labels", [["NA", "None", "nan"], ["0", "1", "2+"], ["1_1", "1_2", "2_1"]])
def test_text_becomes_codes_in_sorted_order(frame, dtype, labels):
    codes = np.arange(60)[::-1] % 3
    table = check_table(frame.assign(kind=pd.Series(np.array(labels)[codes], dtype=dtype)))
    np.testing.assert_array_equal(table.values[:, 3], codes)
    assert table.labelled[3] and table.levels[3] == 3


def test_the_callers_table_is_neither_changed_nor_shared(frame):
    frame["flag"] = pd.array(frame.a > 0, dtype="boolean")
    before = frame.copy()
    check_table(frame).values[:] = 0
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([np.nan, *range(59)], r"Missing values .* 'bad' \(1 of 60 rows\).*missing='drop'"),
        (["x", "y", " "] * 20, "Missing values .* 'bad'"),
        ([None] * 60, "Only missing .* 'bad'"),
        ([-np.inf, *range(59)], "Infinite .* 'bad'"),
        ([3] * 60, "Constant columns: 'bad'"),
        ([f"P{row}" for row in range(60)], "like an ID, in 'bad'"),
        (pd.date_range("2020-01-01", periods=60), "Dates.* 'bad'"),
        ([datetime.date(2020, 1, 1 + row % 3) for row in range(60)], "Dates.* 'bad'"),
        (["01/02/2024", "02/02/2024"] * 30, "Dates.* 'bad'"),
        ([*range(59), "<0.1"], r"Text among numbers in 'bad' \('<0.1' in row 59\)"),
        ([1, 2, "?"] * 20, "Missing values .* 'bad'"),
        ([*(f"{row}%" for row in range(59)), "0.4"], r"among numbers in 'bad' \('0.4' in row 59"),
        ([*np.linspace(0, 1, 59), "42%"], r"among numbers in 'bad' \('42%' in row 59"),
        ([*(f"${row}" for row in range(59)), "€4"], r"among numbers in 'bad' \('€4' in row 59"),
        ([f"{row + 1},250" for row in range(60)], "decimals or thousands in 'bad'"),
        ([f"{row % 15},5 kg" for row in range(60)], "units or separators in 'bad'"),
        ([1, 2] * 29 + [1, "z"], "Text among numbers in 'bad'"),
    ],
)
def test_faulty_columns_are_named(frame, column, message):
    with pytest.raises(ValueError, match=message):
        check_table(frame.assign(bad=column))


@pytest.mark.parametrize(
    "write",
    [
        "{:.2f}%".format,
        "${:,.2f}".format,
        lambda x: f"{'-' * (x < 0)}£{abs(x):,.2f}",
        lambda x: f"{x:,.2f} €".translate({44: ".", 46: ","}),
        lambda x: f" {x:+,.2f} ".replace(",", "\u202f").replace("-", "\u2212"),
    ],
)
def test_numbers_are_read_as_people_write_them(frame, write):
    numbers = (2000 * frame).round(2)
    np.testing.assert_array_equal(check_table(numbers.map(write)).values, numbers)


def test_one_refusal_has_every_fault_with_its_columns(frame):
    faulty = frame.assign(one=1, two="x", huge=np.inf, gap=frame.a.shift(), twin=2 * frame.b)
    faulty = faulty.assign(day="2020-01-01", total=frame.a + frame.c)
    with pytest.raises(TableError, match=r"(?s)'day'.*'gap'.*'one', 'two'.*'huge'") as error:
        check_table(faulty)
    assert {fault.cause: fault.columns for fault in error.value.faults} == {
        "dates": ("day",),
        "missing": ("gap",),
        "constant": ("one", "two"),
        "infinite": ("huge",),
        "copies": ("b", "twin"),
        "combination": ("a", "c", "total"),
    }
    assert pickle.loads(pickle.dumps(error.value)).faults == error.value.faults


def test_a_refusal_says_which_faults_come_from_dropping_rows(frame):
    smokes = frame.a > 0
    frame = frame.assign(smokes=smokes, packs=frame.b.where(smokes) ** 2, one=1)
    with pytest.raises(TableError, match=r"caused the faults in 'smokes'\. .*most: 'packs'"):
        check_table(frame, missing="drop")
    with pytest.raises(TableError) as error:
        check_table(frame.drop(columns="smokes"), missing="drop")
    assert [fault.cause for fault in error.value.faults] == ["constant"]


@pytest.mark.parametrize("d", [4, 14])
@pytest.mark.parametrize(
    "summarise",
    [
        lambda X: X.corr().round(2),
        lambda X: X.cov().to_numpy(),
        lambda X: X.cov().iloc[:, ::-1],
        lambda X: X.corr().to_numpy()[::-1],
        lambda X: X.corr().reset_index(),
        lambda X: X.corr().where(np.tri(X.shape[1], dtype=bool)),
    ],
)
def test_a_correlation_matrix_is_not_data(summarise, d):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, d)).cumsum(axis=1)).add_prefix("x")
    with pytest.raises(TableError, match="correlation or covariance matrix"):
        check_table(summarise(X))
    assert check_table(np.random.default_rng(0).random((14, 14))).n_rows == 14


def test_a_checked_table_passes_through_but_takes_no_more_options(frame):
    table = check_table(frame)
    assert check_table(table) is table
    with pytest.raises(ValueError, match="already checked"):
        check_table(table, interventions={"a": np.arange(60) < 30})


def test_dropping_rows_keeps_codes_dense(frame):
    frame["kind"] = ["a", *["b", "c"] * 29, None]
    frame.loc[0, "b"] = np.nan
    table = check_table(frame, missing="drop")
    assert table.n_dropped == 2
    np.testing.assert_array_equal(table.values[:, 0], frame.a[1:-1])
    assert table.values[:, 3].tolist() == [0, 1] * 29
    with pytest.raises(ValueError, match=r"miss most: 'sparse' \(55\)"):
        check_table(frame.assign(sparse=frame.a[:5]), missing="drop")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.eye(9)[:, :3], "Too few rows"),
        (np.arange(20), "1-dimensional"),
        ("data.csv", "read a file"),
        (pl.Series(range(20)), "1-dimensional"),
        ([[1, 2], [3]], "differ in length"),
        (sparse.eye(20), "Sparse"),
        (pd.DataFrame(np.eye(20)[:, :2], columns=["a", "a"]), "Duplicate column names: 'a'"),
        (np.broadcast_to(0.0, (20, 5001)), "limit is 5,000"),
        (np.broadcast_to(0.0, (10**6, 501)), "500,000,000 cells"),
        (np.broadcast_to(0.0, (10**8, 1)), "50,000,000 rows"),
        ({"code": [f"c{row % 1001}" for row in range(3003)]}, "1,000 categories in 'code'"),
    ],
)
def test_faulty_tables_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        check_table(X)


@pytest.mark.parametrize("seed", range(20))
def test_redundancy_is_found_in_any_units_and_order(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(5000 if seed < 2 else 50, 6)), columns=list("abcdef"))
    faulty = X.assign(total=X.a - 3 * X.b + 0.01 * X.c, twin=-X.d, other=X.e + X.f)
    single = seed % 2

    def disguise(frame):
        shifts = rng.uniform(-1, 1, frame.shape[1]) * (10 if single else 1e8)
        frame = (frame + shifts) * 10 ** rng.uniform(-6, 6, frame.shape[1])
        return frame.astype("float32" if single else float).sample(frac=1, axis=1, random_state=rng)

    assert not check_table(disguise(X)).levels.any()
    with pytest.raises(ValueError) as error:
        check_table(disguise(faulty))
    groups = str(error.value).replace("\n", ";").split(";")
    assert {frozenset(group.split("'")[1::2]) for group in groups} == {
        frozenset(group) for group in [["a", "b", "c", "total"], ["d", "twin"], ["e", "f", "other"]]
    }


def test_relabelled_categories_and_full_dummies_are_refused(frame):
    month = pd.Series(np.arange(60) % 12)
    with pytest.raises(ValueError, match="'month' = 'name'"):
        check_table(frame.assign(month=month, name=month.map(lambda m: f"m{5 * m % 12}")))
    with pytest.raises(ValueError, match="combinations: 2 of 0, 1"):
        check_table(frame.join(pd.get_dummies(month % 3)))


def test_wide_tables_pass_unless_they_hold_copies():
    X = np.random.default_rng(0).normal(size=(12, 40))
    assert check_table(X).n_columns == 40
    with pytest.raises(ValueError, match=r"Copies.*3 = 40"):
        check_table(np.c_[X, 1.8 * X[:, 3] + 32])


@pytest.mark.parametrize("shape", [(10, 9), (12, 200)])
@pytest.mark.parametrize("levels", [2, 3])
def test_coincidences_in_tiny_tables_pass(shape, levels):
    for seed in range(5):
        X = np.random.default_rng(seed).integers(0, levels, shape)
        assert check_table(X[:, np.ptp(X, axis=0) > 0]).n_rows == shape[0]


@pytest.mark.parametrize(("d", "degree"), [(30, 8), (100, 4)])
@pytest.mark.parametrize("seed", range(5))
def test_nearly_collinear_data_passes(d, degree, seed):
    X = dense_linear(d, degree, seed)
    standardised = (X - X.mean(axis=0)) / X.std(axis=0)
    for version in (X, X * 1e-6, standardised, standardised + 1e6):
        np.testing.assert_array_equal(check_table(version).values, version)


@pytest.mark.parametrize("name", ["asia", "child", "alarm", "auto-mpg", "sachs", "ecoli70"])
def test_public_data_passes(public_data, name):
    frame = pd.read_csv(public_data / name / "data.csv", keep_default_na=False)
    distinct = frame.nunique().to_numpy()
    np.testing.assert_array_equal(check_table(frame).levels, np.where(distinct > 10, 0, distinct))


class Checker(BaseEstimator):
    def fit(self, X, y=None):
        self.n_features_in_ = check_table(X).n_columns
        return self


def test_errors_suit_scikit_learn():
    results = check_estimator(Checker(), on_fail=None, on_skip=None)
    assert [result for result in results if result["status"] == "failed"] == []


def test_a_category_dtype_is_a_category_and_keeps_its_order(frame):
    words, codes = ["never", "unused", "often", "always"], np.arange(60) % 3
    table = check_table(
        frame.assign(
            region=pd.Categorical(np.arange(60) % 12 * 5),
            answer=pd.Categorical.from_codes(np.array([0, 2, 3])[codes], words, ordered=True),
        )
    )
    assert table.labelled.tolist() == [False, False, False, True, True]
    assert table.ordered.tolist() == [False, False, False, False, True]
    np.testing.assert_array_equal(table.values[:, 3:], np.c_[np.arange(60) % 12, codes])
    assert table.reordered(np.arange(5)[::-1]).ordered[0]

    answers = pl.Series(np.array(words)[[0, 2, 3]][codes], dtype=pl.Enum(words))
    digits = pl.Series((np.arange(60) % 4).astype(str), dtype=pl.Categorical)
    table = check_table(pl.DataFrame({"answer": answers, "digit": digits}))
    assert table.labelled.all() and table.ordered.tolist() == [True, False]
    np.testing.assert_array_equal(table.values[:, 0], codes)
