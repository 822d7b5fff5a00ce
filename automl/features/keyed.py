"""Values looked up by a key column, in NumPy and in a graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data import Table
from automl.data.keys import Key, key_matrix
from automl.features.level_statistics import LevelStatistics
from automl.graph import Columns, GraphTable, Tensor, joined
from automl.graph.lookups import hash_looked_up
from automl.storable import storable

_MISSING = -(2.0**61)
_UNCHANGED = np.array([[1], [0]])
_NOTED_IDS = 300


def as_ids(values: Floats) -> Ints:
    """Doubled, since a column scaled by rank puts an unseen value halfway between two known ones."""
    return np.rint(2 * np.nan_to_num(np.clip(values, _MISSING, -_MISSING), nan=_MISSING)).astype(np.int64)


def _as_ids(values: Tensor) -> Tensor:
    return (values.clip(_MISSING, -_MISSING).filled(_MISSING) * 2).op("Round")


def keys_first(keys: Sequence[Key], table: Table, x: Floats, rows: Ints | slice = slice(None)) -> Floats:
    """The matrix `x` of these rows, after their values of `keys`."""
    return np.hstack([key_matrix(table, keys)[rows], x]) if keys else x


def key_columns(table: GraphTable, keys: Sequence[Key]) -> Columns:
    return joined(*((table.categories if key.is_category else table.numbers)[[key.position]] for key in keys))


@storable("by_id")
@dataclass(frozen=True)
class ById(LevelStatistics):
    """A row for each known value of one key column. Any other value gets zeros."""

    @classmethod
    def of(cls, ids: Ints, rows: Array) -> Self:
        order = np.argsort(ids)
        return cls(ids[order], rows[order])

    def rows(self, values: Floats) -> Floats:
        return self.look_up(as_ids(values)[:, None])

    def express(self, column: Columns) -> Columns:
        column.note(self.keys[:: len(self.keys) // _NOTED_IDS + 1, None] / 2)
        return hash_looked_up([column.each(_as_ids)], _UNCHANGED, self.keys, self.statistics)
