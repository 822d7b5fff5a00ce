"""From when a related table's rows may be used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from automl.data.column import Column
from automl.data.dates import has_date_dtype
from automl.data.files.header import name_key
from automl.data.frames import Cells, Name, listed
from automl.data.identifiers import is_date_name
from automl.data.inference import declare_column
from automl.data.numbers import has_number_dtype
from automl.data.row_roles import read_times
from automl.errors import InputError
from automl.problems.related.columns import located, read_numbers, zone_of
from automl.problems.related.related import Related
from automl.problems.related.rows import Rows
from automl.problems.related.source import Source
from automl.validation.gap import read_gap

_DAY = 86_400
_SPANS = {"1min": 60, "1h": 3600, "1d": _DAY, "7d": 7 * _DAY, "30d": 30 * _DAY, "365d": 365 * _DAY}
_MOST_SPANS = 3
_TIME_NAMES = ("ts", "datetime", "epoch", "unixtime", "year", "month", "week")


@dataclass(frozen=True)
class Clock:
    """The main table's time column."""

    column: Column
    last: float
    whole_days: bool
    zone: str
    gap: object

    @classmethod
    def of(cls, name: Name, cells: Cells, declared: bool, gap: object) -> Self:
        present = cells[~np.asarray(pd.isna(cells))]
        times, is_date = read_times(name, present, "datetime" if declared else None)
        column = declare_column(name, present, "datetime" if is_date else "number")
        return cls(column, times.max(initial=-np.inf), _whole_days(column, present), zone_of(cells), gap)

    @property
    def is_date(self) -> bool:
        return self.column.kind == "datetime"


@dataclass(frozen=True)
class Timing:
    time: Column | None
    order: Column | None
    is_strict: bool = False
    """Whether only earlier rows are used."""
    is_guessed: bool = False
    """Whether the time was chosen only for being the table's one column of dates."""
    delay: float = 0.0
    zone: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def names(self) -> list[Name]:
        return [column.name for column in (self.time, self.order) if column]


def timing_of(
    related: Related,
    name: str,
    source: Source,
    keys: Sequence[Name],
    as_of: Name | None,
    clock: Clock | None,
    target: Name,
) -> Timing:
    """`as_of` is the table's key that was paired with the main table's time."""
    frame, what = source.frame, f"column of the table {name!r}:"
    named, order = (
        None if key is None else located(frame, key, what) for key in (related.time, related.order)
    )
    if as_of is not None and named not in (None, as_of):
        raise InputError(
            f"The table {name!r} has two times: {as_of!r} in its key, and time={named!r}. Give one."
        )
    if not clock and not related.known and (named is not None or related.gap is not None):
        raise InputError(
            f"To use only earlier rows of the table {name!r}, the model needs time= too. To put its rows in "
            "sequence, pass order= instead."
        )
    sequence = None if order is None else source.moments(order)
    given = as_of if as_of is not None else named
    time = _time_column(name, source, keys, clock) if clock and given is None and not related.known else given
    if not clock or time is None or (related.known and as_of is None):
        if related.gap is not None:
            raise InputError(f"The table {name!r} has a gap, but no time. Name its time column with time=.")
        implied = [key for key in (source.dates() if named is None else [named]) if key not in keys]
        return Timing(None, sequence or (source.moments(implied[0]) if len(implied) == 1 else None))

    holds_target = name_key(target) in map(name_key, frame)
    gap = clock.gap if related.gap is None and holds_target and not related.known else related.gap
    timing = _against(clock, name, source, time, is_strict=not related.known)
    return replace(
        timing,
        order=sequence,
        is_guessed=given is None and name_key(time) != name_key(clock.column.name),
        delay=timing.delay + read_gap(gap, True, clock.is_date),
    )


def _time_column(name: str, source: Source, keys: Sequence[Name], clock: Clock) -> Name | None:
    frame = source.frame
    alike = [key for key in frame if name_key(key) == name_key(clock.column.name)]
    candidates = alike or source.dates()
    if len(candidates) == 1 and (alike or clock.is_date):
        return candidates[0]
    if not candidates:
        # Events may be timed by numbers, such as seconds since 1970.
        candidates = [key for key in frame if key not in (*keys, *source.declared) and _may_be_time(key)]
        may_be_timed = candidates or not clock.is_date
        if not (may_be_timed and pd.DataFrame({key: frame[key] for key in keys}).duplicated().any()):
            return None
    choice = f" (it could be {listed(candidates)})" if candidates else ""
    raise InputError(
        f"Cannot tell which rows of the table {name!r} are earlier than the main table's. Name its time "
        f"column with time={choice}, or pass known=True if all its rows are known at prediction time."
    )


def _may_be_time(name: Name) -> bool:
    return is_date_name(name) or name_key(name) in _TIME_NAMES


def _against(clock: Clock, name: str, source: Source, time: Name, *, is_strict: bool) -> Timing:
    """How the table's `time` compares with the main table's."""
    cells = source.frame[time]
    is_number = has_number_dtype(cells) and source.declared.get(time) != "datetime"
    if is_number if clock.is_date else has_date_dtype(cells):
        raise InputError(
            f"The times {clock.column.name!r} and, in the table {name!r}, {time!r} must both be dates or "
            "both be numbers."
        )
    column = source.moments(time, is_date=clock.is_date)
    whole_days, own_zone = _whole_days(column, cells), zone_of(cells)
    zone = clock.zone if whole_days and not own_zone else ""
    # A day's row may tell of the whole day, so it is earlier only once that is over.
    waits = is_strict and whole_days and not (clock.whole_days and own_zone in ("", clock.zone))
    doubts = []
    if untimed := int(np.isnan(read_numbers(column, cells)).sum()):
        doubts.append(f"In the table {name!r}, {untimed:,} rows lack their time {time!r}, and are not used.")
    if has_date_dtype(cells) and bool(own_zone or zone) != bool(clock.zone):
        doubts.append(
            f"Of the times in the main table and in {name!r}, only one has a time zone. "
            "The other is taken as UTC."
        )
    return Timing(column, None, is_strict, delay=waits * (_DAY - 1e-3), zone=zone, warnings=tuple(doubts))


def _whole_days(column: Column, cells: Cells) -> bool:
    if has_date_dtype(cells):
        return bool(pd.DatetimeIndex(cells).dropna().is_normalized)
    return column.kind == "datetime" and not np.nan_to_num(column.encode(cells) % _DAY).any()


def recent_spans(rows: Rows, clock: Clock) -> tuple[tuple[str, float], ...]:
    """A few periods, from about the usual time between a key's rows upwards."""
    if rows.times is None or not len(spacings := rows.spacings):
        return ()
    usual, extent = float(np.median(spacings)), float(np.ptp(rows.times))
    if clock.is_date:
        spans = [(name, float(span)) for name, span in _SPANS.items() if span >= usual]
    else:
        lengths = [float(f"{usual * 4**step:.2g}") for step in range(1, _MOST_SPANS + 1)]
        spans = [(f"{length:g}", length) for length in lengths]
    return tuple(span for span in spans[:_MOST_SPANS] if span[1] < extent)
