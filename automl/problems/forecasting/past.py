"""The only way in which features read history, and one that cannot see past a row's origin."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.storable import storable


@storable("forecast_rows")
@dataclass(frozen=True, eq=False)
class Rows:
    """Forecasts to be made. Series and periods are positions in a panel."""

    series: Ints
    origins: Ints
    """The last period that each may see."""
    steps: Ints

    def __len__(self) -> int:
        return len(self.series)

    @property
    def periods(self) -> Ints:
        return self.origins + self.steps

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.series[rows], self.origins[rows], self.steps[rows])

    @classmethod
    def ahead(cls, series: Ints, origins: Ints, horizon: int) -> Self:
        """Every step from each origin, of each series."""
        grids = np.meshgrid(series, origins, np.arange(1, horizon + 1), indexing="ij")
        return cls(*(grid.ravel() for grid in grids))


class Past:
    """One variable as each row sees it. Every answer has a value per row, and NaN where it has none."""

    def __init__(self, values: Floats, rows: Rows) -> None:
        self.values, self.rows, self.origins = values, rows, rows.origins
        # Each series has a blank cell before its first period.
        self._firsts = rows.series * (values.shape[1] + 1)

    def of(self, values: Floats) -> "Past":
        """Another variable, whose value in a period must not depend on later periods."""
        return Past(values, self.rows)

    def at(self, periods: Ints) -> Floats:
        return self._cells[self._firsts + np.where(periods > self.origins, 0, np.maximum(periods + 1, 0))]

    def mean(self, length: int, until: Ints | None = None) -> Floats:
        """Of the values in so many periods, up to the origin or to an earlier `until`."""
        ends = 1 + (self.origins if until is None else np.minimum(until, self.origins))
        starts, ends = (self._firsts + np.maximum(edge, 0) for edge in (ends - length, ends))
        sums, counts = self._running
        return ratio(sums[ends] - sums[starts], counts[ends] - counts[starts])

    def count(self) -> Ints:
        return self._running[1][self._firsts + self.origins + 1]

    @cached_property
    def last_seen(self) -> Ints:
        """The period of the latest value, or -1."""
        periods = np.where(np.isnan(self.values), -1, np.arange(self.values.shape[1], dtype=np.int32))
        return np.maximum.accumulate(periods, axis=1)[self.rows.series, self.origins]

    @cached_property
    def last(self) -> Floats:
        return self.at(self.last_seen)

    def in_phase(self, season: int, cycles: int = 1) -> Ints:
        """The latest visible period, or so many back, at the same point of the season as the forecast."""
        return self.rows.periods - season * ((self.rows.steps - 1) // season + cycles)

    @cached_property
    def _cells(self) -> Floats:
        return _padded(self.values, np.nan)

    @cached_property
    def _running(self) -> tuple[Floats, Ints]:
        seen = ~np.isnan(self.values)
        sums = np.where(seen, self.values, 0).cumsum(axis=1, dtype=np.float64)
        return _padded(sums, 0), _padded(seen.cumsum(axis=1, dtype=np.int32), 0)


def ratio(top: Array, bottom: Array) -> Floats:
    """NaN where `bottom` is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def first_known(*choices: Floats | float) -> Floats:
    """For each row, the first that is not NaN."""
    values = np.asarray(choices[0])
    for choice in choices[1:]:
        values = np.where(np.isnan(values), choice, values)
    return values


def mean_of(stack: Floats) -> Floats:
    """Down the first axis, ignoring NaN."""
    return ratio(np.nansum(stack, axis=0), np.sum(~np.isnan(stack), axis=0))


def median_of(stack: Floats) -> Floats:
    """Down the first axis, ignoring NaN."""
    ordered, count = np.sort(stack.T, axis=1), np.sum(~np.isnan(stack), axis=0)
    rows = np.arange(len(ordered))
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2


def _padded(values: Array, blank: float) -> Array:
    return np.pad(values, ((0, 0), (1, 0)), constant_values=blank).ravel()
