"""Nearest neighbours, along a path of shrinking neighbourhoods."""

from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats
from automl.distances import chunks, squared_distances
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.families.forests import smoothed
from automl.settings import Settings
from automl.storable import storable

_SIZES = (128, 64, 32, 16, 8, 4)


@storable("neighbours")
@dataclass(frozen=True)
class Neighbourhood(Model):
    points: Floats
    targets: Floats
    weight: Floats
    size: int
    power: float

    def scores(self, x: Floats) -> Floats:
        return self.votes(x, [self.size])[0]

    def votes(self, x: Floats, sizes: list[int]) -> Floats:
        """A prediction per neighbourhood size.

        Weights fade to nothing at the neighbourhood's edge, and tied rows all count, so that
        rounding never decides which of two equally distant rows is in.
        """
        points = self.points.astype(np.float64)
        votes = np.empty((len(sizes), len(x), self.targets.shape[1]))
        for part in chunks(len(x), len(points)):
            squared = squared_distances(x[part].astype(np.float64), points)
            nearest = np.sort(np.partition(squared, max(sizes), axis=1)[:, : max(sizes) + 1], axis=1)
            edges = 1.01 * np.sqrt(nearest[:, sizes] + 1e-6)
            rows, columns = np.nonzero(squared < edges.max(axis=1, keepdims=True) ** 2)
            distances = np.sqrt(squared[rows, columns] + 1e-6)
            starts = np.searchsorted(rows, np.arange(len(squared)))
            for vote, edge in zip(votes, edges.T, strict=True):
                relative = distances / edge[rows]
                say = np.maximum(1 - relative, 0) * self.weight[columns] / (relative + 0.01) ** self.power
                totals = np.add.reduceat(say[:, None] * self.targets[columns], starts)
                vote[part] = totals / np.add.reduceat(say, starts)[:, None]
        return votes


class Neighbours(Family):
    name = "neighbours"
    follows_objective = False

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        rows = np.random.default_rng(data.seed).permutation(len(data.x))[: parameters["points"]]
        targets = smoothed(data.labels.matrix[rows], data.labels).astype(np.float32)
        points, weight = data.x[rows], data.labels.unit_weight[rows]
        sizes = [min(size, len(rows) - 1) for size in _SIZES]
        models = [Neighbourhood(points, targets, weight, size, parameters["power"]) for size in sizes]
        path = Snapshots()
        for index, (model, votes) in enumerate(zip(models, models[0].votes(watch.x, sizes), strict=True)):
            path.add(index + 1, model, watch, votes)
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        per_row = min(shape.rows, parameters["points"]) * (1e-8 + 8e-11 * shape.columns)
        return 0.002 + shape.rows / 4 * (per_row + 2e-5 + 6e-6 * shape.outputs)
