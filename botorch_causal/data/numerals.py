"""Reading numbers as people write them, such as `1.283,5`, `42.3%` and `$1,283.81`."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

TEXT = "string[pyarrow]"
_SAMPLE = 200
SYMBOL = "[$€£¥₹%]"
_GROUPING = "[ '\u2019\xa0\u202f]"
_PREFIX = f"[-+\u2212]?(?:[$€£¥₹]{_GROUPING}?[-+\u2212]?)?"
_SUFFIX = f"(?:{_GROUPING}?{SYMBOL})?"
_NUMBER = {
    mark: (
        rf"{_PREFIX}(?:(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{other}]|{_GROUPING})[0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity)){_SUFFIX}"
    )
    for mark, other in (".,", ",.")
}


def decimal_evidence(text: pd.Series) -> tuple[str | None, str | None]:
    """The decimal mark that the cells show; or else a cell such as `1,234`, if there is one."""
    for whole in (False, True):  # The first cells usually settle it, and are quick to look at.
        sample = text[text.str.contains("[.,]", na=False)].unique() if whole else text.array
        cells = [cell.strip() for cell in sample[:_SAMPLE].dropna().tolist()]
        point, comma = (list(filter(re.compile(_NUMBER[mark]).fullmatch, cells)) for mark in ".,")
        if len(point) != len(comma):
            return "." if len(point) > len(comma) else ",", None
    return None, next(iter(point), None)


def plain_numbers(text: pd.Series) -> np.ndarray | None:
    """The cells as floats, if each is missing or written as a program would. This is quick."""
    with suppress(ValueError):
        _floats(text.array[:_SAMPLE])  # Failing on a whole column is slow.
        return _floats(text.array)
    return None


def written_numbers(text: pd.Series, mark: str) -> np.ndarray:
    """The cells as floats under the decimal `mark`, with NaN for those that are no number."""
    cells = text.where(text.str.fullmatch(_NUMBER[mark], na=False))
    symbols = cells.str.replace(f"[^{SYMBOL[1:]}", "", regex=True)
    if used := set(symbols.dropna().unique()) - {""}:
        # Two currencies are not one scale, and 0.4 beside 42% may be a share or a percentage.
        usual = symbols[symbols != ""].mode()[0]
        cells = cells.where(symbols.isin([usual] if "%" in used else [usual, ""]))
    cells = cells.str.replace(f"{SYMBOL}|{_GROUPING}|[+{'.,'.strip(mark)}]", "", regex=True)
    cells = cells.str.replace("\u2212", "-").str.replace(",", ".")
    cells = cells.mask(cells.str.startswith("--", na=False))
    return _floats(cells.array)


def _floats(text: pd.api.extensions.ExtensionArray) -> np.ndarray:
    return np.asarray(pa.array(text).cast(pa.float64()))
