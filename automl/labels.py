"""The target of a set of training rows, as feature steps and families see it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data import Task
from automl.links import Link
from automl.validation.objective import Objective


@dataclass(frozen=True)
class Labels:
    y: Array
    """Class codes, or values."""
    weight: Floats | None
    task: Task
    n_outputs: int
    objective: Objective

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, y=self.y[rows], weight=None if self.weight is None else self.weight[rows])

    @property
    def is_regression(self) -> bool:
        return self.task is Task.REGRESSION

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
