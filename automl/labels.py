"""The target of a set of training rows, as feature steps and families see it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.data import Task
from automl.links import Link
from automl.validation import Guide, Objective, Scorer


@dataclass(frozen=True)
class Labels:
    y: Array
    """Class codes, or values."""
    weight: Floats | None
    task: Task
    n_outputs: int
    objective: Objective
    queries: Ints | None = None
    """Set where the metric ranks within groups, as are `gains`: what it makes of each row's relevance."""
    gains: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | slice) -> Self:
        optional: tuple[Array | None, ...] = self.weight, self.queries, self.gains
        weight, queries, gains = (None if values is None else values[rows] for values in optional)
        return replace(self, y=self.y[rows], weight=weight, queries=queries, gains=gains)

    def guide(self, scorer: Scorer) -> Guide:
        """The loss to minimise on these rows."""
        return scorer.within(self.queries).guide(self.y, self.weight)

    def score(self, scorer: Scorer, prediction: Prediction) -> float:
        """Under the decision rule that suits these rows best."""
        return scorer.within(self.queries).tuned_score(self.y, prediction, self.weight)

    @property
    def is_regression(self) -> bool:
        return self.task is Task.REGRESSION

    @property
    def is_relevance(self) -> bool:
        """Predictions are scores, of which only the order within each query counts."""
        return self.is_regression and self.queries is not None

    @property
    def needs_calibration(self) -> bool:
        """Whether members must be put on one scale before they are blended."""
        return self.is_relevance or not self.is_regression

    @property
    def link(self) -> Link:
        if self.is_regression:
            return "log" if self.objective.loss == "poisson" else "identity"
        return "logit"

    @cached_property
    def matrix(self) -> Floats:
        """The perfect prediction: one-hot for multiclass, else a single column."""
        if self.task is Task.MULTICLASS:
            return np.eye(self.n_outputs, dtype=np.float32)[self.y]
        return self.y.astype(np.float32)[:, None]

    @cached_property
    def unit_weight(self) -> Floats:
        """Weights with a mean of one, present even where the user gave none."""
        if self.weight is None:
            return np.ones(len(self), np.float32)
        return np.maximum(self.weight / self.weight.mean(), 1e-12).astype(np.float32)

    @cached_property
    def mean(self) -> Floats:
        """The mean value, or the class shares, smoothed so that no class is impossible."""
        total = self.unit_weight.astype(np.float64) @ self.matrix
        if self.is_regression:
            return total / len(self)
        return (total + 0.5) / (len(self) + 0.5 * max(self.n_outputs, 2))
