"""LightGBM."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from automl.arrays import Floats
from automl.families.base import Path, Shape, TrainingSet, Watch
from automl.families.boosting import BoostedTrees, Booster, boost, starting_point
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable

_ROWS_PER_THREAD = 256


@storable("lightgbm")
@dataclass(frozen=True)
class LightGBMModel(BoostedTrees):
    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.file.decode())

    def tree_scores(self, x: Floats) -> Floats:
        threads = 1 if len(x) < _ROWS_PER_THREAD else 0
        return self._booster.predict(x, num_iteration=self.rounds, raw_score=True, num_threads=threads)


def _objective(labels: Labels) -> dict[str, Any]:
    loss = labels.objective.loss
    if loss == "log_loss":
        return {"objective": labels.task.value, "num_class": labels.n_outputs}
    if loss == "quantile":
        return {"objective": "quantile", "alpha": labels.objective.quantile}
    return {"objective": "poisson" if loss == "poisson" else "l2"}


class LightGBM(Booster):
    name = "lightgbm"
    takes_categories = True
    copies = 2

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        return self.grow(data, parameters, watch)

    def grow(self, data: TrainingSet, parameters: Settings, watch: Watch) -> LightGBMModel:
        import lightgbm

        rows, columns = data.x.shape
        settings = {
            **{key: value for key, value in parameters.items() if key != "rounds"},
            **_objective(data.labels),
            "min_data_in_leaf": min(parameters["min_data_in_leaf"], max(rows // 20, 1)),
            "min_data_in_bin": min(3, max(rows // 50, 1)),
            "bagging_freq": int(rows > 20),
            # Unbounded, a leaf of a rare class's few rows overshoots and the loss diverges.
            "max_delta_step": 0 if data.labels.is_regression else 4,
            "bin_construct_sample_cnt": 50_000,
            "feature_pre_filter": False,
            "force_col_wise": True,  # left alone, it picks a layout by timing both
            "deterministic": True,
            "metric": "none",
            "num_threads": 1,
            "verbosity": -1,
            "seed": data.seed,
        }
        intercept, start = starting_point(data)
        dataset = lightgbm.Dataset(
            data.x,
            data.labels.y.astype(np.float32),
            weight=data.labels.weight,
            init_score=start if start.shape[1] > 1 else start[:, 0],
            categorical_feature=list(range(columns - data.n_categories, columns)),
            params=settings,
        )
        booster = lightgbm.Booster(settings, dataset)
        total = np.tile(intercept, (len(watch.x), 1))
        scored = 0

        def scores(_previous: int, _stop: int) -> Floats:
            nonlocal total, scored
            if booster.current_iteration() > scored:  # a round that finds no split adds no tree
                added = booster.predict(watch.x, start_iteration=scored, raw_score=True, num_threads=1)
                total, scored = total + np.reshape(added, total.shape), booster.current_iteration()
            return total

        rounds = boost(parameters["rounds"], lambda _: booster.update(), scores, watch)
        return LightGBMModel(booster.model_to_string().encode(), rounds, intercept)

    def round_cost(self, shape: Shape, parameters: Settings) -> float:
        leaves = min(parameters["num_leaves"], 2 + shape.rows / parameters["min_data_in_leaf"] / 1.5)
        columns = max(shape.columns * parameters["feature_fraction"], 1)
        bins = min(parameters["max_bin"], shape.rows / 10) * (0.5 if parameters["extra_trees"] else 1)
        histograms = shape.rows * np.log2(leaves) * (4e-10 * columns * parameters["bagging_fraction"] + 7e-9)
        return float(shape.outputs * (histograms + leaves * (8e-9 * columns * bins + 8e-6)) + 3e-5)
