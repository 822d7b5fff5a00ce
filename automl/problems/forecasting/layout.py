"""Which column of a user's table is what, and how its rows are read."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from automl.arrays import Floats, Ints
from automl.data import Column, Roles
from automl.data.dates import has_date_dtype
from automl.data.files.reading import read_file
from automl.data.files.table_file import as_file
from automl.data.frames import Cells, Frame, Name, as_frame, factorize, find, is_missing, listed, row_count
from automl.data.inference import declare_column, infer_column
from automl.data.levels import level_name
from automl.data.roles import declared_kinds, guess_target
from automl.data.row_roles import read_times
from automl.errors import InputError
from automl.problems.forecasting.clock import Clock, NumberClock
from automl.problems.forecasting.frequency import find_clock
from automl.problems.forecasting.panel import Key, Observations
from automl.problems.forecasting.time_forms import are_compact_dates, check_zone, form_of, in_form, zone_of
from automl.storable import storable


def read_frame(
    data: Any, as_written: Iterable[Name], fitted: Iterable[Column] = (), names: Iterable[object] = ()
) -> Frame:
    """A DataFrame's index counts as columns, since that is where time often is."""
    if file := as_file(data):
        return read_file(file, [*fitted, *(Column(name, "category", "") for name in as_written)], names=names)
    if isinstance(data, pd.Series):
        data = data.to_frame()
    if isinstance(data, pd.DataFrame):
        if isinstance(data.index, pd.DatetimeIndex | pd.PeriodIndex) and data.index.name is None:
            data = data.rename_axis("time")
        if levels := [name for name in data.index.names if name is not None and name not in data.columns]:
            data = data.reset_index(levels)
    return as_frame(data)


@storable("forecast_layout")
@dataclass(frozen=True)
class Layout:
    target: Column
    time: Column
    clock: Clock
    series: tuple[Column, ...]
    known: tuple[Column, ...]
    lagged: tuple[Column, ...]
    ignored: tuple[Column, ...]
    time_form: str = ""
    """The dtype of a time column of periods or durations."""

    @classmethod
    def of(cls, frame: Frame, roles: Roles, series: Collection[Name], known: Collection[Name]) -> Self:
        if not row_count(frame):
            raise InputError("The data has no rows or no columns, so there is nothing to learn from.")
        kinds, rows = declared_kinds(frame, roles), np.arange(row_count(frame))
        time = _only_dates(frame) if roles.time is None else find(frame, roles.time, "time column")
        series = [find(frame, name, "series column") for name in series]
        known = [find(frame, name, "known column") for name in known]
        others = {name: cells for name, cells in frame.items() if name not in (time, *series, *known)}
        target = (
            _likely_target(others) if roles.target is None else find(frame, roles.target, "target column")
        )
        if len(set(named := [target, time, *series, *known])) < len(named):
            twice = next(name for name in named if named.count(name) > 1)
            raise InputError(f"Column {twice!r} is named twice among target, time, series and known.")

        def covariate(name: Name) -> Column:
            if name in kinds:
                column = declare_column(name, frame[name], kinds[name])
            else:
                column = infer_column(name, frame[name], rows, keep_identifier=name in known)
            unusable = column.kind in ("datetime", "text")
            return Column(name, "ignore", "dates and text are not used in forecasts") if unusable else column

        covariates = [covariate(name) for name in (*known, *others) if name != target]
        used = [column for column in covariates if column.kind != "ignore"]
        distinct = frame[time][np.unique(factorize(frame[time])[0], return_index=True)[1]]
        if any(map(is_missing, distinct)):
            read_times(time, frame[time], kinds.get(time))  # for its error, which counts the rows
        moments, is_date = read_times(time, distinct, kinds.get(time))
        if not is_date and time not in kinds and are_compact_dates(time, moments):
            moments, is_date = read_times(time, distinct, "datetime")
        return cls(
            replace(declare_column(target, frame[target], "number"), reason="the target"),
            replace(declare_column(time, distinct, "datetime" if is_date else "number"), reason="the time"),
            find_clock(time, np.unique(moments), is_date, zone_of(frame[time])),
            tuple(replace(declare_column(n, frame[n], "category"), reason="names a series") for n in series),
            tuple(replace(column, reason="known in advance") for column in used if column.name in known),
            tuple(replace(column, reason="used lagged") for column in used if column.name not in known),
            tuple(column for column in covariates if column.kind == "ignore"),
            form_of(frame[time]),
        )

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.time, *self.series, *self.known, *self.lagged, *self.ignored)

    def frame(self, data: Any) -> Frame:
        """New data. A file is read as the training rows were."""
        # Converting a file's times would lose whether they had a zone.
        as_written = (*self.series, self.time) if self.clock.zone else self.series
        fitted = [c for c in (self.target, self.time, *self.known, *self.lagged) if c not in as_written]
        return read_frame(data, [column.name for column in as_written], fitted)

    def history(self, frame: Frame) -> Observations:
        return self._read(frame, "history", (*self.known, *self.lagged), self.target)

    def future(self, frame: Frame) -> Observations:
        """Only the known columns are read."""
        return self._read(frame, "future", self.known, None)

    def times(self, ticks: Ints) -> Any:
        return in_form(self.clock.times(ticks), self.time_form)

    def spelled(self, tick: int) -> str:
        return str(self.times(np.array([tick]))[0]).removesuffix(" 00:00:00")

    def naming(self, key: Key, tick: int) -> str:
        """For a message, as in "store=3, date=2024-05-01"."""
        pairs = [f"{column.name}={value!r}" for column, value in zip(self.series, key, strict=True)]
        return ", ".join([*pairs, f"{self.time.name}={self.spelled(tick)}"])

    def _read(
        self, frame: Frame, what: str, covariates: tuple[Column, ...], target: Column | None
    ) -> Observations:
        cells = {str(name): column for name, column in frame.items()}
        needed = (self.time, *self.series, *covariates, *([target] if target else []))
        if absent := [column.name for column in needed if str(column.name) not in cells]:
            raise InputError(f"The {what} lacks {listed(absent)}, which the forecaster needs.")
        rows = Observations(
            *_series([cells[str(column.name)] for column in self.series], row_count(frame)),
            self._ticks(cells[str(self.time.name)]),
            _finite(target.numbers(cells[str(target.name)])) if target else None,
            {str(column.name): column.encode(cells[str(column.name)]) for column in covariates},
        )
        if (repeated := pd.DataFrame({"series": rows.series, "tick": rows.ticks}).duplicated()).any():
            row = int(repeated.argmax())
            raise InputError(
                f"More than one row has {self.naming(rows.keys[rows.series[row]], rows.ticks[row])}, and "
                f"{int(repeated.sum()):,} in all repeat a period. Combine them, name every column that tells "
                "series apart in series=, or give local times their time zone."
            )
        return rows

    def _ticks(self, cells: Cells) -> Ints:
        name = self.time.name
        check_zone(name, cells, self.clock.zone)
        read = self.time.numbers if isinstance(self.clock, NumberClock) else self.time.encode
        codes, moments = pd.factorize(_finite(read(cells)))
        if (codes < 0).any():
            raise InputError(f"The time column {name!r} is missing in {np.sum(codes < 0):,} rows.")
        ticks = self.clock.ticks(moments)
        if 2 * (between := self.clock.between(moments)).sum() > len(moments):
            raise InputError(
                f"The times in {name!r} fall between the periods, which come {self.clock}, as at "
                f"{self.spelled(ticks[between][0])}. Move them onto those."
            )
        return ticks[codes]


def _finite(numbers: Any) -> Floats:
    floats = numbers.astype(np.float64)
    return np.where(np.isfinite(floats), floats, np.nan)


def _likely_target(others: Frame) -> Name:
    """A lone column is the target, even if it climbs like an identifier."""
    return next(iter(others)) if len(others) == 1 else guess_target(others)[0]


def _only_dates(frame: Frame) -> Name:
    dated = [
        name
        for name, cells in frame.items()
        if has_date_dtype(cells) or isinstance(cells.dtype, pd.PeriodDtype)
    ]
    if len(dated) != 1:
        raise InputError(f"Cannot tell which of {listed(frame)} is the time. Name it with time=.")
    return dated[0]


def _series(columns: list[Cells], n_rows: int) -> tuple[tuple[Key, ...], Ints]:
    """The distinct keys in sorted order, and each row's. 7 and "7" are one key."""
    series, parts = np.zeros(n_rows, np.int64), []
    for cells in columns:
        codes, values = factorize(cells)
        plain = [v if isinstance(v, str | int | float) else level_name(v) for v in values] + [None]
        order = [((0, v) if isinstance(v, int | float) else (1, level_name(v))) for v in plain]
        ranks: dict[str, int] = {}
        for index in sorted(range(len(plain)), key=order.__getitem__):
            ranks.setdefault(level_name(plain[index]), len(ranks))
        ranked = np.array([ranks[level_name(value)] for value in plain])[codes]
        series = pd.factorize(series * len(ranks) + ranked, sort=True)[0]
        parts.append((codes, plain))
    example = np.zeros(series.max(initial=-1) + 1, np.int64)
    example[series] = np.arange(n_rows)
    return tuple(tuple(plain[codes[row]] for codes, plain in parts) for row in example), series
