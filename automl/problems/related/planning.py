"""Decides how each related table is joined, from the rows that training may use."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints
from automl.data.checks import two_spellings_warning
from automl.data.files.header import name_key
from automl.data.frames import Frame, Name, take
from automl.errors import InputError
from automl.features.sampling import spread
from automl.problems.related.blocks import blocks
from automl.problems.related.coded import Coded
from automl.problems.related.columns import located, read_moments, summable
from automl.problems.related.join import Askers, Join
from automl.problems.related.lists import list_columns
from automl.problems.related.matching import Match, check_match
from automl.problems.related.related import Related
from automl.problems.related.source import Source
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


@dataclass
class Planner:
    names: Mapping[Related, str]
    target: Name
    clock: Clock | None
    matches: list[Match] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def outline(self, related: Related, parent: Source, *, nested: bool = False) -> Join:
        """The join with its table, but for the settings that depend on who asks."""
        name, clock = self.names[related], self.clock
        source = Source.read(related, name)
        pairs = {
            located(parent.frame, left, f"key for the table {name!r}:"): located(
                source.frame, right, f"column of the table {name!r}:"
            )
            for left, right in related.pairs
        }
        as_of = None if nested or not clock else pairs.pop(clock.column.name, None)
        timing = timing_of(related, name, source, list(pairs.values()), as_of, clock, self.target)
        self.notes += source.notes
        self.warnings += [*source.warnings, *timing.warnings]
        usable = replace(source, frame=self._usable(name, source.frame, timing))
        joins = tuple(self.outline(table, usable, nested=True) for table in related.tables)
        structural = {*pairs.values(), *timing.names}
        described = self._described(name, usable.frame, structural, timing, as_of is not None)
        lists = list_columns(described, source.declared)
        for column in lists:
            del described[column.name]
        join = Join(
            name,
            tuple(str(left) for left, _ in related.pairs),
            tuple(map(parent.key, pairs)),
            tuple(map(usable.key, pairs.values())),
            timing.time,
            timing.order,
            source.columns(described),
            lists,
            related.known,
            timing.delay,
            joins=joins,
            zone=timing.zone,
        )
        return self._completed(join, source.frame, timing, is_series=as_of is not None)

    def fitted(self, join: Join, askers: Askers, multiple: float = 1, *, nested: bool = False) -> Join:
        """`askers` stand for a `multiple` as many."""
        groups, starts, stops = join.ranges(askers)
        self.matches.append(check_match(join, askers, groups, stops > starts, nested=nested))
        keys = {column.name: key.values for column, key in zip(join.keys, join.table.keys, strict=True)}
        if warning := two_spellings_warning(keys):
            self.warnings.append(f"In the table {join.name!r}: {warning}")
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

    def _is_usable(self, times: Floats, timing: Timing) -> Array:
        """Rows after the last training row must not shape the model, not even its choice of columns."""
        assert self.clock
        return times + timing.delay < self.clock.last if timing.is_strict else times <= self.clock.last

    def _usable(self, name: str, frame: Frame, timing: Timing) -> Frame:
        if (times := read_moments(timing.time, frame, "time column", timing.zone)) is None:
            return frame
        if not len(rows := np.flatnonzero(self._is_usable(times, timing))):
            raise InputError(
                f"No row of the table {name!r} is earlier than any row of the main table. If it is known in "
                "advance, pass known=True."
            )
        return {key: take(cells, rows) for key, cells in frame.items()}

    def _completed(self, join: Join, frame: Frame, timing: Timing, *, is_series: bool) -> Join:
        """A look-up if each key has one row, or one at each time in a series; else a summary."""
        rows = usable = join.read(frame)
        if rows.times is not None and not (is_usable := self._is_usable(rows.times, timing)).all():
            usable = rows.take(np.flatnonzero(is_usable))
        if is_series and not usable.repeats_moments:
            join = replace(join, recent=_RECENT_ROWS)
        elif usable.repeated_key is not None:
            values = summable(usable.values, join.columns)
            return replace(
                join,
                summary=Summary.fit(values, _SHOWN_LEVELS, chronological=bool(join.time or join.order)),
                spans=recent_spans(usable, self.clock) if self.clock else (),
                rows=replace(rows, values=summable(rows.values, join.columns)),
            )
        if join.order:  # with one row for each key, it is a value like any other
            join = replace(join, order=None, columns=(*join.columns, join.order))
            rows = join.read(frame)
        return replace(join, rows=rows)

    def _described(
        self, name: str, frame: Frame, structural: set[Name], timing: Timing, is_series: bool
    ) -> Frame:
        """The columns to make features of. Only from earlier rows may the target be among them."""
        columns = {
            key: cells
            for key, cells in frame.items()
            if key not in structural and not (is_series and str(key).lower() in _CALENDAR_PARTS)
        }
        # A guessed time may be when a row was made, such as a signing up, and not when its target was known.
        if timing.is_strict and not timing.is_guessed:
            return columns
        advice = " To use its earlier values, name the table's time." * timing.is_guessed
        for key in [key for key in columns if name_key(key) == name_key(self.target)]:
            self.notes.append(f"Left out {key!r} of the table {name!r}: it is named like the target.{advice}")
            del columns[key]
        return columns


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
