"""The constant baseline."""

from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.graph import Columns
from automl.labels import Labels
from automl.links import to_scores
from automl.settings import Settings
from automl.storable import storable


def prior_scores(labels: Labels) -> Floats:
    """The constant with the least loss, on the link scale."""
    if labels.objective.loss == "quantile":
        level = [labels.objective.quantile]
        return np.quantile(labels.y, level, weights=labels.unit_weight, method="inverted_cdf")
    return to_scores(labels.link, labels.mean[None])[0]


@storable("constant")
@dataclass(frozen=True)
class Constant(Model):
    value: Floats

    def scores(self, x: Floats) -> Floats:
        return np.tile(self.value, (len(x), 1))

    def express(self, x: Columns) -> Columns:
        return x.constants(self.value)


class Prior(Family):
    name = "prior"
    takes_missing = True
    takes_categories = True
    learns = False

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        path = Snapshots()
        path.add(1, Constant(prior_scores(data.labels)), watch)
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        return 1e-8 * shape.rows * shape.outputs
