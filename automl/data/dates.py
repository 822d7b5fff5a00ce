"""Reads dates from cells of any dtype, as seconds since 1970. A date without a time zone is in UTC."""

import datetime as dt
import math
import re
from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from automl.arrays import Floats
from automl.data.frames import FEW_ROWS, Cells, Name, coded
from automl.data.levels import level_name
from automl.data.numbers import in_seconds, is_marker, ticks_in_seconds
from automl.data.strings import as_strings, cast_dates
from automl.errors import InputError

# A format covers the day only. Any time of day may follow it, and ISO dates are always understood.
ISO = "%Y-%m-%d"
_MONTH_FIRST = {
    "%d/%m/%Y": "%m/%d/%Y",
    "%d-%m-%Y": "%m-%d-%Y",
    "%d/%m/%y": "%m/%d/%y",
    "%d-%m-%y": "%m-%d-%y",
}
_DAY_FIRST = {month_first: day_first for day_first, month_first in _MONTH_FIRST.items()}
_SHORT_DOTTED = "%d.%m.%y"
# Dotted dates are day first unless the user says otherwise.
_DOTTED_MONTH_FIRST = {"%d.%m.%Y": "%m.%d.%Y", _SHORT_DOTTED: "%m.%d.%y"}
_FORMATS = (
    *(ISO, "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", _SHORT_DOTTED, *_MONTH_FIRST, *_MONTH_FIRST.values()),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
    *("%d %b %y", "%d-%B-%Y", "%d/%b/%Y", "%B %d %Y", "%a, %d %b %Y", "%A, %B %d, %Y", "%A, %d %B %Y"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y"),
)
# Tried only for a column declared to hold dates, since these look like plain numbers.
_BARE_FORMATS = ("%Y", "%Y%m", "%Y%m%d")
_CLOCK = re.compile(
    r"[ T,]+(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d))?$",
    re.IGNORECASE,
)
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def has_date_dtype(cells: Cells) -> bool:
    return cells.dtype.kind == "M"


def parse_date(value: object, day_format: str) -> float | None:
    """NaN for a missing value, None for what is no date.

    >>> parse_date("02/01/1970 1:00 pm", "%d/%m/%Y")
    133200.0
    """
    if is_marker(value):
        return math.nan
    if isinstance(value, pd.Period):
        value = value.start_time
    if isinstance(value, pd.Timestamp | np.datetime64):
        stamp = pd.Timestamp(value)
        return ticks_in_seconds(int(stamp.asm8.view(np.int64)), stamp.unit)
    if isinstance(value, dt.datetime):
        return _since_epoch(value)
    text = level_name(value).strip()
    if text[4:5] == text[7:8] == "-":
        try:
            return _since_epoch(dt.datetime.fromisoformat(text))
        except ValueError:
            pass
    clock = _CLOCK.search(text)
    day = _parse_day(text[: clock.start()] if clock else text, day_format)
    return day + _seconds_into_day(clock) if clock and day is not None else day


def find_format(
    values: Sequence[object],
    name: Name,
    *,
    declared: bool,
    allowed_strays: int = 0,
    day_first: bool | None = None,
    asked_day_first: bool | None = None,
) -> tuple[str, list[object]] | None:
    """The format that reads the distinct `values`, and those it cannot read. None if they are not dates."""
    fitting = {}
    asked = tuple(_DOTTED_MONTH_FIRST.values()) if asked_day_first is False else ()
    for day_format in asked + _FORMATS + (_BARE_FORMATS if declared else ()):
        strays = _unreadable(values, day_format, allowed_strays)
        # A date that is valid the other way round is no stray: the column mixes two formats.
        if len(strays) <= allowed_strays and not any(_is_any_date(stray) for stray in strays):
            fitting[day_format] = strays
            if day_format not in _MONTH_FIRST:
                break
    if len(fitting) > 1 and day_first is None:
        _refuse_if_ambiguous(values, name, *list(fitting)[:2])
    return min(
        fitting.items(), key=lambda item: is_day_first(item[0]) != (day_first is not False), default=None
    )


def is_day_first(day_format: str) -> bool | None:
    """None for a format that has no twin with day and month swapped."""
    return True if day_format in _MONTH_FIRST else False if day_format in _DAY_FIRST else None


def in_order(day_format: str, day_first: bool | None) -> str | None:
    """The format or its twin. None if it has one and the order is not known."""
    if is_day_first(day_format) in (None, day_first):
        return day_format
    return None if day_first is None else (_MONTH_FIRST | _DAY_FIRST)[day_format]


def as_asked(day_format: str, day_first: bool | None) -> str:
    """A dotted format in the order that the user named."""
    for twins in _DOTTED_MONTH_FIRST.items():
        if day_format in twins and day_first is not None:
            return twins[not day_first]
    return day_format


def to_seconds(cells: Cells, name: Name, day_format: str, markers: Collection[str] = ()) -> Floats:
    if has_date_dtype(cells):
        moments = pd.DatetimeIndex(cells)
        return in_seconds((moments if moments.tz is None else moments.tz_convert(None)).to_numpy())

    def parse_each(cells: Cells) -> Floats:
        codes, values = coded(cells)
        return np.array([*(to_moment(value, name, day_format, markers) for value in values), math.nan])[codes]

    strings = as_strings(cells) if len(cells) > FEW_ROWS else None
    if strings is None or (cast := cast_dates(strings)) is None:
        return parse_each(cells)
    seconds, rest = in_seconds(cast[0]), np.flatnonzero(cast[1])
    seconds[rest] = parse_each(cells[rest])
    return seconds


def to_moment(value: object, name: Name, day_format: str, markers: Collection[str]) -> float:
    moment = parse_date(value, day_format)
    if moment is None and str(value) not in markers:
        example = dt.date(2024, 12, 31).strftime(day_format)
        raise InputError(
            f"Column {name!r} must hold dates such as {example!r}, but it has the value {value!r}. "
            "Correct or blank it."
        )
    return math.nan if moment is None else moment


def _unreadable(values: Sequence[object], day_format: str, allowed: int) -> list[object]:
    strays = []
    for value in values:
        if parse_date(value, day_format) is None:
            strays.append(value)
            if len(strays) > allowed:
                break
    return strays


def _is_any_date(value: object) -> bool:
    return any(parse_date(value, day_format) is not None for day_format in _FORMATS)


def _refuse_if_ambiguous(values: Sequence[object], name: Name, day_first: str, month_first: str) -> None:
    for value in values:
        if parse_date(value, day_first) != parse_date(value, month_first):
            raise InputError(
                f"The dates in column {name!r}, such as {value!r}, could be day first or month first. "
                "For a file, pass --dayfirst or --monthfirst, or TableFile(path, dayfirst=True). "
                f"In a frame, convert them with pd.to_datetime(df[{name!r}], dayfirst=True)."
            )


@lru_cache(maxsize=2**15)
def _parse_day(text: str, day_format: str) -> float | None:
    if day_format in (_SHORT_DOTTED, _DOTTED_MONTH_FIRST[_SHORT_DOTTED]) and len(text) != len("31.12.24"):
        return None  # 1.2.10 is a version
    try:
        return _since_epoch(dt.datetime.strptime(text, day_format))
    except ValueError:
        return None


def _since_epoch(moment: dt.datetime) -> float:
    elapsed = (moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC)) - _EPOCH
    return elapsed.days * 86400 + elapsed.seconds + elapsed.microseconds / 1e6


def _seconds_into_day(clock: re.Match[str]) -> float:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].lower() == "pm" else 0)
    minutes = hour * 60 + int(clock["minute"])
    if clock["sign"]:
        offset = int(clock["zone_hours"]) * 60 + int(clock["zone_minutes"])
        minutes -= offset if clock["sign"] == "+" else -offset
    return minutes * 60 + float(clock["second"] or 0)
