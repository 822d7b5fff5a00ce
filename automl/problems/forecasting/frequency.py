"""Finds how often the rows come, and how long their seasons are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from automl.arrays import Array, Floats
from automl.data.frames import Name
from automl.errors import InputError
from automl.features.sampling import spread
from automl.problems.forecasting.clock import (
    BUSINESS_DAYS,
    DAY,
    HOUR,
    WEEK,
    Clock,
    FixedClock,
    MonthClock,
    NumberClock,
    dates,
    months_of,
    on_the_wall,
)

_ON_TIME_SHARE, _LATENESS, _MOST_MISSES = 0.75, 0.1, 0.1
_LEAST_OCCUPIED = 0.1
_TELLING_WEEKS = 3
_NTH_WEEKDAYS = ((1, "forward"), (8, "forward"), (15, "forward"), (22, "forward"), (31, "backward"))
_SEARCHED_SERIES, _SEARCHED_PERIODS = 200, 5000
_CYCLES_FOR_A_SEASON = 1.2


def find_clock(name: Name, moments: Floats, is_date: bool, zone: str) -> Clock:
    """From the sorted, distinct moments of all series together."""
    if len(moments) < 2:
        raise InputError(
            f"The time column {name!r} has only one value, so there is no history to learn from."
        )
    clock = _date_clock(moments, zone) if is_date else _number_clock(moments)
    if len(moments) < _LEAST_OCCUPIED * np.ptp(clock.ticks(moments[[0, -1]])):
        raise InputError(
            f"The times in {name!r} are not regular: they fill under a tenth of the periods {clock}. "
            "Sum or average the rows by hour, day, week or month first."
        )
    return clock


def find_seasons(clock: Clock, values: Floats, given: Sequence[int] | None) -> tuple[int, ...]:
    """Those that the history is long enough to show. `values` has a row per series."""
    seasons = (clock.seasons() or _strongest_cycle(values)) if given is None else given
    return tuple(sorted({season for season in seasons if _CYCLES_FOR_A_SEASON * season <= values.shape[1]}))


def _grid(moments: Floats) -> tuple[float, float]:
    """A start and a spacing: the usual one if nearly all keep to it, else one that fits them all."""
    gaps = np.maximum(np.rint(np.diff(moments) * 1e6), 1)
    usual = _commonest(gaps) / 1e6
    start = moments[1:][gaps / 1e6 == usual][-1]
    ticks = (moments - start) / usual
    if (
        np.mean(np.abs(ticks - np.rint(ticks)) < _LATENESS) >= _ON_TIME_SHARE
        and np.diff(np.rint(ticks)).all()
    ):
        return float(start), float(usual)
    return float(start), np.gcd.reduce([int(gap) for gap in np.unique(gaps)], dtype=object) / 1e6


def _number_clock(moments: Floats) -> NumberClock:
    """Fractions, such as months counted in years, are often rounded. Their mean spacing is still exact."""
    gaps = np.diff(moments)
    steps = np.rint(gaps / np.quantile(gaps, 0.25))
    unit = float(np.ptp(moments) / steps.sum())
    if (moments % 1).any() and steps.all() and np.abs(gaps / unit - steps).max() < 2 * _LATENESS:
        return NumberClock(float(moments[-1]), unit)
    return NumberClock(*_grid(moments))


def _date_clock(moments: Floats, zone: str) -> Clock:
    wall = np.unique(on_the_wall(moments, zone))
    if len(wall) > 1 and np.diff(wall).min() > 25 * DAY and (monthly := _month_clock(wall, zone)):
        return monthly
    universal = FixedClock(*_grid(moments), zone)
    if len(wall) < len(moments):  # an hour came twice, so the periods run through the night
        return universal
    local = FixedClock(*_grid(wall), zone, wall=True)
    local = replace(local, open_slots=_open_slots(local, moments))

    def lateness(clock: FixedClock, seconds: Floats) -> int:
        return int(np.count_nonzero((seconds - clock.start) % clock.unit))

    follows_wall = local.unit >= universal.unit and lateness(local, wall) <= lateness(universal, moments)
    return local if local.open_slots or (local.unit > HOUR and follows_wall) else universal


def _open_slots(clock: FixedClock, moments: Floats) -> tuple[int, ...]:
    """The times of the week that have rows, if they have them in most weeks and the others never."""
    weeks = np.ptp(moments) / WEEK
    if WEEK % clock.unit or weeks < _TELLING_WEEKS:
        return ()
    per_week = round(WEEK / clock.unit)
    slots, counts = np.unique(clock.ticks(moments) % per_week, return_counts=True)
    return tuple(slots.tolist()) if len(slots) < per_week and counts.mean() > 0.7 * weeks else ()


def _month_clock(wall: Floats, zone: str) -> MonthClock | None:
    """None for dates that drift through the months, as every fourth week does."""
    months, days = months_of(wall), dates(wall)
    if not np.diff(months).all():
        return None
    unit, usual_day = int(np.gcd.reduce(np.diff(months))), int(_commonest(days.day.to_numpy()))
    rules = [(31, ""), (usual_day, ""), (31, "backward"), (1, "forward")]
    rules += [(usual_day, "forward"), (usual_day, "backward")]
    weekday = _commonest(days.day_of_week.to_numpy())
    masked = [(*rule, BUSINESS_DAYS) for rule in rules]
    masked += [(*rule, "".join(str(int(day == weekday)) for day in range(7))) for rule in _NTH_WEEKDAYS]
    clocks = [MonthClock(int(months[0]), unit, *rule, float(_commonest(wall % DAY))) for rule in masked]
    misses = [np.mean(clock.times(clock.ticks(wall)).normalize() != days.normalize()) for clock in clocks]
    if min(misses[: len(rules)]) > _MOST_MISSES and np.ptp(np.diff(wall)) == 0:
        return None
    return replace(clocks[np.argmin(misses)], zone=zone)


def _commonest(values: Array) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]


def _strongest_cycle(values: Floats) -> tuple[int, ...]:
    """The peak of the detrended series' autocorrelation that rises most above the trough before it."""
    # The later part is for validation, and must have no say.
    values = values[spread(len(values), _SEARCHED_SERIES), : values.shape[1] * 2 // 3][:, -_SEARCHED_PERIODS:]
    length, correlations = values.shape[1], []
    for series in values:
        seen = np.flatnonzero(~np.isnan(series))
        if len(seen) > 8 and (size := np.ptp(series[seen])):
            rest, y = np.zeros(length), (series[seen] - series[seen[0]]) / size
            rest[seen] = y - np.polyval(np.polyfit(seen, y, 1), seen)
            products = np.fft.irfft(np.abs(np.fft.rfft(rest, 2 * length)) ** 2)[: length // 2 + 2]
            correlations.append(products / max(products[0], 1e-9))
    if not correlations:
        return ()
    mean = np.mean(correlations, axis=0)
    peaks = 1 + np.flatnonzero((mean[1:-1] > mean[:-2]) & (mean[1:-1] >= mean[2:]))
    rises = (mean - np.minimum.accumulate(mean))[peaks]
    clear = (rises > 0.2) & (mean[peaks] > max(0.1, 3.5 / np.sqrt(length * len(correlations))))
    if not clear.any():
        return ()
    # A multiple of the season peaks about as high as the season does.
    return (int(peaks[clear & (rises >= 0.8 * rises[clear].max())][0]),)
