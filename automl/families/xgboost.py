"""XGBoost."""

import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from automl.arrays import Array, Floats
from automl.families.base import Path, Shape, TrainingSet, Watch
from automl.families.boosting import BoostedTrees, Booster, boost, starting_point
from automl.labels import Labels
from automl.settings import Settings
from automl.trees import Trees


def read_trees(text: str, intercept: Floats) -> BoostedTrees:
    """From XGBoost's JSON. Decoding all of it would take several times as long as these few lists do."""

    def numbers(name: str, dtype: DTypeLike = np.int32) -> Array:
        return np.fromstring(",".join(re.findall(rf'"{name}":\[([^]]*)', text)), dtype, sep=",")

    counts = np.array(re.findall(r'"num_nodes":"(\d+)', text), np.int32)
    children = np.column_stack([numbers("left_children"), numbers("right_children")])
    values = numbers("split_conditions", np.float32)
    with np.errstate(over="ignore"):
        thresholds = np.nextafter(values, np.float32(-np.inf))  # XGBoost asks whether x < value
    trees = Trees.from_nodes(
        counts,
        numbers("split_indices"),
        thresholds,
        numbers("default_left") == 0,
        children,
        numbers("sum_hessian", np.float32),
    )
    return BoostedTrees(trees, values[children[:, 0] < 0], intercept)


class XGBoost(Booster):
    name = "xgboost"

    def objective(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        """Each base score is the one that the link maps to zero."""
        loss = labels.objective.loss
        if labels.n_outputs > 1:
            return {"objective": "multi:softprob", "num_class": labels.n_outputs, "base_score": 0.0}
        if loss == "log_loss":
            return {"objective": "binary:logistic", "base_score": 0.5}
        if loss == "quantile":
            return {
                "objective": "reg:quantileerror",
                "quantile_alpha": labels.objective.quantile,
                "base_score": 0,
            }
        if loss == "poisson":
            return {"objective": "count:poisson", "base_score": 1.0}
        return {"objective": "reg:squarederror", "base_score": 0.0}

    def grow(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        import xgboost

        settings = {
            **{key: value for key, value in parameters.items() if key != "rounds"},
            **self.objective(data.labels, parameters),
            "tree_method": "hist",
            "nthread": 1,
            "verbosity": 0,
            "seed": data.seed,
        }
        intercept, start = starting_point(data)
        train = xgboost.QuantileDMatrix(
            data.x,
            **self.targets(data.labels, parameters),
            base_margin=start,
            max_bin=parameters["max_bin"],
            nthread=1,
        )
        watched = xgboost.DMatrix(watch.x, np.zeros(len(watch.x)), nthread=1)  # quantiles insist on labels
        booster = xgboost.Booster(settings, cache=[train, watched])

        def scores(_previous: int, _stop: int) -> Floats:
            return booster.predict(watched, output_margin=True).reshape(len(watch.x), -1) + intercept

        boost(parameters["rounds"], lambda round_: booster.update(train, round_), scores, watch)
        return read_trees(booster.save_raw("json").decode(), intercept)

    def round_cost(self, shape: Shape, parameters: Settings) -> float:
        nodes = min(2 ** parameters["max_depth"] / 2, shape.rows / 20 + 2)
        histograms = shape.rows * parameters["max_depth"] * (4e-10 * shape.columns + 7e-9)
        splits = nodes * shape.columns * min(parameters["max_bin"], shape.rows / 10) * 6e-9
        return shape.outputs * (histograms + splits + 1e-4) + 2e-4
