import csv
import io
import re
import sys
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from botorch_causal.cli.arguments import parse_arguments
from botorch_causal.cli.tables import read_table
from botorch_causal.data import check_table


def read(content, *options):
    if isinstance(content, str):
        content = content.encode()
    if isinstance(content, bytes):
        Path("table.csv").write_bytes(content)
        content = "table.csv"
    return read_table(parse_arguments(["discover", str(content), *options])).frame


def assert_same(frame, expected):
    found, expected = check_table(frame), check_table(expected)
    assert found.names == expected.names
    np.testing.assert_array_equal(found.values, expected.values)


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def grouped(frame, mark):
    return frame.assign(weight=[f"{weight:,.0f}".replace(",", mark) for weight in frame.weight])


def with_row(frame, position, row):
    lines = text(frame).splitlines()
    lines.insert(position, row)
    return "\n".join(lines) + "\n"


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("table.XLSX")
    return Path("table.XLSX")


def rows_of(frame):
    return [frame.columns.tolist(), *frame.to_numpy().tolist()]


SAME = {
    "plain": text,
    "tabs": lambda f: text(f, sep="\t"),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "thousands points": lambda f: text(grouped(f, "."), sep=";", decimal=","),
    "thousands commas": lambda f: text(grouped(f, ",")),
    "thousands spaces": lambda f: text(grouped(f, "\u202f"), sep=";", decimal=","),
    "typeset minus": lambda f: text(f).replace("-", "\u2212"),
    "byte-order mark": lambda f: "\ufeff" + text(f, lineterminator="\r\n"),
    "old line ends": lambda f: text(f, lineterminator="\r"),
    "decomposed accents": lambda f: unicodedata.normalize("NFD", text(f)),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "spaces": lambda f: text(f).replace(",", " , "),
    "aligned": lambda f: text(f, sep=" ").replace('" ', '"   ').replace("\n", "  \n  "),
    "empty rows": lambda f: with_row(f, 5, "\n  \n,,,") + "\n,,,\n",
    "title": lambda f: "Trial 7, final\n\n" + text(f),
    "padded title": lambda f: "Trial 7,,,\n,,,\n" + text(f),
    "separator line": lambda f: "sep=;\n" + text(f, sep=";"),
    "empty last column": lambda f: text(f, lineterminator=",\n"),
    "saved index": lambda f: text(f.set_axis(f.index[::-1] * 3), index=True),
    "index saved twice": lambda f: text(f.reset_index(names="Unnamed: 0"), index=True),
    "R row names": lambda f: text(f.rename("row{}".format), index=True, index_label=False),
    "Windows-1252": lambda f: text(f).encode("cp1252"),
    "Excel's Unicode text": lambda f: text(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "percent and money": lambda f: text(
        f.assign(dose=f.dose.map("{}%".format), weight=f.weight.map("${:,.2f}".format))
    ),
    "joined files": lambda f: text(f[:20]) + text(f[20:]),
}


@pytest.mark.parametrize("save", SAME.values(), ids=SAME)
def test_text_as_people_save_it_gives_the_clean_table(clean, save):
    assert_same(read(save(clean)), clean)


SETTLED = {
    "encoding": (lambda f: text(f).encode("utf-16-le"), "not text", "--encoding utf-16-le"),
    "named index": (lambda f: text(f.reset_index()), "row number", "--drop index"),
    "thinned index": (
        lambda f: text(f.rename(lambda row: 2 * row).reset_index(names="case")),
        "row number",
        "--drop case",
    ),
    "unnamed column": (lambda f: text(f.assign(**{"": f.dose**2})), "no name", "--drop column5"),
    "units": (lambda f: with_row(f, 1, "mg,kg,,"), "units", "--drop-rows 2"),
    "two headers": (lambda f: with_row(f, 0, "a,b,c,d"), "second header", "--header-row 2"),
    "footnote": (
        lambda f: text(f) + "Source: a trial\n",
        "Row 42 .* fewer fields",
        "--drop-rows 42",
    ),
    "named total": (lambda f: with_row(f, 41, "1,2,Total,3"), "totals", "--drop-rows 42"),
    "bare total": (
        lambda f: with_row(f, 41, f"{f.dose.sum()},{f.weight.sum()},,{f.score.sum()}"),
        "totals",
        "--drop-rows 42",
    ),
}


@pytest.mark.parametrize(("save", "cause", "option"), SETTLED.values(), ids=SETTLED)
def test_a_doubtful_file_names_the_option_that_settles_it(clean, save, cause, option):
    with pytest.raises(ValueError, match=cause) as error:
        read(save(clean))
    assert option.removesuffix(" 2") in str(error.value).replace("'", "")
    assert_same(read(save(clean), *option.split()), clean)


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda f: text(f.rename(columns={"score": "dose "})), "Duplicate column names: 'dose'"),
        (lambda f: text(f, sep=":"), "--sep"),
        (lambda f: text(f[:0]), "no rows of data"),
        (lambda f: "\n", "is empty"),
        (lambda f: with_row(f, 9, "1,5,2,left,3"), "Row 10 .* fewer fields"),
        (lambda f: with_row(f, 9, '1,2,left,"3'), "Row 10 .* quote open"),
        (lambda f: with_row(f, 9, "1,2,Left,3"), "'Left' and 'left'"),
        (lambda f: with_row(f, 9, "1,2,left.,3"), "differ only in form"),
        (lambda f: with_row(f, 9, "NA,2,NA,3"), "--na 'NA'"),
        (lambda f: with_row(f, 9, "1,n.d.,left,3"), r"'weight' \('n.d.' in row 10\)"),
        (lambda f: ("1," * 5000 + "1\n") * 3, "limit is 5,000"),
    ],
)
def test_a_faulty_file_is_refused(clean, save, message):
    with pytest.raises(ValueError, match=message):
        check_table(read(save(clean)))


@pytest.mark.parametrize("labels", [False, True])
def test_a_file_without_a_header_loses_no_row(clean, labels):
    if labels:
        clean = (clean[["dose", "score"]].rank() > 20).map({True: "high", False: "low"}.get)
    with pytest.raises(ValueError, match="--no-header"):
        read(text(clean, header=False))
    names = [f"x{number + 1}" for number in range(clean.shape[1])]
    assert_same(read(text(clean, header=False), "--no-header"), clean.set_axis(names, axis=1))


def test_numbers_can_be_names(clean):
    assert read(text(clean.set_axis(range(4), axis=1))).columns.tolist() == list("0123")
    years = text(clean.set_axis([1990, 2000, 2010, 2020], axis=1))
    assert read(years, "--header-row", "1").columns[0] == "1990"
    sheet = workbook(data=rows_of(clean.set_axis(range(4), axis=1)))
    assert read(sheet).columns.tolist() == list("0123")


@pytest.mark.parametrize("mark", ".,")
def test_a_lone_group_of_three_digits_needs_the_decimal_mark(clean, mark):
    content = text(grouped(clean, mark)[["weight", "flow é"]], sep=";")
    with pytest.raises(ValueError, match=r"decimals or thousands in 'weight' \('\d.\d{3}'"):
        read(content)
    assert read(content, "--decimal", ".,".strip(mark)).weight.tolist() == clean.weight.tolist()
    assert read(content, "--decimal", mark).weight.max() < 1000


def test_markers_are_missing_among_numbers_and_labels_elsewhere(clean):
    assert read(with_row(clean, 1, "NA,?,None,1")).loc[2].isna().tolist() == [1, 1, 0, 0]
    assert read(with_row(clean, 1, "1,2,NA,3")).loc[2, "flow é"] == "NA"
    frame = read(with_row(clean, 1, "-999.0,2,NA,NA"), "--na", "NA", "-999")
    assert frame.loc[2].isna().tolist() == [1, 0, 1, 1]


def test_codes_can_be_declared_labels_and_a_counter_a_variable(clean):
    content = text(clean.assign(site=["1", "01", "2", "3"] * 10, year=range(1980, 2020)))
    table = check_table(read(content, "--labels", "site", "--keep", "year", "--drop", "dose,score"))
    assert table.names == ("weight", "flow é", "site", "year")
    assert table.labelled[2] and table.levels[2] == 4


def test_a_row_that_looks_like_totals_can_be_kept(clean):
    assert len(read(with_row(clean, 41, "1,2,Mean,3"), "--keep-rows", "42")) == 41


def test_a_bare_na_among_quoted_labels_is_a_gap():
    frame = read('"region","sales"\n' + '"NA",1\nNA,2\n"EU",NA\n' * 4)
    assert frame.region.isna().tolist() == [False, True, False] * 4
    assert frame.region.iloc[0] == "NA" and frame.sales.isna().sum() == 4


@pytest.mark.parametrize(
    "options",
    [
        {"header": "a b c"},
        {"header": "a,b,c"},
        {"header": "Run 7 of 9\na,b,c", "delimiter": ","},
        {"header": "a\tb\tc", "delimiter": "\t", "fmt": "%.17g"},
    ],
)
def test_numpys_text(options):
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=list("abc"))
    np.savetxt("table.txt", numbers, **options)
    assert_same(read(Path("table.txt")), numbers)


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "zip", "feather", "dta"])
def test_compressed_text_feather_and_stata(clean, suffix):
    clean = clean.rename(columns={"flow é": "flow"}).astype({"flow": "category"})
    path = Path(f"table.{suffix}")
    if suffix == "dta":
        clean.to_stata(path, write_index=False)
    elif suffix == "feather":
        clean.to_feather(path)
    else:
        clean.to_csv(path, index=False)
    assert_same(read(path), clean)


def test_standard_input(clean, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text(clean).encode())))
    assert_same(read(Path("-")), clean)


def test_a_format_that_is_not_read_is_named():
    Path("survey.sav").write_bytes(b"$FL2\0\0")
    with pytest.raises(ValueError, match="SPSS files are not read"):
        read(Path("survey.sav"))


@pytest.mark.parametrize("seed", range(30))
def test_clean_random_tables_are_read_as_they_are(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(20, 300)
    makers = [
        lambda: rng.normal(size=n) * 10.0 ** rng.integers(-8, 8),
        lambda: rng.uniform(1, 9, n).round(3),
        lambda: rng.lognormal(sigma=2, size=n),
        lambda: rng.integers(0, 3, n),
        lambda: rng.choice(["a, b", 'say "c"', "d;e", "None", "two\nlines"], n),
    ]
    frame = pd.DataFrame({f"v{i}": makers[rng.integers(5)]() for i in range(rng.integers(2, 9))})
    assert_same(read(text(frame)), frame)
    assert_same(read(text(frame, sep=";", decimal=","), "--decimal", ","), frame)


def test_workbooks(clean):
    rows = [[], [None, "Trial 7"], *([None, *row] for row in rows_of(clean))]
    assert_same(read(workbook(notes=[["By", "us"], ["On", "Monday"]], data=rows)), clean)
    both = workbook(first=rows_of(clean[:20]), second=rows_of(clean))
    for options in ([], ["--sheet", "third"]):
        with pytest.raises(ValueError, match=r"'first', 'second'.*--sheet"):
            read(both, *options)
    assert_same(read(both, "--sheet", "second"), clean)


def test_stored_numbers_do_not_follow_the_decimal_mark_of_typed_ones(clean):
    clean["weight"] /= 1000
    typed = clean.assign(dose=[str(dose).replace(".", ",") for dose in clean.dose])
    assert_same(read(workbook(data=rows_of(typed))), clean)


def test_parquet(clean):
    clean = clean.assign(flag=clean.dose > 9, count=pd.array(np.arange(40) % 7, dtype="Int8"))
    path = Path("table.parquet")
    clean.astype({"flow é": "category"}).set_axis(clean.index**2).to_parquet(path)
    assert_same(read(path), clean)
    pl.from_pandas(clean).with_columns(pl.col("flow é").cast(pl.Categorical)).write_parquet(path)
    assert_same(read(path), clean)
    clean.set_index("count").to_parquet(path)
    assert_same(read(path, "--keep", "count")[clean.columns], clean)
    clean.assign(parts=[[1]] * 40).to_parquet(path)
    with pytest.raises(ValueError, match="'parts' holds lists or records"):
        read(path)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet", "table.xls", "table.csv.gz"])
def test_a_file_of_another_kind_is_named(name):
    Path(name).write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=re.escape(name)):
        read(Path(name))
