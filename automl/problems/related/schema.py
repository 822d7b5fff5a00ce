"""The schema of a model with related tables: it joins them to whatever rows it reads."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from automl.data.column import Column, Kind
from automl.data.frames import Cells, Frame, Name, row_count
from automl.data.inference import DECLARED
from automl.data.schema import Schema
from automl.errors import AutoMLWarning, InputError
from automl.problems.related.coded import Coded
from automl.problems.related.columns import as_dates, read_keys, read_moments
from automl.problems.related.join import Askers, Join
from automl.problems.related.lists import ListColumn
from automl.problems.related.matching import Match
from automl.problems.related.related import fresh_tables
from automl.problems.related.rows import Values
from automl.problems.related.summary import prefixed
from automl.storable import storable


@storable("joins")
@dataclass(frozen=True)
class Joins:
    joins: tuple[Join, ...]
    lists: tuple[ListColumn, ...]
    time: Column | None
    matches: tuple[Match, ...] = ()

    def with_nested(self) -> Iterator[Join]:
        return (nested for join in self.joins for nested in join.with_nested())

    def refreshed(self, tables: Any) -> Self:
        given = fresh_tables(tables, {join.name: join.on for join in self.with_nested()})
        return replace(self, joins=tuple(join.refreshed(given) for join in self.joins))

    def keeping(self, names: set[str]) -> Self:
        """With copies of these tables only."""

        def kept(join: Join) -> Join:
            return replace(
                join, rows=join.rows if join.name in names else None, joins=tuple(map(kept, join.joins))
            )

        return replace(self, joins=tuple(map(kept, self.joins)))

    def askers(self, join: Join, frame: Frame) -> Askers:
        times = read_moments(self.time, frame, "time column")
        keys = read_keys(join.parent_keys, frame, f"key for the table {join.name!r}:")
        return Askers(keys, times, row_count(frame))

    def columns_for(self, frame: Frame) -> Frame:
        made: dict[str, Values] = {}
        for column in self.lists:
            made |= column.features(frame)
        matches = {match.table: match for match in self.matches}
        for join in self.joins:
            made |= join.features(askers := self.askers(join, frame))
            if join.name in matches and (doubt := matches[join.name].staleness(join, askers)):
                warnings.warn(doubt, AutoMLWarning, stacklevel=2)
        return {name: _cells(values, self._looked_up.get(name)) for name, values in made.items()}

    def kinds_of(self, made: Frame) -> dict[Name, Kind]:
        """Inferred again, "id.income" would be an identifier, and a category of digits a number."""
        kinds: dict[Name, Kind] = {}
        for name, cells in made.items():
            column = self._looked_up.get(str(name))
            if column is None:
                kinds[name] = "number" if cells.dtype.kind == "f" else "category"
            elif column.kind != "text" or column.reason == DECLARED:  # once repeated, texts may be a category
                kinds[name] = column.kind
        return kinds

    def spelled_as(self, schema: Schema) -> Self:
        """Reads the main table's dates as its schema does, which knows how their file wrote them."""

        def spelled(column: Column) -> Column:
            return own if column.kind == (own := schema[column.name]).kind == "datetime" else column

        joins = (replace(join, parent_keys=tuple(map(spelled, join.parent_keys))) for join in self.joins)
        return replace(self, joins=tuple(joins), time=self.time and spelled(self.time))

    @cached_property
    def _looked_up(self) -> dict[str, Column]:
        """The columns that come as they are in their tables, by their new names."""

        def within(join: Join) -> dict[str, Column]:
            columns = {str(column.name): column for column in join.columns}
            for inner in join.joins:
                columns |= within(inner)
            return {} if join.summary else prefixed(join.name, columns)

        return {name: column for join in self.joins for name, column in within(join).items()}


def _cells(values: Values, column: Column | None) -> Cells:
    if isinstance(values, Coded):
        return values.cells()
    return as_dates(values) if column and column.kind == "datetime" else np.asarray(values)


@storable("joined_schema")
@dataclass(frozen=True, repr=False)
class JoinedSchema(Schema):
    joins: Joins
    made: tuple[str, ...]
    """The names of the columns that come from the joins."""

    @cached_property
    def given(self) -> Schema:
        """The main table's own columns."""
        made = set(self.made)
        return Schema(tuple(column for column in self if column.name not in made))

    def read(self, data: Any, target: Name | None = None) -> Frame:
        """Rows that already have the joined columns stay as they are."""
        frame = self.given.read(data, target)
        if self._needed <= frame.keys():
            return frame
        made = self.joins.columns_for(frame)
        return frame | {name: made[name] for name in self.made}

    @cached_property
    def _needed(self) -> frozenset[str]:
        return frozenset(name for name in self.made if self[name].kind != "ignore")


def own_columns(schema: Schema) -> Schema:
    return schema.given if isinstance(schema, JoinedSchema) else schema


def with_tables(schema: Schema, tables: Any) -> Schema:
    """With fresh versions of some of its tables."""
    if tables is None or (isinstance(tables, list | tuple | Mapping) and not tables):
        return schema
    if not isinstance(schema, JoinedSchema):
        raise InputError("This model was fitted without related tables, so it has no use for them.")
    return replace(schema, joins=schema.joins.refreshed(tables))
