"""A related table as the user gave it, and the kinds of its columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from automl.data.column import Column, Kind
from automl.data.dates import has_date_dtype
from automl.data.files.reading import Reading, read_file
from automl.data.files.table_file import as_file
from automl.data.frames import Frame, Name, as_cells, as_frame, row_count
from automl.data.inference import declare_column
from automl.data.roles import Roles, declared_kinds
from automl.errors import InputError
from automl.problems.related.columns import date_column, key_column, typed
from automl.problems.related.related import Related


@dataclass(frozen=True)
class Source:
    frame: Frame
    declared: Mapping[Name, Kind]
    spelled: Mapping[Name, Column] = field(default_factory=dict)
    """How its file wrote the columns that were converted on reading."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def read(cls, related: Related, name: str) -> Self:
        roles, file = Roles(column_types=related.column_types), as_file(related.table)
        reading = Reading(file, [*roles.column_names, *(key for _, key in related.pairs)]) if file else None
        frame = reading.whole() if reading else read_table(related.table)
        if not row_count(frame):
            raise InputError(f"The table {name!r} has no rows or no columns.")
        declared = declared_kinds(frame, roles)
        if not reading:
            return cls(frame, declared)
        frame, spelled = reading.typed(frame, declared)
        return cls(frame, declared, spelled, tuple(reading.source.notes), tuple(reading.source.warnings))

    def columns(self, frame: Frame) -> tuple[Column, ...]:
        """Those of a part of the table that can make features."""
        return tuple(self._as_spelled(c) for c in typed(frame, self.declared).values() if c.kind != "ignore")

    def key(self, name: Name) -> Column:
        column = key_column(name, self.frame[name])
        return self._as_spelled(column) if column.kind == "datetime" else column

    def dates(self) -> list[Name]:
        return [name for name in self.frame if self.declared.get(name) != "ignore" and self._is_date(name)]

    def moments(self, name: Name, *, is_date: bool | None = None) -> Column:
        """A column that is a time or an order."""
        is_date = self._is_date(name) if is_date is None else is_date
        return self._as_spelled(declare_column(name, self.frame[name], "datetime" if is_date else "number"))

    def _is_date(self, name: Name) -> bool:
        if self.declared.get(name, "ignore") == "ignore":
            return date_column(name, self.frame[name]) is not None
        return self.declared[name] == "datetime" or has_date_dtype(self.frame[name])

    def _as_spelled(self, column: Column) -> Column:
        spelled = self.spelled.get(column.name)
        return spelled if spelled and spelled.kind == column.kind else column


def read_table(table: Any, fitted: Iterable[Column] = ()) -> Frame:
    """A named index counts as columns, since that is where a table's key often is."""
    if file := as_file(table):
        return read_file(file, fitted)
    names = [name for name in table.index.names if name] if isinstance(table, pd.DataFrame) else []
    return {name: as_cells(table.index.get_level_values(name), name) for name in names} | as_frame(table)
