"""From when a related table's rows may be used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from automl.data.column import Column
from automl.data.files.header import name_key
from automl.data.frames import Cells, Frame, Name, listed
from automl.data.inference import declare_column
from automl.data.numbers import has_number_dtype
from automl.data.row_roles import read_times
from automl.errors import InputError
from automl.problems.related.columns import located, read_numbers
from automl.problems.related.related import Related
from automl.problems.related.rows import Rows
from automl.validation.gap import read_gap

_DAY = 86_400
_SPANS = {"1min": 60, "1h": 3600, "1d": _DAY, "7d": 7 * _DAY, "30d": 30 * _DAY, "365d": 365 * _DAY}
_MOST_SPANS = 3


@dataclass(frozen=True)
class Clock:
    """The main table's time column."""

    column: Column
    last: float
    whole_days: bool
    has_zone: bool
    gap: object

    @classmethod
    def of(cls, name: Name, cells: Cells, declared: bool, gap: object) -> Self:
        present = cells[~np.asarray(pd.isna(cells))]
        times, is_date = read_times(name, present, "datetime" if declared else None)
        column = declare_column(name, present, "datetime" if is_date else "number")
        return cls(column, times.max(initial=-np.inf), _whole_days(column, present), _has_zone(cells), gap)

    @property
    def is_date(self) -> bool:
        return self.column.kind == "datetime"


@dataclass(frozen=True)
class Timing:
    time: Column | None
    order: Column | None
    is_strict: bool = False
    """Whether only earlier rows are used."""
    delay: float = 0.0
    warnings: tuple[str, ...] = ()

    @property
    def names(self) -> list[Name]:
        return [column.name for column in (self.time, self.order) if column]


def timing_of(
    related: Related,
    name: str,
    frame: Frame,
    typed: Callable[[Frame], dict[Name, Column]],
    keys: Sequence[Name],
    as_of: Name | None,
    clock: Clock | None,
    target: Name,
) -> Timing:
    """`as_of` is the table's key that was paired with the main table's time."""
    what = f"column of the table {name!r}:"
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

    def dates() -> list[Name]:
        unsettled = {key: cells for key, cells in frame.items() if not has_number_dtype(cells)}
        return [key for key, column in typed(unsettled).items() if column.kind == "datetime"]

    def column(key: Name, *, is_date: bool | None = None) -> Column:
        found = typed({key: frame[key]})[key]
        is_date = (frame[key].dtype.kind == "M" or found.kind == "datetime") if is_date is None else is_date
        kind = "datetime" if is_date else "number"
        return (
            found
            if found.kind == kind
            else declare_column(key, frame[key], "datetime" if is_date else "number")
        )

    sequence = None if order is None else column(order)
    time = as_of if as_of is not None else named
    if clock and time is None and not related.known:
        time = _time_column(name, frame, dates(), keys, clock)
    if not clock or time is None or (related.known and as_of is None):
        implied = [key for key in (dates() if named is None else [named]) if key not in keys]
        return Timing(None, sequence or (column(implied[0]) if len(implied) == 1 else None))

    if (frame[time].dtype.kind == "M" and not clock.is_date) or (
        has_number_dtype(frame[time]) and clock.is_date
    ):
        raise InputError(
            f"The times {clock.column.name!r} and, in the table {name!r}, {time!r} must both be dates or "
            "both be numbers."
        )
    moments = column(time, is_date=clock.is_date)
    holds_target = name_key(target) in map(name_key, frame)
    gap = clock.gap if related.gap is None and holds_target and not related.known else related.gap
    delay = read_gap(gap, True, clock.is_date)
    # A day's row may tell of the whole day, so it is earlier only once that is over.
    if not related.known and not clock.whole_days and _whole_days(moments, frame[time]):
        delay += _DAY - 1e-3
    doubts = _doubts(name, moments, frame[time], clock)
    return Timing(moments, sequence, not related.known, delay, doubts)


def _time_column(
    name: str, frame: Frame, dates: list[Name], keys: Sequence[Name], clock: Clock
) -> Name | None:
    alike = [key for key in frame if name_key(key) == name_key(clock.column.name)]
    candidates = alike or dates
    if len(candidates) == 1 and (alike or clock.is_date):
        return candidates[0]
    has_repeats = not clock.is_date and pd.DataFrame({key: frame[key] for key in keys}).duplicated().any()
    if candidates or has_repeats:
        choice = f" (it could be {listed(candidates)})" if candidates else ""
        raise InputError(
            f"Cannot tell which rows of the table {name!r} are earlier than the main table's. Name its time "
            f"column with time={choice}, or pass known=True if all its rows are known at prediction time."
        )
    return None


def _doubts(name: str, column: Column, cells: Cells, clock: Clock) -> tuple[str, ...]:
    doubts = []
    if untimed := int(np.isnan(read_numbers(column, cells)).sum()):
        doubts.append(
            f"In the table {name!r}, {untimed:,} rows lack their time {column.name!r}, and are not used."
        )
    if cells.dtype.kind == "M" and _has_zone(cells) != clock.has_zone:
        doubts.append(
            f"Of the times in the main table and in {name!r}, only one has a time zone. "
            "The other is taken as UTC."
        )
    return tuple(doubts)


def _whole_days(column: Column, cells: Cells) -> bool:
    if cells.dtype.kind == "M":
        return bool(pd.DatetimeIndex(cells).dropna().is_normalized)
    return column.kind == "datetime" and not np.nan_to_num(column.encode(cells) % _DAY).any()


def _has_zone(cells: Cells) -> bool:
    return cells.dtype.kind == "M" and pd.DatetimeIndex(cells[:1]).tz is not None


def recent_spans(rows: Rows, clock: Clock) -> tuple[tuple[str, float], ...]:
    """A few periods, from about the usual time between a key's rows upwards."""
    if rows.times is None or not len(spacings := rows.spacings):
        return ()
    usual, extent = float(np.median(spacings)), float(np.ptp(rows.times))
    if clock.is_date:
        spans = [(name, float(span)) for name, span in _SPANS.items() if span > usual]
    else:
        lengths = [float(f"{usual * 4**step:.2g}") for step in range(1, _MOST_SPANS + 1)]
        spans = [(f"{length:g}", length) for length in lengths]
    return tuple(span for span in spans[:_MOST_SPANS] if span[1] < extent)
