"""The one set of folds that a run uses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl.arrays import Ints, Prediction
from automl.storable import storable
from automl.validation.structure import Fold, RowStructure, ordered_blocks

MOST_SPLITS = 2_000
FEWEST_TIME_UNITS, MOST_TIME_UNITS = 20, 50


@storable("folds")
@dataclass(frozen=True, eq=False)
class Folds:
    name: str
    splits: tuple[Fold, ...]
    refit: bool
    """Members are refitted on all rows, rather than averaging their fold models."""
    structure: RowStructure

    @property
    def forward(self) -> bool:
        """Nothing may learn from a later row."""
        return self.structure.times is not None

    @cached_property
    def validated(self) -> Ints:
        """The sorted rows that at least one split validates."""
        return np.flatnonzero(self._times_validated).astype(np.int32)

    @cached_property
    def _times_validated(self) -> Ints:
        return np.bincount(self.rows(), minlength=self.structure.n_rows).astype(np.int16)

    def rows(self, n_splits: int | None = None) -> Ints:
        """The validation rows of the first splits, or of all, end to end."""
        return np.concatenate([fold.valid for fold in self.splits[:n_splits]])

    def pool(self, per_fold_predictions: Sequence[Prediction]) -> Prediction:
        """One prediction for each row of `validated`, averaged where several splits validate it."""
        first = per_fold_predictions[0]
        total = np.zeros((self.structure.n_rows, first.shape[1]))
        for fold, prediction in zip(self.splits, per_fold_predictions, strict=True):
            total[fold.valid] += prediction
        rows = self.validated
        return (total[rows] / self._times_validated[rows, None]).astype(first.dtype, copy=False)

    def inner(self, rows: Ints, n_splits: int, seed: int) -> list[Fold]:
        """Splits of `rows`, as positions within it, under the same constraints; maybe fewer, or none."""
        return self.structure.take(rows).splits(n_splits, np.random.default_rng(seed))

    def units(self, rows: Ints) -> Ints:
        """Dense codes of what a bootstrap resamples as a whole: rows, groups or blocks of time."""
        structure = self.structure.take(rows)
        if structure.times is None or len(rows) == 0:
            return structure.atoms()
        return ordered_blocks(
            structure.times, min(max(math.isqrt(len(rows)), FEWEST_TIME_UNITS), MOST_TIME_UNITS)
        )

    def parts(self, rows: Ints, n_parts: int, seed: int) -> Ints:
        """A dense part number per row that keeps units whole. Under time, parts are numbered in order."""
        structure = self.structure.take(rows)
        if self.forward:
            structure = RowStructure(len(rows), times=self.units(rows).astype(np.float64))
        return structure.parts(n_parts, np.random.default_rng(seed))
