"""Test loss and its noise, computed by scikit-learn so that no system marks its own work."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from benchmarks.datasets import Problem


@dataclass(frozen=True)
class Outcome:
    """Truth beside predictions. For classification, `truth` holds column numbers of `predicted`."""

    task: str
    truth: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, task: str, truth: pd.Series, predicted: np.ndarray, classes: list[object]) -> "Outcome":
        predicted = np.asarray(predicted, dtype=np.float64)
        if task == "regression":
            return cls(task, truth.to_numpy(dtype=np.float64), predicted)
        # A class that training never saw was predicted with probability zero.
        unseen = [label for label in truth.unique() if label not in classes]
        predicted = np.pad(predicted / predicted.sum(axis=1, keepdims=True), [(0, 0), (0, len(unseen))])
        return cls(task, pd.Index([*classes, *unseen]).get_indexer(truth), predicted)

    def loss(self, weights: np.ndarray | None = None) -> float:
        """1 - AUC, log loss or RMSE."""
        if self.task == "binary":
            return 1 - float(roc_auc_score(self.truth == 1, self.predicted[:, 1], sample_weight=weights))
        if self.task == "multiclass":
            labels = np.arange(self.predicted.shape[1])
            return float(log_loss(self.truth, self.predicted, labels=labels, sample_weight=weights))
        return float(root_mean_squared_error(self.truth, self.predicted, sample_weight=weights))

    def standard_error(self, groups: pd.Series | None = None, resamples: int = 200) -> float:
        """The bootstrap spread of the loss, resampling whole groups when there are any."""
        units = np.arange(len(self.truth)) if groups is None else groups.factorize(use_na_sentinel=False)[0]
        count = units.max() + 1
        rng = np.random.default_rng(0)
        losses = []
        for _ in range(resamples):
            weights = np.bincount(rng.integers(count, size=count), minlength=count)[units]
            # AUC is undefined on a resample that holds one class.
            if self.task != "binary" or np.ptp(self.truth[weights > 0]) > 0:
                losses.append(self.loss(weights))
        return float(np.std(losses, ddof=1))


def model_loss(model: Any, problem: Problem, test: pd.DataFrame) -> float:
    """Of a fitted `AutoModel`, on rows that hold the target."""
    if problem.task == "regression":
        return Outcome.of(problem.task, test[problem.target], model.predict(test), []).loss()
    return Outcome.of(
        problem.task, test[problem.target], model.predict_proba(test), list(model.classes_)
    ).loss()
