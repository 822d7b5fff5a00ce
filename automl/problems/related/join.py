"""One fitted join: how to read a related table, and the columns that it adds to each main row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from automl.arrays import Floats, Ints
from automl.data.column import Column
from automl.data.frames import Frame, row_count
from automl.errors import InputError
from automl.problems.related.blocks import Block, Sample, over_ranges
from automl.problems.related.coded import Coded, picked
from automl.problems.related.columns import read_keys, read_moments, read_values, summable
from automl.problems.related.lists import ListColumn
from automl.problems.related.rows import Rows, Values, taken
from automl.problems.related.source import read_table
from automl.problems.related.summary import Summary, prefixed
from automl.storable import storable


@dataclass(frozen=True)
class Askers:
    """The rows that want features: the main table's, or those of a parent table on their behalf."""

    keys: Sequence[Coded]
    times: Floats | None
    """The main rows' times, however deep the table lies."""
    count: int


@storable("join")
@dataclass(frozen=True)
class Join:
    name: str
    on: tuple[str, ...]
    """As the user gave it, in the parent table's names."""
    parent_keys: tuple[Column, ...]
    keys: tuple[Column, ...]
    time: Column | None
    """Present where a row is usable only from its time on."""
    order: Column | None
    columns: tuple[Column, ...]
    lists: tuple[ListColumn, ...]
    inclusive: bool
    """Whether a row of the main row's very time is usable."""
    delay: float
    summary: Summary | None = None
    """Without one, the latest row is looked up."""
    most_rows: int | None = None
    """The latest so many rows are summarised."""
    spans: tuple[tuple[str, float], ...] = ()
    """Recent periods, each with its name."""
    recent: tuple[int, ...] = ()
    """A look-up in a series also gives the means of so many of its latest rows."""
    joins: tuple["Join", ...] = ()
    rows: Rows | None = None
    zone: str = ""
    """The main table's time zone, where this one is dated by the day."""

    def with_nested(self) -> Iterator["Join"]:
        yield self
        for join in self.joins:
            yield from join.with_nested()

    def refreshed(self, tables: Mapping[str, Any]) -> Self:
        rows = self.rows
        if self.name in tables:
            keys = (*self.keys, *(key for join in self.joins for key in join.parent_keys))
            fitted = (*(key for key in keys if key.kind == "datetime"), *self.columns, self.time, self.order)
            rows = self.read(read_table(tables[self.name], filter(None, fitted)))
        return replace(self, rows=rows, joins=tuple(join.refreshed(tables) for join in self.joins))

    def read(self, frame: Frame) -> Rows:
        what = f"column of the table {self.name!r}:"
        time, order = read_moments(self.time, frame, what, self.zone), read_moments(self.order, frame, what)
        values = read_values(self.columns, frame, what)
        values = summable(values, self.columns) if self.summary else values
        for column in self.lists:
            values |= column.features(frame)
        links = tuple(read_keys(join.parent_keys, frame, what) for join in self.joins)
        return Rows(read_keys(self.keys, frame, what), time, order, values, links, row_count(frame)).sorted()

    @property
    def table(self) -> Rows:
        if self.rows is None:
            raise InputError(
                f"The model keeps no copy of the table {self.name!r}. Pass it, {self.how_to_pass}."
            )
        return self.rows

    @property
    def how_to_pass(self) -> str:
        return f"as in tables={{{self.name!r}: ...}} or --table {self.name}=FILE"

    def ranges(self, askers: Askers) -> tuple[Ints, Ints, Ints]:
        """Each asker's group, and where its usable rows start and stop."""
        groups = self.table.groups_of(askers.keys, askers.count)
        return groups, self.table.starts(groups), self._stops(groups, askers.times)

    def features(self, askers: Askers, *, brief: bool = False) -> dict[str, Values]:
        groups, starts, stops = self.ranges(askers)
        latest = np.where(stops > starts, stops - 1, -1)
        made: dict[str, Values] = {}
        if self.table.times is not None and askers.times is not None:
            is_taken = not self.summary and "recency" in self.table.values
            made["recency_of_row" if is_taken else "recency"] = askers.times - picked(
                self.table.times, latest
            )
        if self.summary:
            made["count"] = (stops - starts).astype(np.float64)
            made |= self._summarised(self.summary, askers, groups, starts, stops, brief)
        else:
            made = self._looked_up(askers, starts, latest) | made
        return prefixed(self.name, made)

    def _stops(self, groups: Ints, times: Floats | None, earlier_by: float = 0.0) -> Ints:
        before = None if self.time is None or times is None else times - self.delay - earlier_by
        return self.table.stops(groups, before, inclusive=self.inclusive)

    def _looked_up(self, askers: Askers, starts: Ints, latest: Ints) -> dict[str, Values]:
        rows = self.table
        if self.time is None and (row := rows.repeated_key) is not None:
            raise InputError(
                f"The table {self.name!r} had one row for each key in training, but now has several for "
                f"{shown_key(self.keys, rows.keys, row)}. Drop the extra ones, or fit again with them."
            )
        made = {name: taken(values, latest) for name, values in rows.values.items()}
        for length in self.recent:
            firsts = np.maximum(starts, latest + 1 - length)
            made |= _suffixed(self._means(firsts, np.maximum(latest + 1, firsts)), f"_of_last_{length}")
        for join, keys in zip(self.joins, rows.links, strict=True):
            made |= join.features(Askers([key.take(latest) for key in keys], askers.times, askers.count))
        return made

    def _summarised(
        self, summary: Summary, askers: Askers, groups: Ints, starts: Ints, stops: Ints, brief: bool
    ) -> dict[str, Values]:
        rows, firsts = self.table, self.shortened(starts, stops)
        distinct, again = self.distinct(firsts, stops, askers.times)
        times = None if askers.times is None else askers.times[distinct]

        def describe(block: Block) -> dict[str, Values]:
            own = summary.describe(block, rows.values, rows.order, brief=brief)
            return own | self._of_nested(block, None if times is None else times[block.ranges])

        found = over_ranges(describe, firsts[distinct], stops[distinct])
        suffix = f"_of_last_{self.most_rows}" if self.most_rows else ""
        made = {name + suffix: taken(values, again) for name, values in found.items()}
        for name, span in self.spans:
            since = self._stops(groups, askers.times, span)
            made[f"count_in_{name}"] = (stops - since).astype(np.float64)
            if not brief:
                made |= _suffixed(self._means(np.maximum(since, firsts), stops), f"_in_{name}{suffix}")
        return made

    def shortened(self, starts: Ints, stops: Ints) -> Ints:
        return np.maximum(starts, stops - self.most_rows) if self.most_rows else starts

    def distinct(self, starts: Ints, stops: Ints, times: Floats | None) -> tuple[Ints, Ints]:
        """One asker for each different answer, and which of them answers for each asker."""
        nested_in_time = times is not None and any(n.time for join in self.joins for n in join.with_nested())
        return _distinct_ranges(starts, stops, times if nested_in_time else None)

    def _means(self, starts: Ints, stops: Ints) -> dict[str, Values]:
        numbers = {str(column.name) for column in self.columns if column.kind == "number"}
        columns = {name: values for name, values in self.table.values.items() if name in numbers}
        distinct, again = _distinct_ranges(starts, stops, None)
        found = over_ranges(
            lambda block: {f"{name}.mean": Sample(block.of(x)).mean for name, x in columns.items()},
            starts[distinct],
            stops[distinct],
        )
        return {name: taken(values, again) for name, values in found.items()}

    def _of_nested(self, block: Block, times: Floats | None) -> dict[str, Values]:
        made: dict[str, Values] = {}
        for number, join in enumerate(self.joins):
            for name, values in join.features(self.on_behalf(number, block, times), brief=True).items():
                if not isinstance(values, Coded):
                    sample = Sample(np.full(block.positions.shape, np.nan))
                    sample.x[block.positions >= 0] = values
                    made |= prefixed(
                        name, {"mean": sample.mean, "sum": sample.total, "max": sample.quantile(1)}
                    )
        return made

    def on_behalf(self, number: int, block: Block, times: Floats | None) -> Askers:
        """The block's rows as askers of a nested table, each at the time of the main row that uses it."""
        is_row = block.positions >= 0
        rows = block.positions[is_row]
        repeated = None if times is None else times.repeat(is_row.sum(axis=1))
        return Askers([key.take(rows) for key in self.table.links[number]], repeated, len(rows))


def shown_key(columns: Sequence[Column], keys: Sequence[Coded], row: int) -> str:
    def shown(column: Column, key: Coded) -> str:
        if key.codes[row] < 0:
            return "a blank"
        (value,) = key.values[[key.codes[row]]].tolist()
        return str(pd.Timestamp(value, unit="s")) if column.kind == "datetime" else repr(value)[:60]

    return " and ".join(map(shown, columns, keys))


def _suffixed(made: Mapping[str, Values], suffix: str) -> dict[str, Values]:
    return {name + suffix: values for name, values in made.items()}


def _distinct_ranges(starts: Ints, stops: Ints, times: Floats | None) -> tuple[Ints, Ints]:
    again, seen = pd.factorize(np.where(stops > starts, starts * (stops.max(initial=0) + 1) + stops, -1))
    if times is not None:
        again, seen = pd.factorize(again + len(seen) * pd.factorize(times, use_na_sentinel=False)[0])
    distinct = np.empty(len(seen), np.int64)
    distinct[again] = np.arange(len(again))
    return distinct, again
