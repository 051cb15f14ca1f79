"""Looking up column names, and listing them in messages."""

from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches

MAX_LISTED = 30


def listing(items: Iterable[object], separator: str = ", ") -> str:
    """Join `items` for a message, and count those that do not fit."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - MAX_LISTED:,} more" if len(texts) > MAX_LISTED else ""
    return separator.join(texts[:MAX_LISTED]) + more


def locate(wanted: Iterable[Hashable], names: Sequence[Hashable], source: str) -> list[int]:
    """The position in `names` of each of `wanted`.

    Raises:
        ValueError: Naming all that are unknown. `source` says where they came from.
    """
    wanted = list(wanted)
    position = {name: index for index, name in enumerate(names)}
    if unknown := [name for name in dict.fromkeys(wanted) if name not in position]:
        spellings = {str(name).casefold(): name for name in names}
        hints = [repr(name) for name in unknown]
        for index, name in enumerate(unknown[:MAX_LISTED]):
            for close in get_close_matches(str(name).casefold(), spellings, n=1):
                hints[index] += f" (did you mean {spellings[close]!r}?)"
        raise ValueError(
            f"Unknown columns in {source}: {listing(hints)}. "
            f"The table has {listing(map(repr, names))}."
        )
    return [position[name] for name in wanted]
