"""Choosing a score from the data."""

from botorch_causal.data import Table
from botorch_causal.scores.nonlinearity import find_curve
from botorch_causal.scores.ordinal import find_categories

# Past these, a search under the GP score takes minutes.
_GP_COLUMNS = 15
_GP_ROWS = 3000


def choose(table: Table) -> tuple[str, str]:
    """The name of the score that suits `table`, and why."""
    n_categorical = int(find_categories(table).sum())
    if n_categorical == table.n_columns:
        return "discrete", "every column is categorical"
    if table.levels.all() and 2 * n_categorical > table.n_columns:
        return "discrete", "every column has few values, and most are categorical"
    kinds = "every column is numeric" if table.levels.any() else "every column is continuous"
    if n_categorical:
        kinds = f"{n_categorical} of {table.n_columns} columns are categorical"
    pair = find_curve(table)
    if pair is None:
        name = "mixed" if n_categorical else "linear"
        return name, f"{kinds}, and no clear non-linear dependence was found"
    first, second = sorted(repr(table.names[column]) for column in pair)
    reason = f"{kinds}, and the dependence between {first} and {second} is non-linear"
    if table.levels.any():
        return "basis", reason
    if table.n_columns > _GP_COLUMNS or table.n_rows > _GP_ROWS:
        return "basis", f"{reason}; the table is too large for 'gp' to be quick"
    return "gp", reason
