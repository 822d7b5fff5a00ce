"""Every series on one grid of periods."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data.levels import level_name
from automl.errors import InputError
from automl.storable import storable

MOST_BYTES = 4 * 10**9

Key: TypeAlias = tuple[Any, ...]
"""A series' value in each of the series columns."""


@dataclass(frozen=True)
class Observations:
    """The rows of a user's table."""

    keys: tuple[Key, ...]
    series: Ints
    """Each row's position in `keys`."""
    ticks: Ints
    target: Floats | None
    columns: Mapping[str, Array]
    """Numbers, or category codes."""

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            series=self.series[rows],
            ticks=self.ticks[rows],
            target=None if self.target is None else self.target[rows],
            columns={name: values[rows] for name, values in self.columns.items()},
        )


@storable("forecast_panel")
@dataclass(frozen=True, eq=False)
class Panel:
    """Arrays have a row per series and a column per period, and NaN where there is no value."""

    keys: tuple[Key, ...] = ()
    start: int = 0
    """The tick of the first period."""
    target: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    columns: Mapping[str, Floats] = field(default_factory=dict)

    @cached_property
    def end(self) -> int:
        """The last period that has a target."""
        return int(np.flatnonzero(~np.isnan(self.target).all(axis=0))[-1])

    @cached_property
    def first_negative(self) -> int:
        """The first period that has a negative target, or one past the last."""
        return int(np.r_[(self.target < 0).any(axis=0), True].argmax())

    def positions(self, keys: tuple[Key, ...]) -> Ints:
        """Of these series, whatever the dtype of their keys. -1 for one that is not here."""
        return np.array([self._positions.get(_spelling(key), -1) for key in keys], np.int64)

    def updated(self, rows: Observations, last_tick: int | None = None) -> "Panel":
        """With these rows laid over it, and periods up to `last_tick` at least. Series keep their places."""
        positions = self.positions(rows.keys)
        new = np.flatnonzero(positions < 0)
        positions[new] = len(self.keys) + np.arange(len(new))
        keys = (*self.keys, *(rows.keys[index] for index in new))
        ends = [self.start, self.start + self.target.shape[1] - 1] if self.keys else []
        ends += [int(rows.ticks.min()), int(rows.ticks.max())] if len(rows.ticks) else []
        start, names = min(ends), dict.fromkeys((*self.columns, *rows.columns))
        shape = len(keys), max(*ends, start if last_tick is None else last_tick) - start + 1
        _check_size(*shape, len(names))
        cells = positions[rows.series], rows.ticks - start

        def laid(old: Floats | None, values: Array | None, dtype: type) -> Floats:
            grid: Floats = np.full(shape, np.nan, dtype)
            if old is not None and old.size:
                grid[: len(old), self.start - start :][:, : old.shape[1]] = old
            if values is not None:
                grid[cells] = values
            return grid

        columns = {name: laid(self.columns.get(name), rows.columns.get(name), np.float32) for name in names}
        return Panel(keys, start, laid(self.target, rows.target, np.float64), columns)

    def until(self, period: int) -> "Panel":
        columns = {name: values[:, : period + 1] for name, values in self.columns.items()}
        return Panel(self.keys, self.start, self.target[:, : period + 1], columns)

    @cached_property
    def _positions(self) -> dict[tuple[str, ...], int]:
        return {_spelling(key): position for position, key in enumerate(self.keys)}


def _spelling(key: Key) -> tuple[str, ...]:
    return tuple(map(level_name, key))


def _check_size(series: int, periods: int, columns: int) -> None:
    if (size := series * periods * (8 + 4 * columns)) > MOST_BYTES:
        raise InputError(
            f"{series:,} series over {periods:,} periods, with {columns} other columns, would take "
            f"{size / 1e9:,.1f} GB, and the limit is {MOST_BYTES / 1e9:.0f} GB. Drop old rows or columns, "
            "or use longer periods."
        )
