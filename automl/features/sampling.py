"""Column statistics from a bounded number of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data.sparse import SparseRows
from automl.graph import Columns, Tensor
from automl.storable import storable

SAMPLE_ROWS = 20_000
_LARGEST_SCORE = 8


def spread(n_rows: int, most: int = SAMPLE_ROWS) -> Ints:
    """At most `most` row positions, in order. Drawn at random, since a stride could match a period."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def quantiles(numbers: Floats, levels: Sequence[float] | Floats) -> Floats:
    """Shape (levels, columns), ignoring missing values. Zero for a column that has no others."""
    ordered = np.sort(numbers[spread(len(numbers))], axis=0)
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    positions = np.rint(np.outer(levels, last)).astype(np.int64)
    return np.nan_to_num(np.take_along_axis(ordered, positions, axis=0))


def moments(numbers: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, ignoring missing values."""
    sample = numbers[spread(len(numbers))].astype(np.float64)
    count = np.maximum((~np.isnan(sample)).sum(axis=0), 1)
    mean = np.nansum(sample, axis=0) / count
    return mean, np.sqrt(np.nansum((sample - mean) ** 2, axis=0) / count)


def varies(numbers: Floats | SparseRows) -> bool:
    """Whether any two rows differ. Sparse ones are taken to."""
    if isinstance(numbers, SparseRows):
        return True
    if np.any(np.fmin.reduce(numbers, axis=0) < np.fmax.reduce(numbers, axis=0)):
        return True
    return bool(np.any(np.isnan(numbers) != np.isnan(numbers[:1])))


@storable("standardiser")
@dataclass(frozen=True)
class Standardiser:
    mean: Floats
    deviation: Floats
    """Infinite for a constant column, whose scores are then zero."""

    @classmethod
    def fit(cls, numbers: Floats) -> Self:
        mean, deviation = moments(numbers)
        return cls(mean, np.where(deviation > 0, deviation, np.inf))

    def apply(self, numbers: Floats) -> Floats:
        """Bounded z-scores in float64, with missing values at the mean."""
        scores = np.clip((numbers - self.mean) / self.deviation, -_LARGEST_SCORE, _LARGEST_SCORE)
        scores[np.isnan(scores)] = 0
        return scores

    def express(self, numbers: Columns) -> Columns:
        return numbers.each(_standardised, self.mean, self.deviation, dtype=np.float64)


def _standardised(x: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    return ((x - mean) / deviation).clip(-_LARGEST_SCORE, _LARGEST_SCORE).filled(0)
