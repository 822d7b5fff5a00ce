"""Dates as numbers: the time elapsed, and calendar parts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.sampling import quantiles
from automl.features.traits import Traits
from automl.graph import GraphTable, Tensor
from automl.graph.columns import to_single
from automl.graph.tensors import concatenate
from automl.settings import Settings
from automl.storable import storable

_DAY = 86_400


def calendar_parts(times: Floats) -> Floats:
    """Year, month, day of the month, day of the year, weekday (Monday is 0) and hour, in UTC."""
    seconds = np.nan_to_num(times)
    days = (seconds // _DAY).astype(np.int64)
    years, months = (days.astype("datetime64[D]").astype(f"datetime64[{unit}]") for unit in "YM")
    parts = [
        years.astype(np.int64) + 1970,
        months.astype(np.int64) % 12 + 1,
        days - months.astype("datetime64[D]").astype(np.int64) + 1,
        days - years.astype("datetime64[D]").astype(np.int64) + 1,
        (days + 3) % 7,
        seconds % _DAY // 3600,
    ]
    return np.hstack([np.where(np.isnan(times), np.nan, part) for part in parts])


def _calendar_parts(times: Tensor) -> Tensor:
    """By whole cycles of the Gregorian calendar, in years that start in March and end on any leap day."""
    days = times // _DAY
    since_year_zero = days + 719_468
    centuries = (since_year_zero * 4 + 3) // 146_097
    in_century = since_year_zero - centuries * 146_097 // 4
    years = (in_century * 4 + 3) // 1461
    in_year = in_century - years * 1461 // 4
    months = (in_year * 5 + 2) // 153
    year, past_december = centuries * 100 + years, months // 10

    def leap_days_until(year: Tensor) -> Tensor:
        return year // 4 - year // 100 + year // 400

    leap_day = leap_days_until(year) - leap_days_until(year - 1)
    parts = [
        year + past_december,
        months + 3 - past_december * 12,
        in_year - (months * 153 + 2) // 5 + 1,
        in_year + 60 + leap_day - past_december * (leap_day + 365),
        days + 3 - (days + 3) // 7 * 7,
        (times - days * _DAY) // 3600,
    ]
    return to_single(concatenate(parts, axis=1))


def _elapsed_days(times: Tensor, origins: Tensor) -> Tensor:
    return to_single((times - origins) / _DAY)


@storable("dates")
@dataclass(frozen=True)
class Dates(Step):
    options = ("dates",)

    origins: Floats
    parts: Ints
    """The calendar parts that vary in training."""

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not table.times.shape[1]:
            return None
        low, high = quantiles(calendar_parts(table.times), [0, 1])
        parts = np.flatnonzero((low < high) & (recipe["dates"] == "parts"))
        return cls(quantiles(table.times, [0.5])[0], parts).applied_to(table)

    def transform(self, table: Table) -> Table:
        elapsed_days = (table.times - self.origins) / _DAY
        table = with_more_numbers(table, elapsed_days, calendar_parts(table.times)[:, self.parts])
        return replace(table, times=table.times[:, :0])

    def express(self, table: GraphTable) -> GraphTable:
        times = table.times
        times.note(self.origins)
        elapsed = times.each(_elapsed_days, self.origins, dtype=np.float64)
        # A threshold in days is no value for the input, which is in seconds.
        table = table.with_more_numbers(replace(elapsed, origins=elapsed.ids))
        if len(self.parts):
            table = table.with_more_numbers(times.together(_calendar_parts, count=6 * len(times))[self.parts])
        return replace(table, times=times[:0])

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.times > 0

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return 6 * traits.times if recipe["dates"] == "parts" else 0
