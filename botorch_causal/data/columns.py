"""Typing the cells of a table: each column becomes numbers or categories."""

import datetime
import re
import unicodedata
from collections.abc import Iterator
from numbers import Number

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from botorch_causal.data.errors import Fault, TableError
from botorch_causal.data.flaws import Flaw
from botorch_causal.data.limits import MAX_LEVELS
from botorch_causal.data.numerals import TEXT, decimal_evidence, plain_numbers, written_numbers

MAX_NUMERIC_LEVELS = 10
# Among numbers these mean "no value", in any case of letters. Among labels they are labels.
MISSING_MARKERS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "?", ".", "-", "--"})
_STRAY_SHARE = 0.05
_DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta, pd.Period, np.datetime64)
_DATE_TEXT = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\3(\d\d|\d{4}))([ T]\d\d?:.*)?"
    r"|[A-Za-z]{3,9} \d\d?, \d{4}|\d\d?:\d\d:\d\d(\.\d+)?"
)
_QUANTITY = re.compile(r"[$€£]?\s*[-+]?\d[\d.,']*\s*(?P<unit>\D*)")


class _NestedCells(TableError, TypeError):
    """Cells hold lists or records, for which scikit-learn's conventions ask a `TypeError`."""


def read_columns(
    frame: pd.DataFrame, decimal: str | None = None, trust_points: bool = True
) -> Iterator[np.ndarray | pd.Categorical | Flaw]:
    """Each column as floats with NaN for gaps, as categories, or as the reason it is neither.

    Args:
        frame: The cells, in any dtypes.
        decimal: The decimal mark in text. By default each column shows its own, and one that
            could be read both ways, like `1,234`, follows the others.
        trust_points: Whether `1.234` has decimals, unless another column has decimal commas.
    """
    evidence = {
        position: (decimal, None)
        if decimal
        else decimal_evidence(_text_in(frame.iloc[:, position]))
        for position, dtype in enumerate(frame.dtypes)
        if dtype.kind in "OSU" and not isinstance(dtype, pd.CategoricalDtype)
    }
    shown = {mark for mark, _ in evidence.values() if mark}
    for position, (name, column) in enumerate(frame.items()):
        mark, doubtful = evidence.get(position, (None, None))
        likely = shown | {"."} if doubtful and trust_points and "." in doubtful else shown
        try:
            if doubtful and len(likely) != 1:
                raise Flaw("decimal mark", [name], repr(doubtful))
            yield _read(column, mark or (min(likely) if doubtful else "."))
        except Flaw as flaw:
            yield flaw


def count_levels(values: np.ndarray, labelled: bool, name: object) -> int:
    """The count of categories in a column without gaps, or 0 if it is continuous."""
    if np.isinf(values).any():
        raise Flaw("infinite", [name])
    if not labelled and len(set(values[:50].tolist())) > MAX_NUMERIC_LEVELS:
        return 0
    distinct = len(pd.unique(values)) if labelled else count_distinct(values)
    if distinct == 1:
        raise Flaw("constant", [name])
    if not labelled:
        return distinct if _few(distinct, len(values)) else 0
    if 2 * distinct > len(values):
        raise Flaw("identifier", [name])
    if distinct > MAX_LEVELS:
        raise Flaw("many categories", [name])
    return distinct


def count_distinct(values: np.ndarray) -> int:
    """The count of distinct values; past `MAX_LEVELS`, only a lower bound."""
    at_the_top = len(pd.unique(values[: 2 * MAX_LEVELS]))
    return at_the_top if at_the_top > MAX_LEVELS else len(pd.unique(values))


def tidy_label(label: object) -> str:
    """The label without outer spaces, and with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", str(label).strip())


def _few(distinct: int, n_rows: int) -> bool:
    """Whether so many distinct numbers repeat often enough to be categories."""
    return distinct <= min(MAX_NUMERIC_LEVELS, max(2, n_rows // 5))


def _text_in(column: pd.Series) -> pd.Series:
    if infer_dtype(column) != "string":
        column = pd.Series([cell for cell in column if isinstance(cell, str)], dtype=object)
    return column.astype(TEXT)


def _read(column: pd.Series, mark: str) -> np.ndarray | pd.Categorical:
    if isinstance(column.dtype, pd.CategoricalDtype):
        used = column.cat.remove_unused_categories().cat
        return _categories(used.codes.to_numpy(), used.categories, used.ordered)
    kind = column.dtype.kind
    if kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    if kind in "cmM":
        raise Flaw("complex" if kind == "c" else "dates", [column.name])
    all_text = infer_dtype(column) == "string"
    if all_text and mark == "." and (numbers := plain_numbers(column.astype(TEXT))) is not None:
        return numbers

    try:
        codes, uniques = pd.factorize(column)
    except (TypeError, NotImplementedError):  # Lists and the like cannot be hashed.
        codes, uniques = np.arange(len(column)), column
    if all_text:
        text, numbers = pd.Series(uniques, dtype=TEXT), np.full(len(uniques), np.nan)
    else:
        cells = [_plain(cell, column.name) for cell in uniques.tolist()]
        text = pd.Series([cell if isinstance(cell, str) else None for cell in cells], dtype=TEXT)
        numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells])
    text = text.str.strip().fillna("")
    # A percentage beside numbers that are stored as such may be on another scale.
    alike = text if np.isnan(numbers).all() else text.mask(text.str.endswith("%"))
    numbers = np.where(text == "", numbers, written_numbers(alike, mark))
    words = text[(text != "") & np.isnan(numbers)]
    n_numbers = int((~np.isnan(numbers)).sum())
    if words.empty or (n_numbers and words.str.lower().isin(MISSING_MARKERS).all()):
        return np.append(numbers, np.nan)[codes]  # Missing cells have code -1.
    _refuse_slips(column, words, n_numbers, codes)
    return _categories(codes, pd.Index(text.where(np.isnan(numbers), numbers.astype(str))))


def _categories(codes: np.ndarray, labels: pd.Index, ordered: bool = False) -> pd.Categorical:
    """Categories that are sorted unless they have an order. Blank labels are gaps."""
    if labels.dtype.kind not in "biuf":
        labels = pd.Index([tidy_label(label) or None for label in labels], dtype=object)
    ranks, labels = pd.factorize(labels, sort=not ordered)
    return pd.Categorical.from_codes(np.append(ranks, -1)[codes], labels, ordered)


def _refuse_slips(column: pd.Series, words: pd.Series, n_numbers: int, codes: np.ndarray) -> None:
    """Refuse `words`, indexed by their `codes`, if they are not meant as labels."""
    if all(map(_DATE_TEXT.fullmatch, words)):
        raise Flaw("dates", [column.name], repr(words.iloc[0]))
    units = {match and match["unit"] for match in map(_QUANTITY.fullmatch, words)}
    if len(words) > MAX_NUMERIC_LEVELS and len(units) == 1 and None not in units:
        raise Flaw("units", [column.name], repr(words.iloc[0]))
    is_marker = words.str.lower().isin(MISSING_MARKERS)
    in_words = np.isin(codes, words.index[~is_marker])
    # A scale such as 0, 1, 2, "3+" is a set of labels; a rare word or "#REF!" is a slip.
    if n_numbers >= 2 and (
        not _few(n_numbers, len(column))
        or in_words.mean() < _STRAY_SHARE
        or is_marker.any()
        or words.str.startswith("#").any()
    ):
        row = in_words.argmax()
        example = f"{words[codes[row]][:40]!r} in row {column.index[row]}"
        raise Flaw("text among numbers", [column.name], example)


def _plain(cell: object, name: object) -> float | str:
    """A cell of any type as a number if it is one, and otherwise as text."""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, (*_DATE_TYPES, complex)):
        raise Flaw("complex" if isinstance(cell, complex) else "dates", [name])
    if isinstance(cell, Number | np.bool_):
        return float(cell)  # type: ignore[arg-type]
    if isinstance(cell, dict | list | set | np.ndarray):
        finding = (
            f"Column {name!r} holds lists or records, but each cell of the argument must be a "
            "string or a number."
        )
        remedy = "Leave the column out, or spread it over several."
        raise _NestedCells(Fault("nested", (name,), finding, remedy))
    return str(cell)
