"""CatBoost, on encoded categories: it does no worse on them, and its trees stay plain."""

import json
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path as FilePath
from typing import Any, Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.distances import chunks
from automl.families.base import Model, Path, Shape, TrainingSet, Watch, stops
from automl.families.boosting import Booster, starting_point
from automl.graph import Columns, Tensor
from automl.graph.trees import oblivious_sums
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable


@storable("oblivious_trees")
@dataclass(frozen=True)
class ObliviousTrees(Model):
    """A tree asks one question per level: is the feature above the border? It is its own path."""

    features: Ints
    borders: Floats
    """Shape (trees, levels). The answer at level `d` is bit `d` of the leaf's number."""
    leaves: Floats
    """Shape (trees, leaves, outputs)."""
    intercept: Floats

    @classmethod
    def of_booster(cls, booster: Any, intercept: Floats) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            file = FilePath(folder) / "model.json"
            booster.save_model(str(file), format="json")
            # The leaves are most of the file, and come faster as an array.
            found = re.findall(r'"splits":\s*(\[[^]]*]|null)', file.read_text(encoding="utf-8"))
        trees = [json.loads(splits) or [] for splits in found]
        depth, n_outputs = max(1, *map(len, trees)), len(intercept)
        features, borders = np.zeros((len(trees), depth), np.int32), np.full((len(trees), depth), np.inf)
        for tree, splits in enumerate(trees):
            features[tree, : len(splits)] = [split["float_feature_index"] for split in splits]
            borders[tree, : len(splits)] = [split["border"] for split in splits]
        leaves = np.zeros((len(trees), 2**depth, n_outputs), np.float32)
        used = np.arange(2**depth) < booster.get_tree_leaf_counts()[:, None]
        leaves[used] = booster.get_leaf_values().reshape(-1, n_outputs)
        return cls(features, borders.astype(np.float32), leaves, intercept)

    def at(self, position: int) -> Self:
        kept = np.arange(len(self.leaves))[:position]  # copies, so that the later trees can be freed
        return replace(
            self, features=self.features[kept], borders=self.borders[kept], leaves=self.leaves[kept]
        )

    def scores(self, x: Floats) -> Floats:
        trees, bits = np.arange(len(self.features)), 2 ** np.arange(self.features.shape[1])
        reached = (
            (x[rows][:, self.features] > self.borders) @ bits for rows in chunks(len(x), self.borders.size)
        )
        sums = [self.leaves[trees, numbers].sum(axis=1, dtype=np.float64) for numbers in reached]
        return np.concatenate(sums) + self.intercept

    def express(self, x: Columns) -> Columns:
        sums = oblivious_sums(x, self.features, self.borders, self.leaves)
        return sums.each(Tensor.__add__, self.intercept, dtype=np.float64)


def _with_every_class(data: TrainingSet) -> TrainingSet:
    """CatBoost rejects starting scores for a class that has no row, so give each a weightless one."""
    labels = data.labels
    absent = np.setdiff1d(np.arange(labels.n_outputs), labels.y)
    if labels.n_outputs == 1 or not len(absent):
        return data
    rows = np.r_[np.arange(len(labels)), np.zeros(len(absent), int)]
    weight = np.r_[labels.unit_weight, np.full(len(absent), 1e-9)]
    return replace(data, x=data.x[rows], labels=replace(labels, y=np.r_[labels.y, absent], weight=weight))


class _Timekeeper:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch

    def after_iteration(self, _info: object) -> bool:
        return not self.watch.out_of_time()


class CatBoost(Booster):
    name = "catboost"

    def objective(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        loss = labels.objective.loss
        if labels.n_outputs > 1:
            return {"loss_function": "MultiClass", "classes_count": labels.n_outputs}
        if loss == "quantile":
            return {"loss_function": f"Quantile:alpha={labels.objective.quantile}"}
        name = {"log_loss": "Logloss", "poisson": "Poisson", "squared": "RMSE"}[loss]
        return {"loss_function": name, "leaf_estimation_iterations": 1}

    def grow(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        """CatBoost cannot score rows while it trains, so it is grown in stretches of a few stops."""
        import catboost

        data = _with_every_class(data)
        settings = {
            **{key: value for key, value in parameters.items() if key != "rounds"},
            **self.objective(data.labels, parameters),
            "boosting_type": "Plain",
            "bootstrap_type": "No",
            "metric_period": parameters["rounds"],
            "thread_count": 1,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        intercept, baseline = starting_point(data)
        # A view, because CatBoost marks the arrays that it is given as read-only.
        x, watched = data.x.view(), catboost.Pool(watch.x.view(), thread_count=1)
        pool = catboost.Pool(x, **self.targets(data.labels, parameters), thread_count=1)
        pool.quantize(border_count=settings.pop("border_count"), random_seed=data.seed)
        total = np.tile(intercept, (len(watch.x), 1))
        rounds = watch.last or parameters["rounds"]
        positions = list(stops(rounds))
        stretches, done, going = [], 0, True
        while going and done < rounds:
            end = next((p for p in positions if p >= max(1.4 * done, 60)), rounds)
            pool.set_baseline(baseline)
            stretch = catboost.CatBoost(
                {**settings, "iterations": end - done, "random_seed": data.seed + done}
            )
            stretch.fit(pool, callbacks=[_Timekeeper(watch)])
            stretches.append(stretch)
            end, scored = done + stretch.tree_count_, 0
            for position in [*(p for p in positions if done < p < end), end]:
                added = stretch.predict(watched, "RawFormulaVal", scored, position - done, thread_count=1)
                total, scored = total + added.reshape(total.shape), position - done
                going = watch.record(position, total)
            baseline = baseline + stretch.predict(x, "RawFormulaVal", thread_count=1).reshape(baseline.shape)
            done = end
        return ObliviousTrees.of_booster(catboost.sum_models(stretches), intercept)

    def round_cost(self, shape: Shape, parameters: Settings) -> float:
        columns = shape.columns * parameters["rsm"]
        histograms = shape.rows * parameters["depth"] * (5e-10 * columns + 8e-9)
        splits = 2 ** parameters["depth"] * columns * min(parameters["border_count"], shape.rows / 5) * 6e-9
        return shape.outputs * (histograms + splits) + 3e-4
