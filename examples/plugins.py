"""Add a scikit-learn estimator, a family and a feature step to the search."""

from dataclasses import dataclass

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import HuberRegressor

from automl import AutoModel, Estimator
from automl.families import Family, Model, Snapshots
from automl.features import Step
from automl.features.base import with_more_numbers
from automl.storable import storable


@storable("example_squares")
@dataclass(frozen=True)
class Squares(Step):
    options = ("squares",)

    @classmethod
    def fit(cls, table, recipe, supervision):
        return cls().applied_to(table) if recipe["squares"] else None

    def transform(self, table):
        return with_more_numbers(table, table.numbers.astype(float) ** 2)


@storable("example_plane")
@dataclass(frozen=True)
class Plane(Model):
    slopes: np.ndarray

    def scores(self, x):
        return x @ self.slopes


class LeastSquares(Family):
    """For regression, whose target arrives centred and scaled."""

    name = "least_squares"
    space = {"cutoff": {"default": 0.01, "low": 0.001, "high": 0.5}, "features": {"scale": "standard"}}  # noqa: RUF012

    def fit(self, data, parameters, watch):
        slopes = np.linalg.lstsq(data.x, data.labels.matrix, rcond=parameters["cutoff"])[0]
        path = Snapshots()
        path.add(1, Plane(slopes), watch)
        return path

    def cost(self, shape, parameters):
        return 1e-8 * shape.rows * shape.columns**2


huber = Estimator(HuberRegressor(max_iter=1000), {"epsilon": {"low": 1.1, "high": 3.0}}, name="huber")
model = AutoModel(families=["linear"], plugins=[huber, LeastSquares(), Squares], max_trials=6, cv=3)
model.fit(load_diabetes(as_frame=True).frame)
print(model.leaderboard()[["name", "score", "weight"]])
