"""Adds the related tables' columns to the training rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from automl.data import Dataset, Roles, Schema, prepare
from automl.data.again import prepare_again
from automl.data.column import Kind
from automl.data.frames import Cells, Frame, Name, find, listed
from automl.errors import InputError
from automl.problems.related.lists import list_columns
from automl.problems.related.planning import Planner
from automl.problems.related.related import as_list, names_of
from automl.problems.related.schema import JoinedSchema, Joins, with_tables
from automl.problems.related.source import Source
from automl.problems.related.timing import Clock

MOST_COLUMNS = 10_000
_KEPT_BYTES = 50 * 2**20


class Joining:
    """One use of `prepare`, with the joins that it led to."""

    def __init__(self, tables: Any, roles: Roles, gap: object) -> None:
        self._tables, self._gap = as_list(tables), gap
        self.has_tables = bool(self._tables)
        self._names = names_of(self._tables)
        declared = roles.column_types if isinstance(roles.column_types, Mapping) else {}
        prefixes = tuple(f"{name}." for name in self._names.values())
        self._of_made = {key: kind for key, kind in declared.items() if str(key).startswith(prefixes)}
        own = {key: kind for key, kind in declared.items() if key not in self._of_made}
        self._roles = replace(roles, column_types=own) if self._of_made else roles
        self._joins: Joins | None = None
        self._made: tuple[str, ...] = ()

    def prepare(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        dataset = prepare(X, y, self._roles, sample_weight, extend=self._extended)
        if not self._joins:
            return dataset
        joins, planner = self._joins.spelled_as(dataset.schema), self._planner
        tables = {join.name: join.table for join in joins.with_nested()}
        kept = {
            name
            for table, name in self._names.items()
            if table.keep or (table.keep is None and tables[name].nbytes <= _KEPT_BYTES)
        }
        reasons: dict[Name, str] = dict.fromkeys(self._made, "made from a table or from lists")
        reasons |= {column.name: "lists, summarised" for column in joins.lists}
        columns = [replace(c, reason=reasons[c.name]) if c.name in reasons else c for c in dataset.schema]
        notes = [*planner.notes, *(match.note() for match in joins.matches)]
        notes += [f"Summarised the lists in {listed(column.name for column in joins.lists)}."] * bool(
            joins.lists
        )
        shortfalls = filter(None, (match.shortfall() for match in joins.matches))
        return replace(
            dataset,
            schema=JoinedSchema(tuple(columns), joins.keeping(kept), self._made, keys=dataset.table.keys),
            notes=(*dataset.notes, *notes),
            warnings=(*dataset.warnings, *planner.warnings, *shortfalls),
        )

    def _extended(
        self, frame: Frame, target: Name, kinds: dict[Name, Kind]
    ) -> tuple[Frame, dict[Name, Kind]]:
        roles = self._roles
        lists = list_columns(frame, [*kinds, *roles.column_names])
        if not self._tables and not lists:
            return frame, kinds
        for table in self._tables:
            if str(target) in (str(left) for left, _ in table.pairs):
                raise InputError(f"The target {target!r} cannot be a key: it is unknown at prediction time.")
        clock = None
        if roles.time is not None and self._tables:
            time = find(frame, roles.time, "time column")
            clock = Clock.of(time, frame[time], kinds.get(time) == "datetime", self._gap)
        self._planner = planner = Planner(self._names, target, clock)
        outlines = tuple(planner.outline(table, Source(frame, kinds)) for table in self._tables)
        is_timed = any(nested.time for join in outlines for nested in join.with_nested())
        joins = Joins(outlines, lists, clock.column if clock and is_timed else None)
        fitted = tuple(planner.fitted(join, joins.askers(join, frame)) for join in outlines)
        joins = replace(joins, joins=fitted)
        self._refuse_too_many(joins.columns_for({name: cells[:0] for name, cells in frame.items()}))
        if not clock:
            self._refuse_unsure_times(joins, frame, kinds)

        made = self._chosen(joins.columns_for(frame), frame)
        self._joins, self._made = replace(joins, matches=tuple(planner.matches)), tuple(map(str, made))
        summarised: dict[Name, Kind] = {column.name: "ignore" for column in lists}
        return frame | made, kinds | summarised | joins.kinds_of(made)

    def _chosen(self, made: Frame, frame: Frame) -> Frame:
        if taken := [name for name in made if name in frame]:
            raise InputError(
                f"The column {taken[0]!r} has the name of one made from a related table. Rename it."
            )
        ignored = {find(made, name, "column in column_types"): kind for name, kind in self._of_made.items()}
        if any(str(kind).lower() != "ignore" for kind in ignored.values()):
            raise InputError("A made column can only be ignored. Set kinds in Related(..., column_types=).")
        return {name: cells for name, cells in made.items() if name not in ignored and _varies(cells)}

    def _refuse_unsure_times(self, joins: Joins, frame: Frame, kinds: dict[Name, Kind]) -> None:
        """Both tables have dates, and nobody has said whether later rows may be used."""
        unsure = {name for table, name in self._names.items() if not table.known and table.order is None}
        summaries = [join for join in joins.with_nested() if join.name in unsure and join.summary]
        dated = [
            join.name
            for join in summaries
            if any(column and column.kind == "datetime" for column in (join.order, *join.columns))
        ]
        dates = Source(frame, kinds).dates() if dated else []
        if dates:
            raise InputError(
                f"The table {dated[0]!r} has dates, and so has the main table, so some of its rows may come "
                f"after what is predicted. Pass time={dates[0]!r} to use only earlier rows, or "
                "Related(..., known=True) to use them all."
            )

    @staticmethod
    def _refuse_too_many(made: Frame) -> None:
        if len(made) > MOST_COLUMNS:
            raise InputError(
                f"The related tables and lists would make {len(made):,} columns, and the limit is "
                f"{MOST_COLUMNS:,}. Leave some of their columns out with column_types."
            )


def _varies(cells: Cells) -> bool:
    values = cells.codes if hasattr(cells, "codes") else cells
    return not np.array_equal(values[1:], values[:-1], equal_nan=True)


def prepare_refit(schema: Schema, X: Any, y: Any, roles: Roles, sample_weight: Any, tables: Any) -> Dataset:
    """The same joins and columns, from fresh versions of the tables where they are given."""
    fresh = with_tables(schema, tables)
    dataset = prepare_again(fresh, X, y, roles, sample_weight)
    if not (isinstance(schema, JoinedSchema) and isinstance(fresh, JoinedSchema)):
        return dataset
    joins = fresh.joins.keeping({join.name for join in schema.joins.with_nested() if join.rows})
    joined = JoinedSchema(dataset.schema.columns, joins, schema.made, keys=dataset.table.keys)
    return replace(dataset, schema=joined)
