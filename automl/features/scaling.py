"""Puts numbers on a common scale."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from automl.arrays import Floats
from automl.data import Table
from automl.features.base import Step, Supervision, with_numbers
from automl.features.sampling import moments, quantiles
from automl.features.traits import Traits
from automl.settings import Settings
from automl.storable import storable

_SQUASH_LIMIT = 3.0
_LEVELS = (np.arange(100) + 0.5) / 100
_NORMAL_SCORES = np.array([NormalDist().inv_cdf(level) for level in _LEVELS])


def _centre_and_width(numbers: Floats, method: str) -> tuple[Floats, Floats]:
    if method == "standard":
        return moments(numbers)
    least, lower, median, upper, most = quantiles(numbers, [0, 0.25, 0.5, 0.75, 1])
    if method == "minmax":
        return least, most - least
    # Where most rows share one value, the quartiles say little about the others.
    return median, np.maximum(upper - lower, moments(numbers)[1] * np.where(upper > lower, 0.1, 2))


@storable("scaling")
@dataclass(frozen=True)
class Scaling(Step):
    """Standard, min-max or robust. "squashed" is robust, then bent smoothly into (-3, 3)."""

    options = ("scale",)

    centre: Floats
    width: Floats
    squashed: bool

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if recipe["scale"] in ("none", "quantile"):
            return None
        centre, width = (v.astype(np.float32) for v in _centre_and_width(table.numbers, recipe["scale"]))
        width[width == 0] = np.inf  # nothing was learned about a constant column, so it stays zero
        return cls(centre, width, recipe["scale"] == "squashed").applied_to(table)

    def transform(self, table: Table) -> Table:
        scaled = table.numbers - self.centre
        with np.errstate(over="ignore"):
            scaled /= self.width
        np.clip(scaled, -1e6, 1e6, out=scaled)
        if self.squashed:
            scaled /= np.sqrt(1 + np.square(scaled / _SQUASH_LIMIT))
        return with_numbers(table, scaled)

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return 2e-8 * traits.rows * traits.columns * (recipe["scale"] != "none")


@storable("quantile_scaling")
@dataclass(frozen=True)
class QuantileScaling(Step):
    """Maps each column onto a normal distribution."""

    options = ("scale",)

    knots: tuple[Floats, ...]
    scores: tuple[Floats, ...]

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if recipe["scale"] != "quantile":
            return None
        knots, scores = [], []
        for column in quantiles(table.numbers, np.r_[0, _LEVELS[1:-1], 1]).T:
            values, ties = np.unique(column, return_inverse=True)
            knots.append(values)
            scores.append(np.bincount(ties, _NORMAL_SCORES) / np.bincount(ties))
        return cls(tuple(knots), tuple(scores)).applied_to(table)

    def transform(self, table: Table) -> Table:
        scaled = np.empty_like(table.numbers)
        for j, (knots, scores) in enumerate(zip(self.knots, self.scores, strict=True)):
            scaled[:, j] = np.interp(table.numbers[:, j], knots, scores)
        return with_numbers(table, scaled)

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return 5e-8 * traits.rows * traits.columns * (recipe["scale"] == "quantile")
