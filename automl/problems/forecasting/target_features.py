"""What a series' own past says. A feature's name starts with its group, which a recipe takes or leaves."""

from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

import numpy as np

from automl.arrays import Array, Floats
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.past import Past, first_known, mean_of, median_of, ratio

Features: TypeAlias = Iterator[tuple[str, Array]]

MOST_LAGS = 12
LEVEL_GROUPS = ("baseline", "lags", "rolling", "seasonal")
"""Values that the target itself might take, which move and stretch with it."""
_CYCLES, _LONG_CYCLES = 8, 4
_LONG_SEASON = 31
_LONG_RUN_SHARE = 0.1
_FOREVER = 2**30


class TargetFeatures:
    def __init__(self, past: Past, design: Design) -> None:
        self._past, self._design, self._window = past, design, design.window
        self.last = first_known(past.last, design.usual_level)
        self.size = self._magnitude(np.abs(past.values), design.usual_size)
        """How large the values are. Above zero."""
        self.spread = self._magnitude(np.abs(np.diff(past.values, prepend=np.nan)), self.size / 4)
        """How much they change from one period to the next. Above zero."""

    def __iter__(self) -> Features:
        """Levels are given relative to `last`, in units of `size`, so that float32 loses nothing."""
        for name, values in self._levels():
            yield name, (values - self.last) / self.size
        yield from self._state()

    def _levels(self) -> Features:
        past, window, seasons = self._past, self._window, self._design.seasons
        lags = np.array([past.at(past.origins - lag) for lag in range(MOST_LAGS)])
        yield "baseline/last", self.last
        yield "baseline/mean", self._level
        for lag, values in enumerate(lags[1:], 2):
            yield f"lags/{lag}", values
        for length in sorted({2, 2 * window, 4 * window, 13 * window, *seasons} - {window}):
            yield f"rolling/mean of {length}", past.mean(length)
        yield "rolling/mean", past.mean(_FOREVER)
        yield "rolling/median", median_of(lags[: min(max(window, 5), MOST_LAGS)])
        yield "rolling/least", np.fmin.reduce(lags)
        yield "rolling/most", np.fmax.reduce(lags)
        for season in seasons:
            yield from self._seasonal(season)

    def _seasonal(self, season: int) -> Features:
        past, window, name = self._past, self._window, f"seasonal/{season}"
        is_long = season > _LONG_SEASON and season > 2 * window
        periods = [past.in_phase(season, n + 1) for n in range(_LONG_CYCLES if is_long else _CYCLES)]
        values = np.array([past.at(period) for period in periods])
        # How the series went on from the same point of earlier seasons, applied to where it is now.
        then = np.array([past.mean(window, period - past.rows.steps) for period in periods[:4]])
        carried = self._level + mean_of(values[:4] - then)
        growth = ratio(mean_of(values[:4] + 0 * then), mean_of(then + 0 * values[:4]))
        if season == self._design.seasons[0]:
            yield "baseline/seasonal", first_known(mean_of(values[:4]), self._level)
            yield "baseline/carried", first_known(carried, self._level)
        else:
            yield f"{name} carried", carried
        yield f"{name} grown", self._level * np.clip(growth, 0, 10)
        yield f"{name} from the last value", self.last + values[0] - past.at(periods[0] - past.rows.steps)
        for cycle, lagged in enumerate(values[:2], 1):
            yield f"{name} times {cycle}", lagged
        yield f"{name} mean", mean_of(values)
        if is_long:
            # Dates move against the weekdays from one year to the next.
            yield f"{name} before", past.at(periods[0] - 1)
            yield f"{name} after", past.at(periods[0] + 1)
            yield f"{name} around", past.mean(window | 1, periods[0] + window // 2)
            yield f"{name} level then", then[0]
        else:
            yield f"{name} median of 4", median_of(values[:4])
            yield f"{name} median", median_of(values)

    def _state(self) -> Features:
        past, most = self._past, 4 * self._window
        yield "step", past.rows.steps
        yield "state/size", np.log(self.size)
        yield "state/spread", self.spread / self.size
        yield "state/last", self.last / self.size
        yield "state/values", np.minimum(past.count(), most)
        yield "state/since a value", np.minimum(past.origins - past.last_seen, most) * (past.last_seen >= 0)
        nonzero = past.of(np.where(past.values == 0, np.nan, past.values))
        yield "zeros/since", np.minimum(past.last_seen - nonzero.last_seen, 13 * self._window)
        yield "zeros/share", past.of(np.where(np.isnan(past.values), np.nan, past.values == 0)).mean(most)

    @cached_property
    def _level(self) -> Floats:
        return first_known(self._past.mean(self._window), self.last)

    def _magnitude(self, amounts: Floats, otherwise: Floats | float) -> Floats:
        """Mostly the recent mean. The long run keeps it above zero through a quiet spell."""
        past = self._past.of(amounts)
        overall = past.mean(_FOREVER)
        blend = overall + (1 - _LONG_RUN_SHARE) * (
            first_known(past.mean(4 * self._window), overall) - overall
        )
        return np.where(blend > 0, blend, otherwise)
