"""The sizes of table that are accepted."""

MIN_ROWS = 10
MAX_ROWS = 50_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 500_000_000
MAX_LEVELS = 1_000


def refuse_oversized(n_rows: int, n_columns: int) -> None:
    """Raise `ValueError` if a table of this shape is past the limits."""
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Choose fewer "
            "variables; if the variables are in the rows, transpose the table."
        )
    if n_rows > MAX_ROWS or n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"The table has {n_rows:,} rows of {n_columns:,} columns, and the limits are "
            f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells. Use a random sample of the rows."
        )
