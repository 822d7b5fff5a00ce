"""Boosting from a linear model's residuals: trends that trees only approach in steps come free."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from automl.arrays import Floats
from automl.families.base import Model, Path, Shape, TrainingSet, Watch
from automl.families.boosting import BoostedTrees
from automl.families.lightgbm import LightGBM
from automl.families.linear import LinearModel, fit_linear, iteration_cost
from automl.graph import Columns, Tensor
from automl.settings import Settings
from automl.storable import storable

_LINEAR_ITERATIONS = 60


@storable("linear_boost")
@dataclass(frozen=True)
class LinearBoostModel(Model):
    linear: LinearModel
    trees: BoostedTrees

    def at(self, position: int) -> Self:
        return replace(self, trees=self.trees.at(position))

    def scores(self, x: Floats) -> Floats:
        return self.linear.scores(x) + self.trees.scores(x)

    def express(self, x: Columns) -> Columns:
        return self.linear.express(x).each(Tensor.__add__, self.trees.express(x), dtype=np.float64)


class _ShiftedWatch(Watch):
    def __init__(self, watch: Watch, start: Floats) -> None:
        self.x, self.last, self._watch, self._start = watch.x, watch.last, watch, start

    def record(self, position: int, scores: Floats) -> bool:
        return self._watch.record(position, self._start + scores)

    def out_of_time(self) -> bool:
        return self._watch.out_of_time()


class LinearBoost(LightGBM):
    name = "linear_boost"
    takes_missing = False
    takes_categories = False
    copies = 4

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        linear = next(fit_linear(data, "l2", [parameters["ridge"]], _LINEAR_ITERATIONS, watch))
        trees = self.grow(
            replace(data, offset=linear.scores(data.x)),
            {key: value for key, value in parameters.items() if key != "ridge"},
            _ShiftedWatch(watch, linear.scores(watch.x)),
        )
        return LinearBoostModel(linear, trees)

    def setup_cost(self, shape: Shape) -> float:
        return super().setup_cost(shape) + _LINEAR_ITERATIONS * iteration_cost(shape)
