"""Numbers the periods of a time column, and turns those ticks back into times.

A moment is a value of a numeric time column, or seconds since 1970 in UTC.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints
from automl.errors import InputError
from automl.report.wording import counted
from automl.storable import storable

HOUR, DAY, WEEK = 3600, 86_400, 604_800
_YEAR = 365.25 * DAY
_FURTHEST = 0.2
BUSINESS_DAYS = "1111100"
_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}


def dates(seconds: Floats) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.rint(seconds * 1e6).astype(np.int64).view("datetime64[us]"))


def on_the_wall(moments: Floats, zone: str) -> Floats:
    """The seconds that a clock in this time zone shows."""
    if not zone:
        return moments
    return dates(moments).tz_localize("UTC").tz_convert(zone).tz_localize(None).asi8 / 1e6


def _in_zone(wall: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex:
    if not zone:
        return wall
    return wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="shift_forward")


class Clock(ABC):
    zone: str = ""

    @abstractmethod
    def ticks(self, moments: Floats) -> Ints:
        """The nearest period to each moment."""

    @abstractmethod
    def between(self, moments: Floats) -> Array:
        """Whether each moment is too far from its nearest period to be taken for it."""

    @abstractmethod
    def times(self, ticks: Ints) -> Any:
        """As the user writes them: a pandas index of dates or numbers."""

    @abstractmethod
    def seasons(self) -> tuple[int, ...]:
        """The periods in a day, week or year, shortest first."""

    @abstractmethod
    def calendar(self, ticks: Ints) -> dict[str, Array]:
        """What the calendar says of each period."""

    @abstractmethod
    def __str__(self) -> str:
        """The frequency, as in "every 15 minutes"."""


@storable("forecast_number_clock")
@dataclass(frozen=True)
class NumberClock(Clock):
    start: float
    unit: float

    def ticks(self, moments: Floats) -> Ints:
        return np.rint((moments - self.start) / self.unit).astype(np.int64)

    def between(self, moments: Floats) -> Array:
        return _off_grid(moments, self.start, self.unit)

    def times(self, ticks: Ints) -> Any:
        values = self.start + ticks * self.unit
        return pd.Index(values.astype(np.int64) if self.start % 1 == self.unit % 1 == 0 else values.round(9))

    def seasons(self) -> tuple[int, ...]:
        return ()

    def calendar(self, ticks: Ints) -> dict[str, Array]:
        return {}

    def __str__(self) -> str:
        return f"in steps of {self.unit:g}"


@storable("forecast_fixed_clock")
@dataclass(frozen=True)
class FixedClock(Clock):
    """Periods of equally many seconds."""

    start: float
    unit: float
    zone: str = ""
    wall: bool = False
    """Whether periods follow the local clock when it changes, as days do and hours do not."""
    open_slots: tuple[int, ...] = ()
    """The periods of each week that exist, such as business days. Empty if all do."""

    def ticks(self, moments: Floats) -> Ints:
        seconds = on_the_wall(moments, self.zone) if self.wall else moments
        ticks = np.rint((seconds - self.start) / self.unit).astype(np.int64)
        if not self.open_slots:
            return ticks
        weeks, slots = np.divmod(ticks, self._per_week)
        if (closed := ~np.isin(slots, self.open_slots)).any():
            raise InputError(
                f"No training row is at the time of week of {dates(seconds[closed])[0]:%A %F %R}"
                f". They come {self}. Drop those rows, or fit on data that has such times."
            )
        return weeks * len(self.open_slots) + np.searchsorted(self.open_slots, slots)

    def between(self, moments: Floats) -> Array:
        return _off_grid(on_the_wall(moments, self.zone) if self.wall else moments, self.start, self.unit)

    def times(self, ticks: Ints) -> Any:
        if self.open_slots:
            weeks, slots = np.divmod(ticks, len(self.open_slots))
            ticks = weeks * self._per_week + np.array(self.open_slots)[slots]
        times = dates(self.start + ticks * self.unit)
        if self.zone and not self.wall:
            return times.tz_localize("UTC").tz_convert(self.zone)
        return _in_zone(times, self.zone)

    def seasons(self) -> tuple[int, ...]:
        week = len(self.open_slots) or WEEK / self.unit
        if self.unit >= DAY:
            return tuple(round(periods) for periods in (week, 52 * week) if periods > 1 and week % 1 == 0)
        open_days = len(self.times(np.arange(len(self.open_slots))).day_of_week.unique()) or 7
        cycles = (week / open_days, week) if self.unit >= 300 else (HOUR / self.unit, week / open_days)
        return tuple(round(periods) for periods in cycles if periods > 1 and periods % 1 == 0)

    def calendar(self, ticks: Ints) -> dict[str, Array]:
        times = self.times(ticks)
        parts: dict[str, Array] = {}
        if self.unit < DAY:
            parts |= _cycle("hour", times.hour + times.minute / 60, 24)
        if self.unit < WEEK:
            parts |= {"weekday": times.day_of_week, "weekend": times.day_of_week >= 5}
        parts |= {"day": times.day, "days left in the month": times.days_in_month - times.day}
        return parts | _cycle("day of the year", times.day_of_year, _YEAR / DAY)

    def __str__(self) -> str:
        name, size = next(((n, s) for n, s in _UNITS.items() if self.unit % s == 0), ("microsecond", 1e-6))
        every = _every(round(self.unit / size), name)
        return f"{every}, {len(self.open_slots)} times a week" if self.open_slots else every

    @property
    def _per_week(self) -> int:
        return round(WEEK / self.unit)


@storable("forecast_month_clock")
@dataclass(frozen=True)
class MonthClock(Clock):
    """Months, quarters or years."""

    start: int
    """Months since 1970."""
    unit: int
    day: int
    """Of the month. In a shorter month it is the last."""
    roll: str = ""
    """"forward" or "backward", where dates move to one of the `weekdays`."""
    weekdays: str = BUSINESS_DAYS
    """A flag for each, from Monday."""
    seconds: float = 0.0
    """Into the day."""
    zone: str = ""

    def ticks(self, moments: Floats) -> Ints:
        return (months_of(on_the_wall(moments, self.zone)) - self.start) // self.unit

    def between(self, moments: Floats) -> Array:
        return (months_of(on_the_wall(moments, self.zone)) - self.start) % self.unit > 0

    def times(self, ticks: Ints) -> Any:
        months = (self.start + ticks * self.unit).astype("datetime64[M]")
        days = np.minimum(
            months.astype("datetime64[D]") + (self.day - 1), months + 1 - np.timedelta64(1, "D")
        )
        if self.roll:
            days = np.busday_offset(
                days, 0, "forward" if self.roll == "forward" else "backward", self.weekdays
            )
        return _in_zone(dates(days.astype(np.int64) * DAY + self.seconds), self.zone)

    def seasons(self) -> tuple[int, ...]:
        return (12 // self.unit,) if self.unit < 12 and 12 % self.unit == 0 else ()

    def calendar(self, ticks: Ints) -> dict[str, Array]:
        months = (self.start + ticks * self.unit).astype("datetime64[M]")
        first, after = (month.astype("datetime64[D]") for month in (months, months + self.unit))
        lengths = {"days": (after - first).astype(np.int64), "weekdays": np.busday_count(first, after)}
        return lengths | _cycle("month", months.astype(np.int64) % 12, 12) if self.seasons() else {}

    def __str__(self) -> str:
        return _every(self.unit // 12, "year") if self.unit % 12 == 0 else _every(self.unit, "month")


def months_of(seconds: Floats) -> Ints:
    return dates(seconds).to_numpy().astype("datetime64[M]").astype(np.int64)


def _off_grid(moments: Floats, start: float, unit: float) -> Array:
    ticks = (moments - start) / unit
    return np.abs(ticks - np.rint(ticks)) > _FURTHEST


def _every(count: int, name: str) -> str:
    return f"every {name if count == 1 else counted(count, name)}"


def _cycle(name: str, values: Any, length: float) -> dict[str, Array]:
    angles = 2 * np.pi * np.asarray(values) / length
    return {
        name: np.asarray(values),
        f"sine of the {name}": np.sin(angles),
        f"cosine of the {name}": np.cos(angles),
    }
