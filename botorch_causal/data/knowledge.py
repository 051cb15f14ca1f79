"""What a user knows about the graph beforehand."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from pandas.api.types import is_list_like

from botorch_causal.data.constraints import Constraints
from botorch_causal.data.errors import Fault, TableError
from botorch_causal.data.names import listing, locate
from botorch_causal.data.user_graphs import Edge, as_edges, edge_mask, refuse_cycle


@dataclass(frozen=True, init=False)
class Knowledge:
    """Edges that must or must not appear, by column name.

    Args:
        required_edges: `(source, target)` pairs that every graph has. A `networkx.DiGraph` or a
            table with columns `source` and `target` also serves.
        forbidden_edges: Pairs that no graph has. The opposite direction stays allowed.
        temporal_order: Tiers of names, earliest first. No edge goes from a later tier to an
            earlier one; edges within a tier, and those of columns in no tier, are free. `...`
            stands for all the columns that no tier names.
        roots: Columns that nothing in the table causes.
        sinks: Columns that cause nothing in the table.

    Raises:
        ValueError: If the knowledge contradicts itself, requires a cycle or has a single tier.

    Example:
        >>> knowledge = Knowledge(roots=["age"], temporal_order=[..., ["death"]])
        >>> knowledge.constraints(["age", "dose", "death"]).allowed.astype(int).tolist()
        [[0, 1, 1], [0, 0, 1], [0, 0, 0]]
    """

    required_edges: tuple[Edge, ...]
    forbidden_edges: tuple[Edge, ...]
    temporal_order: tuple[tuple[Hashable, ...], ...]
    roots: tuple[Hashable, ...] = ()
    sinks: tuple[Hashable, ...] = ()

    def __init__(
        self,
        required_edges: Any = (),
        forbidden_edges: Any = (),
        temporal_order: Iterable = (),
        roots: Any = (),
        sinks: Any = (),
    ) -> None:
        if not is_list_like(temporal_order, allow_sets=False) or isinstance(temporal_order, dict):
            raise ValueError("temporal_order must be a list of tiers, such as [['a', 'b'], ['c']].")
        tiers = tuple(map(_as_names, temporal_order))
        if len(tiers) == 1:
            finding = "A single tier forbids nothing, as edges within a tier are free."
            remedy = "Add ... for the other columns: [['a', 'b'], ...] puts 'a' and 'b' first."
            raise TableError(Fault("single tier", tiers[0], finding, remedy))
        object.__setattr__(self, "required_edges", as_edges(required_edges, "required_edges"))
        object.__setattr__(self, "forbidden_edges", as_edges(forbidden_edges, "forbidden_edges"))
        object.__setattr__(self, "temporal_order", tiers)
        object.__setattr__(self, "roots", _as_names(roots))
        object.__setattr__(self, "sinks", _as_names(sinks))
        self._refuse_contradictions()

    def __sklearn_clone__(self) -> Self:
        return self

    def constraints(self, names: Sequence[Hashable], max_parents: int | None = None) -> Constraints:
        """The legal DAGs on the columns `names`, by position.

        For a table with interventions, follow this with `Constraints.rooted(table.parentless)`.

        Args:
            names: The table's `d` column labels.
            max_parents: The most parents a node may have, or None for no limit.

        Returns:
            The `d x d` masks of allowed and required edges, row -> column, and the parent limit.

        Raises:
            ValueError: If a name is unknown, or `max_parents` is invalid or too small.
        """
        if max_parents is not None and (
            isinstance(max_parents, bool)
            or not isinstance(max_parents, Integral)
            or max_parents < 0
        ):
            raise ValueError(
                f"max_parents must be None or a whole number >= 0, not {max_parents!r}."
            )
        names = list(names)
        groups = (*self.required_edges, *self.forbidden_edges, *self.temporal_order)
        named = (name for group in groups for name in group if name is not ...)
        locate([*named, *self.roots, *self.sinks], names, "the knowledge")

        free = Constraints.free(len(names), None if max_parents is None else int(max_parents))
        tier_of = self._tiers()
        tier = np.array([tier_of[name] for name in names])
        backwards = tier[:, None] > tier  # False for NaN, so columns in no tier stay free.
        forbidden = edge_mask(self.forbidden_edges, names, "forbidden_edges") | backwards
        forbidden[:, locate(self.roots, names, "roots")] = True
        forbidden[locate(self.sinks, names, "sinks")] = True
        required = edge_mask(self.required_edges, names, "required_edges")
        if crowded := [names[i] for i in np.flatnonzero(required.sum(axis=0) > free.max_parents)]:
            finding = (
                f"More parents are required of {listing(map(repr, crowded))} than the limit of "
                f"{max_parents}."
            )
            remedy = "Raise max_parents, or require fewer edges."
            raise TableError(Fault("parent limit", tuple(crowded), finding, remedy))
        return Constraints(free.allowed & ~forbidden, required, free.max_parents)

    def _tiers(self) -> dict[Hashable, float]:
        """Any name's tier: its own, that of `...`, or NaN."""
        listed = {name: index for index, tier in enumerate(self.temporal_order) for name in tier}
        return defaultdict(lambda: listed.get(..., np.nan), listed)

    def _refuse_contradictions(self) -> None:
        tier_of, forbidden = self._tiers(), set(self.forbidden_edges)
        repeated = [
            repr(name)
            for index, tier in enumerate(self.temporal_order)
            for name in tier
            if tier_of[name] != index
        ]
        if repeated:
            raise ValueError(f"In more than one tier: {listing(repeated)}. Keep each in one.")
        clashes = []
        for source, target in self.required_edges:
            if (source, target) in forbidden:
                clashes.append(f"{source!r} -> {target!r} is both required and forbidden")
            elif tier_of[source] > tier_of[target]:
                clashes.append(f"{source!r} -> {target!r} is required but goes to an earlier tier")
            elif target in self.roots or source in self.sinks:
                end = "enters a root" if target in self.roots else "leaves a sink"
                clashes.append(f"{source!r} -> {target!r} is required but {end}")
        if clashes:
            raise ValueError(f"Contradictory knowledge: {listing(clashes, '; ')}. Drop one side.")
        refuse_cycle(self.required_edges, "the required edges")


def _as_names(names: Any) -> tuple[Hashable, ...]:
    return tuple(names) if is_list_like(names) else (names,)
