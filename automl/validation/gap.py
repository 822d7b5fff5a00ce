"""Reads the `gap` argument."""

import math
import re
from datetime import timedelta
from numbers import Real

import numpy as np

from automl.errors import InputError

# A bare "m" is left out: it could mean minutes or months.
_UNITS = {
    1: "s sec secs second seconds",
    60: "min mins minute minutes",
    3_600: "h hr hrs hour hours",
    86_400: "d day days",
    604_800: "w week weeks",
}
_SECONDS = {unit: seconds for seconds, units in _UNITS.items() for unit in units.split()}


def read_gap(gap: object, has_time: bool, time_is_date: bool) -> float:
    """The gap in the unit of the times: seconds for dates.

    >>> read_gap("2h", has_time=True, time_is_date=True)
    7200.0
    """
    if gap is None:
        return 0.0
    if not has_time:
        raise InputError(f"gap={gap!r} needs a time column. Name it with time=, or leave out gap=.")
    amount, is_duration = _amount(gap)
    if 0 <= amount < math.inf and (is_duration == time_is_date or amount == 0):
        return amount
    if time_is_date:
        raise InputError(
            "The time column holds dates, so gap must be a duration such as '30d' (units: s, min, h, d, w) "
            f"or a timedelta, not {gap!r}."
        )
    raise InputError(f"The time column holds numbers, so gap must be a number of 0 or more, not {gap!r}.")


def _amount(gap: object) -> tuple[float, bool]:
    """The size of the gap, NaN if it cannot be read, and whether it is a duration."""
    if isinstance(gap, np.timedelta64):
        has_fixed_length = np.datetime_data(gap.dtype)[0] not in ("Y", "M", "generic")
        return (float(gap / np.timedelta64(1, "s")) if has_fixed_length else math.nan), True
    if isinstance(gap, timedelta):
        return gap.total_seconds(), True
    if isinstance(gap, Real) and not isinstance(gap, bool):
        return float(gap), False
    if isinstance(gap, str) and (match := re.fullmatch(r"(\d*\.?\d+)\s*([a-z]*)", gap.strip().casefold())):
        number, unit = float(match[1]), match[2]
        return (number * _SECONDS.get(unit, math.nan), True) if unit else (number, False)
    return math.nan, False
