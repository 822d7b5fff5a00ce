"""Ranges of a table's rows as padded matrices, and statistics along them.

A range's results depend on its own rows alone, to the last bit.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.problems.related.coded import Coded, picked
from automl.problems.related.rows import Values

_CELLS_AT_ONCE = 250_000
_NARROWEST = 4


@dataclass(frozen=True)
class Block:
    ranges: Ints
    """Which of the ranges these are."""
    positions: Ints
    """A row per range, ending with its last row and padded with -1 in front."""

    def of(self, values: Values) -> Floats:
        """NaN is missing or padding."""
        if isinstance(values, Coded):
            codes = picked(values.codes, self.positions, -1)
            return np.where(codes < 0, np.nan, codes)
        return picked(values, self.positions)


def blocks(starts: Ints, stops: Ints) -> Iterator[Block]:
    """Ranges of like length go together, so that padding at most doubles the work. There is always one."""
    widths = 2 ** np.ceil(np.log2(np.maximum(stops - starts, _NARROWEST))).astype(np.int64)
    for width in np.unique(widths) if len(widths) else [_NARROWEST]:
        alike, step = np.flatnonzero(widths == width), max(_CELLS_AT_ONCE // width, 1)
        for first in range(0, max(len(alike), 1), step):
            ranges = alike[first : first + step]
            positions = stops[ranges, None] + np.arange(-width, 0)
            yield Block(ranges, np.where(positions < starts[ranges, None], -1, positions))


def over_ranges(
    describe: Callable[[Block], Mapping[str, Values]], starts: Ints, stops: Ints
) -> dict[str, Values]:
    made: dict[str, Values] = {}
    for block in blocks(starts, stops):
        with np.errstate(all="ignore"):  # an empty range has no mean
            found = describe(block)
        for name, part in found.items():
            if name not in made:
                empty: Array = np.empty(len(starts), np.int32 if isinstance(part, Coded) else np.float64)
                made[name] = Coded(part.values, empty) if isinstance(part, Coded) else empty
            _array(made[name])[block.ranges] = _array(part)
    return made


def _array(values: Values) -> Array:
    return values.codes if isinstance(values, Coded) else values


@dataclass(frozen=True)
class Sample:
    """Statistics of each row of a matrix, leaving out NaN."""

    x: Floats

    @cached_property
    def present(self) -> Array:
        return ~np.isnan(self.x)

    @cached_property
    def count(self) -> Ints:
        return self.present.sum(axis=1)

    @cached_property
    def total(self) -> Floats:
        return np.where(self.present, self.x, 0).sum(axis=1)

    @cached_property
    def mean(self) -> Floats:
        return self.total / self.count

    @cached_property
    def centred(self) -> Floats:
        return np.where(self.present, self.x - self.mean[:, None], 0)

    @property
    def deviation(self) -> Floats:
        return np.sqrt(np.square(self.centred).sum(axis=1) / self.count)

    @property
    def first(self) -> Floats:
        return _at(self.x, self.present.argmax(axis=1))

    @property
    def last(self) -> Floats:
        return _at(self.x[:, ::-1], self.present[:, ::-1].argmax(axis=1))

    def quantile(self, level: float) -> Floats:
        position = level * np.maximum(self.count - 1, 0)
        low, high = (_at(self._sorted, side(position).astype(np.int64)) for side in (np.floor, np.ceil))
        return low + (high - low) * (position % 1)

    def share(self, holds: Array) -> Floats:
        return holds.sum(axis=1) / self.count

    @property
    def distinct(self) -> Floats:
        return (self._begins_run & ~np.isnan(self._sorted)).sum(axis=1).astype(np.float64)

    @property
    def commonest(self) -> Floats:
        """The smallest, in a tie."""
        places = np.arange(self.x.shape[1])
        run_lengths = places - np.maximum.accumulate(places * self._begins_run, axis=1)
        return _at(self._sorted, run_lengths.argmax(axis=1))

    @cached_property
    def _sorted(self) -> Floats:
        return np.sort(self.x, axis=1)

    @cached_property
    def _begins_run(self) -> Array:
        return np.diff(self._sorted, axis=1, prepend=np.nan) != 0


def _at(x: Floats, columns: Ints) -> Floats:
    return x[np.arange(len(x)), columns]
