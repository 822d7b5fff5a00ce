"""LightGBM."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from automl.arrays import Array, Floats
from automl.families.base import Shape, TrainingSet, Watch
from automl.families.boosting import BoostedTrees, Booster, boost, starting_point
from automl.labels import Labels
from automl.settings import Settings
from automl.trees import Trees, rounded_down

# The bits of a split's decision type.
_ON_SET, _DEFAULT_LEFT, _SAW_MISSING = 1, 2, 8


def read_trees(text: str, intercept: Floats) -> BoostedTrees:
    """From LightGBM's model file, in which a tree has a line of numbers for each property."""

    def numbers(name: str, dtype: DTypeLike = np.int32) -> Array:
        return np.fromstring(" ".join(re.findall(f"\n{name}=(.*)", text)).strip(), dtype, sep=" ")

    kinds, thresholds = numbers("decision_type"), rounded_down(numbers("threshold", np.float64))
    # A split that saw no missing value reads one as zero.
    missing_right = np.where(kinds & _SAW_MISSING, kinds & _DEFAULT_LEFT == 0, thresholds < 0)
    thresholds[kinds & _ON_SET > 0] = np.nan
    steps = np.diff(numbers("cat_boundaries"))
    lengths = steps[steps > 0]  # each tree's boundaries start again from zero
    words = np.zeros((len(lengths), lengths.max(initial=0)), "<u4")
    words[np.arange(words.shape[1]) < lengths[:, None]] = numbers("cat_threshold", np.int64)
    children = np.column_stack([numbers("left_child"), numbers("right_child")])
    trees = Trees(
        numbers("num_leaves") - 1,
        numbers("split_feature"),
        thresholds,
        missing_right,
        children,
        np.zeros(len(children), bool),
        words.view(np.uint8),
    )
    # Leaves have negative numbers, which count from the end.
    rows = np.concatenate([numbers("internal_count"), numbers("leaf_count")[::-1]])
    trees = replace(trees, mostly_left=np.greater(*rows[trees.numbered()[1]].T))
    return BoostedTrees(trees, numbers("leaf_value", np.float32), intercept)


class LightGBM(Booster):
    name = "lightgbm"
    takes_categories = True
    copies = 2

    def objective(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        loss = labels.objective.loss
        if loss == "log_loss":
            return {"objective": labels.task.value, "num_class": labels.n_outputs}
        if loss == "quantile":
            return {"objective": "quantile", "alpha": labels.objective.quantile}
        return {"objective": "poisson" if loss == "poisson" else "l2"}

    def derivatives(self, labels: Labels) -> Callable[[Floats, Any], tuple[Floats, Floats]] | None:
        """From scores to gradients and curvatures, where those replace the library's own."""
        return None

    def grow(self, data: TrainingSet, parameters: Settings, watch: Watch) -> BoostedTrees:
        import lightgbm

        rows, columns = data.x.shape
        settings = {
            **{key: value for key, value in parameters.items() if key != "rounds"},
            **self.objective(data.labels, parameters),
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
            **self.targets(data.labels, parameters),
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

        derivatives = self.derivatives(data.labels)
        boost(parameters["rounds"], lambda _: booster.update(fobj=derivatives), scores, watch)
        return read_trees(booster.model_to_string(), intercept)

    def round_cost(self, shape: Shape, parameters: Settings) -> float:
        leaves = min(parameters["num_leaves"], 2 + shape.rows / parameters["min_data_in_leaf"] / 1.5)
        columns = max(shape.columns * parameters["feature_fraction"], 1)
        bins = min(parameters["max_bin"], shape.rows / 10) * (0.5 if parameters["extra_trees"] else 1)
        histograms = shape.rows * np.log2(leaves) * (4e-10 * columns * parameters["bagging_fraction"] + 7e-9)
        return float(shape.outputs * (histograms + leaves * (8e-9 * columns * bins + 8e-6)) + 3e-5)
