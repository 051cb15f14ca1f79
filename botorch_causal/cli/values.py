"""Turning columns of text into numbers or labels."""

import logging
import unicodedata
from argparse import Namespace
from collections import defaultdict
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from botorch_causal.cli.arguments import tidy_name
from botorch_causal.data.columns import MISSING_MARKERS
from botorch_causal.data.names import listing

log = logging.getLogger(__name__)
_SAMPLE = 1000
_GROUPING = "[ '\u2019\xa0\u202f]"
_STORED = r"\d+(\.\d+)?e[-+]?\d+"  # As workbooks' numbers arrive, whatever the decimal mark.
_NUMBER = {
    mark: (
        rf"^[-+\x{{2212}}]?(((\d+|[1-9]\d{{0,2}}(([{other}]|{_GROUPING})\d{{3}})+)([{mark}]\d*)?"
        rf"|[{mark}]\d+)([eE][-+]?\d+)?|{_STORED}|(?i:inf|infinity))$"
    )
    for mark, other in (".,", ",.")
}
_EITHER_WAY = r"^[-+\x{2212}]?[1-9]\d{0,2}[.,]\d{3}$"


def read_values(
    columns: dict[str, pa.Array], separator: str | None, options: Namespace
) -> dict[str, np.ndarray | pd.Series | pd.Categorical]:
    """Each column as floats or labels, with NaN where it is missing."""
    texts = {
        name: _blank_out(column, ["", *options.na])
        for name, column in columns.items()
        if pa.types.is_large_string(column.type)
    }
    free = {name: column for name, column in texts.items() if name not in options.labels}
    marks = _decimal_marks(free, separator, options.decimal)
    values = {}
    used_in_numbers: set[str] = set()
    for name, column in columns.items():
        if name in options.labels:
            # In brackets, codes such as 1 and 01 stay labels when the table is checked.
            labels = _labels(texts.get(name, column.cast(pa.large_string())))
            values[name] = labels.rename_categories(lambda label: f"[{label}]")
        elif name in texts:
            values[name], markers = _numbers_or_labels(texts[name], marks[name])
            used_in_numbers |= markers
        else:
            values[name] = column.to_pandas().array
        if values[name].dtype.kind in "if" and (codes := _numbers_in(options.na)):
            values[name] = np.where(np.isin(values[name], codes), np.nan, values[name])
    for name in free:
        if isinstance(values[name], pd.Categorical):
            _check_labels(name, values[name].categories.tolist(), used_in_numbers)
    return values


def _numbers_in(texts: list[str]) -> list[float]:
    return pd.to_numeric(pd.Series(texts), errors="coerce").dropna().tolist()


def _blank_out(column: pa.Array, texts: list[str]) -> pa.Array:
    blank = pc.is_in(column, pa.array(texts, column.type))
    return pc.if_else(blank, None, column) if blank.true_count else column


def _matches(column: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(column, pattern)


def _decimal_marks(
    columns: dict[str, pa.Array], separator: str | None, given: str | None
) -> dict[str, str]:
    """Each column's decimal mark. One of 1.234 or 1,234 alone follows the other columns."""
    if given:
        return dict.fromkeys(columns, given)
    shown = {name: _shown_mark(column) for name, column in columns.items()}
    marks = {}
    for name, column in columns.items():
        marks[name] = shown[name] or "."
        if shown[name]:
            continue
        cells = pc.unique(column)
        if not len(doubtful := cells.filter(_matches(cells, _EITHER_WAY))):
            continue
        example = doubtful[0].as_py()
        likely = {mark for mark in shown.values() if mark}
        if "." in example and separator == ",":
            likely.add(".")
        if len(likely) != 1:
            raise ValueError(
                f"In column {name!r}, {example} may have decimals or thousands. Name the decimal "
                "mark with --decimal . or --decimal ,"
            )
        marks[name] = likely.pop()
    return marks


def _shown_mark(column: pa.Array) -> str | None:
    """The decimal mark under which more of the column's cells are numbers, if there is one."""
    for whole in (False, True):
        cells = pc.unique(column if whole else column[:_SAMPLE])
        point, comma = (_matches(cells, _NUMBER[mark]).true_count for mark in ".,")
        if point != comma:
            return "." if point > comma else ","
    return None


def _numbers_or_labels(column: pa.Array, mark: str) -> tuple[np.ndarray | pd.Categorical, set[str]]:
    """Floats if all cells are numbers or mark a missing one, and the markers among them."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            _floats(column[:_SAMPLE])  # Failing on the whole column is slow.
            return _floats(column), set()
    if not _matches(pc.unique(column), _NUMBER[mark]).true_count:
        return _labels(column), set()
    is_number = _matches(column, _NUMBER[mark])
    plain = pc.replace_substring_regex(column, _GROUPING, "")
    plain = pc.replace_substring(pc.replace_substring(plain, "\u2212", "-"), ".,".strip(mark), "")
    plain = pc.if_else(
        _matches(column, f"^-?{_STORED}$"), column, pc.replace_substring(plain, ",", ".")
    )
    words = set(pc.unique(column.filter(pc.invert(is_number))).to_pylist())
    markers = {word for word in words if word.casefold() in MISSING_MARKERS}
    if words == markers:
        return _floats(pc.if_else(is_number, plain, None)), markers
    # Whether these are labels or slips among numbers is for `check_table` to say.
    return pc.if_else(is_number, plain, column).to_numpy(zero_copy_only=False), set()


def _floats(column: pa.Array) -> np.ndarray:
    return column.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _labels(column: pa.Array) -> pd.Categorical:
    encoded = column.dictionary_encode()
    spellings = [tidy_name(label) for label in encoded.dictionary.to_pylist()]
    codes, labels = pd.factorize(np.array(spellings, dtype=object))
    return pd.Categorical.from_codes(np.append(codes, -1)[encoded.indices.fill_null(-1)], labels)


def _check_labels(name: str, labels: list[str], used_in_numbers: set[str]) -> None:
    if unclear := used_in_numbers.intersection(labels):
        marker = min(unclear)
        raise ValueError(
            f"{marker!r} marks missing numbers, and is also among the labels of {name!r}. Pass "
            f"--na {marker!r} if it is missing there too, or --labels {name!r} if it is a category."
        )
    spellings = defaultdict(list)
    for label in labels:
        folded = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        spellings[" ".join(folded.split())].append(label)
        if label.casefold() in MISSING_MARKERS:
            log.info(f"In {name!r}, {label!r} is read as text; --na {label!r} makes it missing.")
    for folded, group in spellings.items():
        is_genotype = len(folded) == 2 and folded[0] == folded[1]  # AA, Aa and aa.
        if len(group) > 1 and not is_genotype:
            raise ValueError(
                f"In column {name!r}, {listing(map(repr, group))} differ only in form. Spell them "
                f"alike, or pass --labels {name!r} if they are different categories."
            )
