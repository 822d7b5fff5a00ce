"""Fits numbers of any magnitude into float32 without losing what tells them apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl.arrays import Array, Floats
from automl.data.numbers import EXACT_IN_FLOAT64
from automl.storable import storable

LIMIT = 1e30

_EXACT_IN_FLOAT32 = 2**24
_SAMPLE_SIZE = 2048
# Outside this range a value's square does not fit in float32.
_SMALL, _LARGE = 1e-18, 1e18


@storable("scale")
@dataclass(frozen=True)
class Scale:
    """`(value - shift) / unit`, or the value's position among `ranked` where no such line will do."""

    shift: float = 0
    unit: float = 1
    ranked: tuple[float, ...] = ()

    def apply(self, numbers: Array) -> Floats:
        """Values that are safe to store as float32. Infinities become missing."""
        floats = numbers.astype(np.float64, copy=False)
        finite = np.isfinite(floats)
        if self.ranked:
            floats = np.zeros(len(numbers))
            floats[finite] = self._positions(numbers[finite])
        elif self.shift or self.unit != 1:
            with np.errstate(over="ignore", invalid="ignore"):
                floats = (numbers - self._shift_for(numbers)).astype(np.float64) / self.unit
        safe = np.maximum(floats, -LIMIT)
        np.minimum(safe, LIMIT, out=safe)
        safe[~finite] = np.nan
        return safe

    def _shift_for(self, numbers: Array) -> float:
        return self.shift if numbers.dtype == object else float(self.shift)

    def _positions(self, numbers: Array) -> Floats:
        positions = np.searchsorted(self._ranked, numbers)
        is_known = self._ranked[np.minimum(positions, len(self.ranked) - 1)] == numbers
        return np.where(is_known, positions, positions - 0.5)

    @cached_property
    def _ranked(self) -> Array:
        is_huge = max(-self.ranked[0], self.ranked[-1]) > EXACT_IN_FLOAT64
        return np.array(self.ranked, dtype=object if is_huge else np.float64)


def fit_scale(numbers: Array) -> Scale:
    """The mildest change that keeps the column's detail, which for ordinary numbers is none."""
    sample = _finite(spread_sample(numbers))
    if len(sample) < _SAMPLE_SIZE // 8 or sample.min() == sample.max():
        # The column is mostly missing, or mostly one value.
        sample = spread_sample(np.unique(_finite(numbers)))
    floats = sample.astype(np.float64)
    if not len(floats):
        return Scale()
    if (floats == np.floor(floats)).all() and np.abs(floats).max() <= 2.0**64:
        return _fit_integers(_finite(numbers))
    return _fit_measurements(np.unique(floats))


def spread_sample(values: Array) -> Array:
    """A repeatable sample from all over the column."""
    if len(values) <= _SAMPLE_SIZE:
        return values
    # Golden-ratio steps fall in with no period that the rows might have.
    fractions = np.arange(_SAMPLE_SIZE) * 0.6180339887498949 % 1
    return values[(fractions * len(values)).astype(np.intp)]


def _finite(numbers: Array) -> Array:
    return numbers[np.isfinite(numbers.astype(np.float64, copy=False))]


def _fit_integers(integers: Array) -> Scale:
    """Integers may be codes, so they stay whole, and those that repeat stay apart."""
    if max(-integers.min(), integers.max()) <= _EXACT_IN_FLOAT32:
        return Scale()
    distinct, counts = np.unique(integers, return_counts=True)
    # A shift that float64 holds exactly gives one result for a value, whether it comes as int or float.
    centred = Scale(shift=int(float(distinct[len(distinct) // 2])))
    may_be_codes = len(distinct) <= len(integers) / 2
    if not may_be_codes:
        distinct = np.unique(spread_sample(integers))
        counts = np.ones(len(distinct), dtype=np.intp)
    is_narrow = distinct[-1] - distinct[0] < abs(centred.shift) / 1000
    for scale in (centred,) if is_narrow and abs(centred.shift) > _EXACT_IN_FLOAT32 else (Scale(), centred):
        merged = np.diff(scale.apply(distinct).astype(np.float32)) == 0
        merged_rows = np.minimum(counts[:-1], counts[1:])[merged].sum()
        if merged_rows <= counts.sum() * (0.001 if may_be_codes else 0.02):
            return scale
    return Scale(ranked=tuple(distinct.tolist()))


def _fit_measurements(distinct: Floats) -> Scale:
    """Judged by the bulk of the values, so that a few wild ones cannot crush the rest."""
    count = len(distinct)
    low, middle, high = (float(distinct[count * quarter // 4]) for quarter in (1, 2, 3))
    spread = high - low
    # The lower bound leaves alone values that differ only by float64's own rounding.
    shift = middle if abs(middle) * 1e-15 < spread < abs(middle) * 1e-3 else 0
    with np.errstate(over="ignore"):
        sizes = np.sort(np.abs(distinct[distinct != shift] - shift))
        typical = float(sizes[len(sizes) // 2])
        unit = 1 if _SMALL < typical < _LARGE else typical
        lost = (sizes / unit > LIMIT) | (sizes / unit < 1 / LIMIT)
    if lost.sum() > max(1, 0.02 * count):
        return Scale(ranked=tuple(distinct.tolist()))
    return Scale(shift, unit)
