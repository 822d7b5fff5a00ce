"""Every measured system behind one small interface.

Each imports its library when it is built: ours and the peers' live in different environments.
"""

import pickle
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.datasets import Problem

OURS = "automl"
PEERS = ("autogluon:medium", "autogluon:best_v150", "flaml", "lightgbm")


class System(ABC):
    model: Any

    def __init__(self, problem: Problem, budget: float, scratch: Path, option: str | None) -> None:
        self.problem = problem
        self.budget = budget
        self.scratch = scratch
        self.option = option
        self.is_regression = problem.task == "regression"
        self.model = self.build()

    @abstractmethod
    def build(self) -> Any:
        """Import the library and return an unfitted model. Not timed."""

    @abstractmethod
    def fit(self, train: pd.DataFrame) -> None: ...

    def prepare_to_serve(self) -> None:  # noqa: B027
        """Whatever a user would do once before deploying. Not timed."""

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """Values, or probabilities in the order of `classes()`."""
        predict = self.model.predict if self.is_regression else self.model.predict_proba
        return np.asarray(predict(self.inputs(rows)))

    def classes(self) -> list[object]:
        return [] if self.is_regression else list(self.model.classes_)

    def inputs(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.drop(columns=[self.problem.target, self.problem.group], errors="ignore")

    def size_in_bytes(self) -> int:
        return len(pickle.dumps(self.model))


class Ours(System):
    """The option is the `cluster` argument."""

    def build(self) -> Any:
        from automl import AutoModel

        return AutoModel(
            metric=self.problem.metric,
            target=self.problem.target,
            group=self.problem.group,
            time_budget=self.budget,
            cluster=self.option,
            verbose=False,
        )

    def fit(self, train: pd.DataFrame) -> None:
        self.model.fit(train)

    def size_in_bytes(self) -> int:
        path = self.scratch / "model.automl"
        self.model.save(path)
        return path.stat().st_size

    def first_model_seconds(self) -> float | None:
        board = self.model.leaderboard()
        # The constant prior is ready at once, but nobody would call it a usable model.
        usable = board[(board["status"] == "complete") & (board["family"] != "prior")]
        return round(float(usable["finished_at"].min()), 2) if len(usable) else None


class AutoGluon(System):
    """The option is the preset."""

    def build(self) -> Any:
        from autogluon.tabular import TabularPredictor

        return TabularPredictor(
            label=self.problem.target,
            problem_type=self.problem.task,
            eval_metric=self.problem.metric,
            path=str(self.scratch / "autogluon"),
            verbosity=0,
        )

    def fit(self, train: pd.DataFrame) -> None:
        self.model.fit(
            train.drop(columns=[self.problem.group], errors="ignore"),
            presets=self.option,
            time_limit=self.budget,
            # Parallel folds would start Ray, and scored worse on few cores.
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            ds_args={"memory_safe_fits": False},
        )

    def prepare_to_serve(self) -> None:
        # Left alone, it keeps every model it tried and reads them from disk on each call.
        self.model.delete_models(models_to_keep="best", dry_run=False)
        self.model.save_space()
        self.model.persist()

    def classes(self) -> list[object]:
        return [] if self.is_regression else list(self.model.class_labels)

    def size_in_bytes(self) -> int:
        return sum(path.stat().st_size for path in Path(self.model.path).rglob("*") if path.is_file())


class Flaml(System):
    def build(self) -> Any:
        # Its optional forecaster imports torchvision, which crashes beside a CPU-only PyTorch.
        sys.modules["flaml.automl.time_series.tcn"] = None
        from flaml import AutoML

        task = "regression" if self.is_regression else "classification"
        return AutoML(task=task, metric=self.problem.metric, time_budget=self.budget, seed=0, verbose=0)

    def fit(self, train: pd.DataFrame) -> None:
        group = self.problem.group
        folds = {"split_type": "group", "groups": train[group].to_numpy()} if group else {}
        self.model.fit(self.inputs(train), train[self.problem.target], **folds)

    def size_in_bytes(self) -> int:
        # The search object also holds the training data and every learner's best model.
        return len(pickle.dumps(self.model.model))


class LightGbm(System):
    """Default settings, with every column that is not a number read as a category."""

    def build(self) -> Any:
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMRegressor if self.is_regression else LGBMClassifier)(verbose=-1)

    def fit(self, train: pd.DataFrame) -> None:
        self.model.fit(self.inputs(train), train[self.problem.target])

    def inputs(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = super().inputs(rows)
        rows.columns = [f"c{i}" for i in range(rows.shape[1])]  # LightGBM rejects some names.
        # It maps the categories of later rows to those of training by itself.
        return rows.astype(dict.fromkeys(rows.select_dtypes(exclude=["number", "bool"]), "category"))


def build_system(name: str, problem: Problem, budget: float, scratch: Path) -> System:
    """`name` is a library, with its option after a colon: "flaml", "autogluon:medium", "automl:local"."""
    library, _, option = name.partition(":")
    kinds = {OURS: Ours, "autogluon": AutoGluon, "flaml": Flaml, "lightgbm": LightGbm}
    return kinds[library](problem, budget, scratch, option or None)
