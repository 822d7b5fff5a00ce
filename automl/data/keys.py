"""The columns whose values say whom or what a row is about: users, items and segments."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints
from automl.storable import storable

if TYPE_CHECKING:
    from automl.data.column import Column
    from automl.data.table import Table


@storable("key")
@dataclass(frozen=True)
class Key:
    """A category, or a column of whole numbers."""

    name: str | int
    is_category: bool
    position: int
    """In its block of the typed table."""
    distinct: int = 0
    """How many values it had when it was found, for guessing costs."""

    def counted(self, table: "Table") -> Self:
        return replace(self, distinct=len(pd.unique(self.values(table))))

    def values(self, table: "Table") -> Array:
        return (table.categories if self.is_category else table.numbers)[:, self.position]


def possible_keys(columns: Iterable["Column"]) -> dict[str, Key]:
    """Every category and number of a schema, by name."""
    counts, keys = {"category": 0, "number": 0}, {}
    for column in columns:
        if column.kind in counts:
            keys[str(column.name)] = Key(column.name, column.kind == "category", counts[column.kind])
            counts[column.kind] += 1
    return keys


def sampled_rows(table: "Table", size: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(len(table), min(size, len(table)), replace=False))


def key_matrix(table: "Table", keys: Iterable[Key]) -> Floats:
    return np.stack([key.values(table) for key in keys], axis=1, dtype=np.float32)


@storable("keys")
@dataclass(frozen=True)
class Keys:
    pair: tuple[Key, ...] = ()
    """The users and the items, if the table has both."""
    segments: tuple[Key, ...] = ()
    """Columns whose values may each deserve their own model, the likeliest first."""
    segment_is_named: bool = False
    pair_is_among_others: bool = False
    """There are several more identifiers, and no name says that these two are the main ones."""

    def placed_in(self, columns: Iterable["Column"]) -> Self:
        """The same columns in another schema, which may order them differently."""
        found = possible_keys(columns)
        pair, segments = (
            tuple(replace(found[str(key.name)], distinct=key.distinct) for key in keys)
            for keys in (self.pair, self.segments)
        )
        return replace(self, pair=pair, segments=segments)


NO_KEYS = Keys()
