"""Decides how each related table is joined, from the rows that training may use."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from automl.arrays import Floats, Ints
from automl.data.column import Column, Kind
from automl.data.files.header import name_key
from automl.data.files.reading import Reading
from automl.data.files.table_file import as_file
from automl.data.frames import Frame, Name, as_frame, row_count, take
from automl.data.roles import Roles, declared_kinds
from automl.errors import InputError
from automl.features.sampling import spread
from automl.problems.related.blocks import blocks
from automl.problems.related.coded import Coded
from automl.problems.related.columns import key_column, located, read_numbers, typed
from automl.problems.related.join import Askers, Join
from automl.problems.related.lists import list_columns
from automl.problems.related.matching import Match, check_match
from automl.problems.related.related import Related
from automl.problems.related.summary import Summary
from automl.problems.related.timing import Clock, Timing, recent_spans, timing_of

_SHOWN_LEVELS = 8
# In a series these only repeat its time, which the main table has.
_CALENDAR_PARTS = ("year", "month", "day", "hour", "minute")
_RECENT_ROWS = (4, 16)
# Values that one table's summaries may read, and the fewest rows that a summary is cut to.
_AFFORDABLE_VALUES, _FEWEST_ROWS = 60_000_000, 16
_NESTED_COLUMNS = 10
_SAMPLED_ASKERS, _SAMPLED_ROWS = 2000, 64


@dataclass(frozen=True)
class _Source:
    frame: Frame
    declared: Mapping[Name, Kind]
    spelled: Mapping[Name, Column]

    def columns(self, frame: Frame) -> dict[Name, Column]:
        """A column that was converted on reading remembers how its file wrote it."""
        return {
            name: self.spelled[name] if name in self.spelled and self.spelled[name].kind == c.kind else c
            for name, c in typed(frame, self.declared).items()
        }


@dataclass
class Planner:
    names: Mapping[Related, str]
    target: Name
    clock: Clock | None
    matches: list[Match] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def outline(self, related: Related, parent: Frame, *, nested: bool = False) -> Join:
        """The join with its table, but for the settings that depend on who asks."""
        name, source = self.names[related], self._read(related)
        frame, what = source.frame, f"column of the table {name!r}:"
        pairs = {
            located(parent, left, f"key for the table {name!r}:"): located(frame, right, what)
            for left, right in related.pairs
        }
        clock = self.clock
        as_of = None if nested or not clock else pairs.pop(clock.column.name, None)
        timing = timing_of(
            related, name, frame, source.columns, list(pairs.values()), as_of, clock, self.target
        )
        self.warnings += timing.warnings
        usable = _usable(frame, timing, clock)
        if not row_count(usable):
            raise InputError(
                f"No row of the table {name!r} is earlier than any row of the main table. If it is known in "
                "advance, pass known=True."
            )
        joins = tuple(self.outline(table, usable, nested=True) for table in related.tables)
        described = self._described(name, usable, {*pairs.values(), *timing.names}, timing, as_of is not None)
        lists = list_columns(described, source.declared)
        columns = source.columns({n: c for n, c in described.items() if n not in [lc.name for lc in lists]})
        join = Join(
            name,
            tuple(str(left) for left, _ in related.pairs),
            tuple(key_column(left, parent[left]) for left in pairs),
            tuple(key_column(right, usable[right]) for right in pairs.values()),
            timing.time,
            timing.order,
            tuple(column for column in columns.values() if column.kind != "ignore"),
            lists,
            related.known,
            timing.delay,
            joins=joins,
        )
        return _completed(join, frame, usable, is_series=as_of is not None, clock=clock)

    def fitted(self, join: Join, askers: Askers, multiple: float = 1, *, nested: bool = False) -> Join:
        """`askers` stand for a `multiple` as many."""
        groups, starts, stops = join.ranges(askers)
        self.matches.append(check_match(join, askers, groups, stops > starts, nested=nested))
        if not join.summary:
            starts = np.maximum(starts, stops - 1)
        distinct, _ = join.distinct(starts, stops, askers.times)
        starts, stops = starts[distinct], stops[distinct]
        if summary := join.summary:
            rows = join.table
            join = replace(join, most_rows=_most_rows(join, starts, stops, multiple))
            starts = join.shortened(starts, stops)
            if join.order:
                join = replace(join, summary=summary.for_sequences(rows.values, rows.order, starts, stops))
        joins = []
        for number, inner in enumerate(join.joins):
            times = None if askers.times is None else askers.times[distinct]
            some = _some_askers(join, number, starts, stops, times)
            share = float((stops - starts).sum()) / max(some.count, 1)
            joins.append(self.fitted(inner, some, multiple * share, nested=True))
        return replace(join, joins=tuple(joins))

    def _read(self, related: Related) -> _Source:
        roles, file = Roles(column_types=related.column_types), as_file(related.table)
        reading = (
            Reading(file, [*roles.column_names, *(right for _, right in related.pairs)]) if file else None
        )
        frame = reading.whole() if reading else as_frame(related.table)
        if not row_count(frame):
            raise InputError(f"The table {self.names[related]!r} has no rows or no columns.")
        declared = declared_kinds(frame, roles)
        if not reading:
            return _Source(frame, declared, {})
        frame, spelled = reading.typed(frame, declared)
        self.notes += reading.source.notes
        self.warnings += reading.source.warnings
        return _Source(frame, declared, spelled)

    def _described(
        self, name: str, frame: Frame, structural: set[Name], timing: Timing, is_series: bool
    ) -> Frame:
        """The columns to make features of. Only from earlier rows may the target be among them."""
        columns = {
            key: cells
            for key, cells in frame.items()
            if key not in structural and not (is_series and str(key).lower() in _CALENDAR_PARTS)
        }
        targets = (
            [] if timing.is_strict else [key for key in columns if name_key(key) == name_key(self.target)]
        )
        for key in targets:
            self.notes.append(f"Left out {key!r} of the table {name!r}: it is named like the target.")
        return {key: cells for key, cells in columns.items() if key not in targets}


def _usable(frame: Frame, timing: Timing, clock: Clock | None) -> Frame:
    """Rows after the last training row must not shape the model, not even its choice of columns."""
    if not (timing.time and clock):
        return frame
    times = read_numbers(timing.time, frame[timing.time.name]) + timing.delay
    rows = np.flatnonzero(times < clock.last if timing.is_strict else times <= clock.last)
    return {name: take(cells, rows) for name, cells in frame.items()}


def _completed(join: Join, frame: Frame, usable: Frame, *, is_series: bool, clock: Clock | None) -> Join:
    """A look-up if each key has one row, or one at each time in a series; else a summary."""
    keys = replace(join, columns=(), lists=(), joins=()).read(usable)
    if is_series and not keys.repeats_moments:
        join = replace(join, recent=_RECENT_ROWS)
    elif keys.repeated_key is not None:
        rows = replace(join, summary=Summary({}, (), False, None)).read(usable)
        summary = Summary.fit(rows.values, _SHOWN_LEVELS, chronological=bool(join.time or join.order))
        spans = recent_spans(rows, clock) if join.time and clock else ()
        join = replace(join, summary=summary, spans=spans)
        if rows.count and row_count(usable) == row_count(frame):
            return replace(join, rows=rows)
    if not join.summary and join.order:  # with one row for each key, it is a value like any other
        join = replace(join, order=None, columns=(*join.columns, join.order))
    return replace(join, rows=join.read(frame))


def _most_rows(join: Join, starts: Ints, stops: Ints, multiple: float) -> int | None:
    """Histories overlap, so reading each in full would take time in the square of their length."""
    lengths, columns = stops - starts, len(join.table.values) + 1 + _NESTED_COLUMNS * len(join.joins)
    each_row_once = pd.Series(lengths).groupby(starts).max().sum()
    affordable = max(_AFFORDABLE_VALUES / columns, 2 * each_row_once)
    most = _FEWEST_ROWS
    while most < lengths.max(initial=0) and multiple * np.minimum(lengths, 2 * most).sum() <= affordable:
        most *= 2
    return most if most < lengths.max(initial=0) else None


def _some_askers(join: Join, number: int, starts: Ints, stops: Ints, times: Floats | None) -> Askers:
    some = spread(len(starts), _SAMPLED_ASKERS)
    parts = [
        join.on_behalf(number, block, None if times is None else times[some][block.ranges])
        for block in blocks(np.maximum(starts[some], stops[some] - _SAMPLED_ROWS), stops[some])
    ]
    keys = [
        Coded(same[0].values, np.concatenate([key.codes for key in same]))
        for same in zip(*(part.keys for part in parts), strict=True)
    ]
    repeated = [part.times for part in parts if part.times is not None]
    return Askers(keys, np.concatenate(repeated) if repeated else None, sum(part.count for part in parts))
