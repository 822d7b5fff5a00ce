"""Nearest neighbours, along a path of shrinking neighbourhoods."""

from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats
from automl.distances import neighbour_means
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.families.forests import smoothed
from automl.graph import Columns, algebra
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
        return neighbour_means(x, self.points, self.targets, self.weight, [self.size], self.power)[0]

    def express(self, x: Columns) -> Columns:
        return algebra.neighbour_means(x, self.points, self.targets, self.weight, [self.size], self.power)


class Neighbours(Family):
    name = "neighbours"
    follows_objective = False

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        rows = np.random.default_rng(data.seed).permutation(len(data.x))[: parameters["points"]]
        targets = smoothed(data.labels.matrix[rows], data.labels).astype(np.float32)
        points, weight = data.x[rows], data.labels.unit_weight[rows]
        votes = neighbour_means(watch.x, points, targets, weight, _SIZES, parameters["power"])
        path = Snapshots()
        for index, size in enumerate(_SIZES[: watch.last]):
            model = Neighbourhood(points, targets, weight, size, parameters["power"])
            path.add(index + 1, model, watch, votes[index])
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        per_row = min(shape.rows, parameters["points"]) * (1e-8 + 8e-11 * shape.columns)
        return 0.002 + shape.rows / 4 * (per_row + 2e-5 + 6e-6 * shape.outputs)
