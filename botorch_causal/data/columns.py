"""Reading one column by its values, whatever its dtype."""

import datetime
import re
from numbers import Number

import numpy as np
import pandas as pd

from botorch_causal.data.limits import MAX_LEVELS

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

_COMPLEX = "Complex data not supported: {}. Split each into its real and imaginary parts."
_DATES = "Dates, times or durations in {}. Leave them out, or turn them into numbers."
_STRAY = (
    "Text among numbers in {}. Correct those cells or make them missing values; if the column "
    "holds categories, spell them all as text."
)
_UNITS = (
    "Numbers with units or separators in {}. Remove those; if the column holds categories, spell "
    "them all as text."
)


class ColumnFault(ValueError):
    """A column cannot be used.

    Args:
        message: The cause and the remedy, with `{}` for the columns that share the fault.
        example: The offending value, if there is one.
    """

    def __init__(self, message: str, example: str = "") -> None:
        super().__init__(message, example)
        self.message, self.example = message, example


def read_column(column: pd.Series) -> tuple[np.ndarray, bool]:
    """The column as float64 with NaN where it is missing, and whether those are label codes."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _category_codes(column), True
    kind = column.dtype.kind
    if kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan), False
    if kind in "cmM":
        raise ColumnFault(_COMPLEX if kind == "c" else _DATES)
    try:
        codes, uniques = pd.factorize(column)
    except (TypeError, NotImplementedError):  # Lists and the like cannot be hashed.
        codes, uniques = np.arange(len(column)), column
    cells = [_plain(cell, column.name) for cell in uniques.tolist()]
    is_text = np.array([isinstance(cell, str) for cell in cells], dtype=bool)
    # Missing cells have code -1, which picks the last entry.
    numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells] + [np.nan])
    if not is_text.any():
        return numbers[codes], False

    texts = [cell for cell in cells if isinstance(cell, str)]
    if all(_DATE_TEXT.fullmatch(text) for text in texts):
        raise ColumnFault(_DATES, repr(texts[0]))
    units = {match and match["unit"] for match in map(_QUANTITY.fullmatch, texts)}
    if len(texts) > MAX_NUMERIC_LEVELS and len(units) == 1 and None not in units:
        raise ColumnFault(_UNITS, repr(texts[0]))
    text_rows = np.append(is_text, False)[codes]
    n_numbers = int((~np.isnan(numbers)).sum())
    # A scale such as 0, 1, 2, "3+" is a set of labels; a rare word, "?" or "#REF!" is a slip.
    if n_numbers >= 2 and (
        not _few(n_numbers, len(column))
        or text_rows.mean() < _STRAY_SHARE
        or any(text.casefold() in MISSING_MARKERS or text.startswith("#") for text in texts)
    ):
        raise ColumnFault(_STRAY, f"{texts[0][:40]!r} in row {column.index[text_rows.argmax()]}")
    labels = [str(cell) if cell == cell else None for cell in cells]
    ranks = np.append(pd.factorize(np.array(labels, dtype=object), sort=True)[0], -1)
    return np.where(ranks < 0, np.nan, ranks)[codes], True


def _category_codes(column: pd.Series) -> np.ndarray:
    """Codes for the categories in use: in their own order if they have one, or else sorted."""
    used = column.cat.remove_unused_categories().cat
    labels = used.categories
    if labels.dtype.kind not in "biuf":
        labels = pd.Index([str(label).strip() or None for label in labels], dtype=object)
    ranks = np.append(pd.factorize(labels, sort=not used.ordered)[0], -1)
    return np.where(ranks < 0, np.nan, ranks)[used.codes]


def count_levels(values: np.ndarray, labelled: bool) -> int:
    """The column's count of categories, or 0 if it is continuous."""
    if np.isinf(values).any():
        raise ColumnFault("Infinite values (inf) in {}. Replace them, or make them missing values.")
    distinct = count_distinct(values)
    if distinct == 1:
        raise ColumnFault("Constant columns: {}. They carry no information; leave them out.")
    if not labelled:
        return distinct if _few(distinct, len(values)) else 0
    distinct = int(values.max()) + 1
    if 2 * distinct > len(values):
        raise ColumnFault(
            "Text that differs in most rows, like an ID, in {}. Leave it out; if it is meant to "
            "be numbers, remove units and separators."
        )
    if distinct > MAX_LEVELS:
        raise ColumnFault(
            f"More than the limit of {MAX_LEVELS:,} categories in {{}}. Merge the rare ones, or "
            "leave the column out."
        )
    return distinct


def count_distinct(values: np.ndarray) -> int:
    """The count of distinct values; past `MAX_LEVELS`, only a lower bound."""
    at_the_top = len(pd.unique(values[: 2 * MAX_LEVELS]))
    return at_the_top if at_the_top > MAX_LEVELS else len(pd.unique(values))


def _few(distinct: int, n_rows: int) -> bool:
    """Whether so many distinct numbers repeat often enough to be categories."""
    return distinct <= min(MAX_NUMERIC_LEVELS, max(2, n_rows // 5))


def _plain(cell: object, name: object) -> float | str:
    """A cell as a number if it is or spells one, NaN if it is blank, and otherwise as text."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    if isinstance(cell, str):
        text = cell.strip()
        # `float` would read the label "1_2" as 12, and the name "Nan" as a missing value.
        if "_" in text or text.casefold() == "nan":
            return text
        try:
            return float(text or "nan")
        except ValueError:
            return text
    if isinstance(cell, _DATE_TYPES):
        raise ColumnFault(_DATES)
    if isinstance(cell, complex):
        raise ColumnFault(_COMPLEX)
    if isinstance(cell, Number | np.bool_):
        return float(cell)  # type: ignore[arg-type]
    if isinstance(cell, dict | list | set | np.ndarray):
        raise TypeError(
            f"Column {name!r} holds a {type(cell).__name__}, but each cell of the argument must be "
            "a string or a number. Leave the column out, or spread it over several."
        )
    return str(cell)
