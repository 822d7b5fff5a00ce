"""Distances to each class's nearest rows, or the mean target of the nearest rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data import Table
from automl.distances import ROUNDING, chunks, neighbour_means, smallest, squared_distances
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.level_statistics import MOST_CLASSES
from automl.features.sampling import Standardiser, spread
from automl.features.screening import SCREENING_ROWS, gains, screening_cost
from automl.features.tails import express_logs, skewed_columns, with_logs
from automl.features.traits import Traits
from automl.graph import GraphTable, Tensor, algebra, joined
from automl.graph.tensors import concatenate
from automl.settings import Settings
from automl.storable import storable

_SIZES = (2, 8, 24)
_NEAREST = 4
_SOFTENING = 100 * ROUNDING


def _nearest_and_mean(squared: Tensor) -> Tensor:
    nearest = (squared + _SOFTENING).op("Sqrt")
    return concatenate([nearest.take([0], axis=1), nearest.reduce("Mean", 1)], axis=1)


def _against_nearest_class(distances: Tensor) -> Tensor:
    return (distances / (distances.reduce("Min", 1) + distances)).cast(np.float32)


@storable("neighbour_features")
@dataclass(frozen=True)
class NeighbourFeatures(Step):
    options = ("neighbours",)

    standardiser: Standardiser
    skewed: Ints
    stretch: Floats
    """Columns that a quick booster finds useful count for more."""
    points: Floats
    y: Array
    classes: Ints
    """Empty for regression."""

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not recipe["neighbours"] or not table.numbers.shape[1] or not supervision.splits:
            return None
        labels, screened = supervision.labels, spread(len(table), SCREENING_ROWS)
        gain = gains(table.numbers[screened], labels.take(screened), supervision.seed)
        stretch = (gain / (gain.max() or 1) + 1e-3) ** (0.5 if labels.is_regression else 0.15)
        classes = (
            np.zeros(0, np.int64)
            if labels.is_regression
            else np.argsort(-np.bincount(labels.y), kind="stable")
        )
        skewed = skewed_columns(table.numbers)
        standardiser = Standardiser.fit(with_logs(table.numbers, skewed))
        step = cls(standardiser, skewed, stretch, np.zeros(0), np.zeros(0), classes[:MOST_CLASSES])
        points, kept = step._place(table).astype(np.float32), spread(len(table), recipe["neighbours"])

        def keeping(rows: Ints) -> Any:
            return replace(step, points=points[rows], y=labels.y[rows])

        values = np.full((len(table), 2 * len(step.classes) or len(_SIZES)), np.nan, np.float32)
        for split in supervision.splits:
            if len(others := np.intersect1d(split.train, kept, assume_unique=True)):
                values[split.valid] = keeping(others)._values(points[split.valid])
        return keeping(kept), with_more_numbers(table, values)

    def _place(self, table: Table) -> Floats:
        return self.standardiser.apply(with_logs(table.numbers, self.skewed)) * self.stretch

    def _values(self, rows: Floats) -> Floats:
        if not len(self.classes):
            means = neighbour_means(rows, self.points, self.y[:, None], np.ones(len(self.y)), _SIZES, 1)
            return means[:, :, 0].T
        values = np.full((len(rows), len(self.classes), 2), np.nan)
        for index, code in enumerate(self.classes):
            points = self.points[self.y == code].astype(rows.dtype)
            for part in chunks(len(rows), len(points)) if len(points) else ():
                nearest = np.sqrt(smallest(squared_distances(rows[part], points), _NEAREST) + _SOFTENING)
                values[part, index] = np.column_stack([nearest[:, 0], nearest.mean(axis=1)])
        # Relative to the nearest class, which trees could not work out for themselves.
        values /= np.fmin.reduce(values, axis=1, keepdims=True) + values
        return values.reshape(len(rows), -1)

    def transform(self, table: Table) -> Table:
        return with_more_numbers(table, self._values(self._place(table)))

    def express(self, table: GraphTable) -> GraphTable:
        scores = self.standardiser.express(express_logs(table.numbers, self.skewed))
        rows = scores.each(Tensor.__mul__, self.stretch, dtype=np.float64)
        if not len(self.classes):
            means = algebra.neighbour_means(
                rows, self.points, self.y[:, None], np.ones(len(self.y)), _SIZES, 1
            )
            return table.with_more_numbers(means.rounded())
        present = np.flatnonzero(np.isin(self.classes, self.y))
        by_class = (self.points[self.y == code] for code in self.classes[present])
        squared = (algebra.nearest_squared(rows, points, min(len(points), _NEAREST)) for points in by_class)
        distances = joined(*(part.together(_nearest_and_mean, count=2) for part in squared))
        values = rows.constants(np.full(2 * len(self.classes), np.nan))
        for kind in range(2):
            values = values.with_replaced(
                2 * present + kind, distances[kind::2].together(_against_nearest_class)
            )
        return table.with_more_numbers(values)

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return 2 * min(max(traits.outputs, 2), MOST_CLASSES) if recipe["neighbours"] else 0

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        if not recipe["neighbours"]:
            return 0.0
        per_pair = (1e-8 if traits.is_regression else 4e-9) + 4e-11 * traits.columns
        pairs = traits.rows * min(traits.rows, recipe["neighbours"])
        return screening_cost(traits.rows, traits.columns) + pairs * per_pair
