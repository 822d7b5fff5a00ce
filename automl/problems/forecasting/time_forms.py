"""The ways in which users write times: with a zone, as periods or durations, or as numbers like 202401."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from automl.arrays import Floats
from automl.data.dates import has_date_dtype
from automl.data.frames import Cells, Name
from automl.errors import InputError

_DURATIONS = "timedelta"
_OFFSET = re.compile(r":\d\d.*(Z|UTC|GMT|[+-]\d\d:?\d\d)$", re.IGNORECASE)
_FIRST_YEAR, _LAST_YEAR = 1800, 2199


def zone_of(cells: Cells) -> str:
    zone = pd.DatetimeIndex(cells[:1]).tz if has_date_dtype(cells) else None
    return "" if zone is None else pa.timestamp("s", zone).tz


def check_zone(name: Name, cells: Cells, zone: str) -> None:
    """Times without a zone are read as UTC, which would shift them against a history that has one."""
    if has_date_dtype(cells):
        agrees = bool(zone_of(cells)) == bool(zone)
    else:
        agrees = not zone or all(_OFFSET.search(str(value).strip()) for value in cells[:1])
    if len(cells) and not agrees:
        had = f"were in {zone}" if zone else "had none"
        raise InputError(f"The times in {name!r} need a time zone like the training times, which {had}.")


def form_of(cells: Cells) -> str:
    if isinstance(cells.dtype, pd.PeriodDtype):
        return str(cells.dtype)
    return _DURATIONS if cells.dtype.kind == "m" else ""


def in_form(times: Any, form: str) -> Any:
    if form == _DURATIONS:
        return pd.to_timedelta(times, unit="s")
    return pd.PeriodIndex(times, dtype=form) if form else times


def are_compact_dates(name: Name, numbers: Floats) -> bool:
    """Whether all are like 202401 or 20240131. Counted as steps, 202412 would be followed by 202413."""
    if (numbers % 1).any():
        return False
    for day_format, size in (("%Y%m", 100), ("%Y%m%d", 10_000)):
        years, rest = np.divmod(np.sort(numbers).astype(np.int64), size)
        if years[0] < _FIRST_YEAR or years[-1] > _LAST_YEAR:
            continue
        if (
            pd.to_datetime((years * size + rest).astype(str), format=day_format, errors="coerce")
            .notna()
            .all()
        ):
            return True
        if size == 100 and years[0] < years[-1] and rest.min() >= 1 and rest.max() in (52, 53):
            raise InputError(
                f"The times in {name!r} look like years and weeks, and would not count on past a year's end. "
                f"Convert them: pd.to_datetime(df[{name!r}].astype(str) + '1', format='%G%V%u')."
            )
    return False
