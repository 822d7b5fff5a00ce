"""The user's own columns within the typed table: finding, reading and replacing them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl.arrays import Array, Floats
from automl.data import MISSING_CODE, Column, Schema, Table
from automl.data.column import Kind
from automl.predictor.evidence import Profile, Quantiles
from automl.report.wording import date, number

_BLOCKS: dict[Kind, str] = {
    "number": "numbers",
    "category": "categories",
    "datetime": "times",
    "text": "texts",
}
_CELLS_AT_ONCE = 4_000_000
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Feature:
    """A column that the model reads."""

    column: Column
    position: int
    """In its own block."""
    index: int
    """In all the blocks side by side."""

    def values(self, table: Table) -> Array:
        return getattr(table, _BLOCKS[self.column.kind])[:, self.position]

    def quantiles(self, profile: Profile) -> Quantiles:
        """Of any kind but a category. For a text, of its length."""
        blocks = {"number": profile.numbers, "datetime": profile.times, "text": profile.text_lengths}
        block, at = blocks[self.column.kind], self.position
        return Quantiles(block.edges[:, at], block.below[:, at], block.at_most[:, at], block.missing[at])

    def in_users_unit(self, values: Floats) -> Floats:
        scale = self.column.scale
        if scale.ranked:
            return np.array(scale.ranked, float).take(values.astype(np.intp), mode="clip")
        return values.astype(np.float64) * scale.unit + scale.shift

    def spelt(self, value: float) -> str:
        """One value of the typed table, as the user knows it."""
        if self.column.kind == "category":
            levels, code = self.column.levels, int(value)
            return (
                "(missing)" if code == MISSING_CODE else levels[code - 1] if code <= len(levels) else "(new)"
            )
        if self.column.kind == "datetime":
            return date(value)
        return number(self.in_users_unit(np.array([value]))[0])


def features_of(schema: Schema) -> list[Feature]:
    """In the frame's order."""
    placed = [(column, position) for kind in _BLOCKS for position, column in enumerate(schema.of_kind(kind))]
    by_name = {
        column.name: Feature(column, position, index) for index, (column, position) in enumerate(placed)
    }
    return [by_name[column.name] for column in schema if column.name in by_name]


def spliced(table: Table, donors: Table, from_donor: Array) -> Table:
    """Row by row, `table` with the cells that `from_donor` marks by `Feature.index` taken from `donors`."""
    blocks: dict[str, Any] = {}
    start = 0
    for name in _BLOCKS.values():
        own = getattr(table, name)
        blocks[name] = np.where(from_donor[:, start : start + own.shape[1]], getattr(donors, name), own)
        start += own.shape[1]
    return replace(table, **blocks)


def stacked(tables: Sequence[Table]) -> Table:
    blocks: dict[str, Any] = {n: np.concatenate([getattr(t, n) for t in tables]) for n in _BLOCKS.values()}
    return replace(tables[0], **blocks)


def batches(count: int, rows_each: int, cells_per_row: int) -> list[slice]:
    """Splits `count` items into few calls of the model, each of a bounded size."""
    step = max(min(_CELLS_AT_ONCE // cells_per_row, _ROWS_AT_ONCE) // rows_each, 1)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]
