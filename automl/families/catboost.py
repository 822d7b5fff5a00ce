"""CatBoost, on encoded categories: it does no worse on them, and its trees stay plain."""

import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path as FilePath
from typing import Any

import numpy as np

from automl.arrays import Floats
from automl.families.base import Path, Shape, TrainingSet, Watch, stops
from automl.families.boosting import BoostedTrees, Booster, starting_point
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable


@storable("catboost")
@dataclass(frozen=True)
class CatBoostModel(BoostedTrees):
    @cached_property
    def _booster(self) -> Any:
        import catboost

        return catboost.CatBoost().load_model(blob=self.file)

    def tree_scores(self, x: Floats) -> Floats:
        return self._booster.predict(x.view(), "RawFormulaVal", ntree_end=self.rounds, thread_count=1)


def _objective(labels: Labels) -> dict[str, Any]:
    loss = labels.objective.loss
    if labels.n_outputs > 1:
        return {"loss_function": "MultiClass", "classes_count": labels.n_outputs}
    if loss == "quantile":
        return {"loss_function": f"Quantile:alpha={labels.objective.quantile}"}
    name = {"log_loss": "Logloss", "poisson": "Poisson", "squared": "RMSE"}[loss]
    return {"loss_function": name, "leaf_estimation_iterations": 1}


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

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        """CatBoost cannot score rows while it trains, so it is grown in stretches of a few stops."""
        import catboost

        data = _with_every_class(data)
        settings = {
            **{key: value for key, value in parameters.items() if key != "rounds"},
            **_objective(data.labels),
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
        pool = catboost.Pool(x, data.labels.y, weight=data.labels.weight, thread_count=1)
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
        with tempfile.TemporaryDirectory() as folder:
            file = FilePath(folder) / "model.cbm"
            catboost.sum_models(stretches).save_model(str(file))
            return CatBoostModel(file.read_bytes(), done, intercept)

    def round_cost(self, shape: Shape, parameters: Settings) -> float:
        columns = shape.columns * parameters["rsm"]
        histograms = shape.rows * parameters["depth"] * (5e-10 * columns + 8e-9)
        splits = 2 ** parameters["depth"] * columns * min(parameters["border_count"], shape.rows / 5) * 6e-9
        return shape.outputs * (histograms + splits) + 3e-4
