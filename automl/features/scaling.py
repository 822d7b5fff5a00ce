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
from automl.graph import GraphTable, Tensor
from automl.graph.lookups import interpolated
from automl.settings import Settings
from automl.storable import storable

_SQUASH_LIMIT = 3.0
_LARGEST_SCALED = 1e6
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


def _scaled(x: Tensor, centre: Tensor, width: Tensor) -> Tensor:
    return ((x - centre) / width).clip(-_LARGEST_SCALED, _LARGEST_SCALED)


def _squashed(x: Tensor) -> Tensor:
    share = x / _SQUASH_LIMIT
    # A runtime may only approximate a float32 root; the float64 one rounds to the exact answer.
    return x / (share * share + 1).cast(np.float64).op("Sqrt").cast(np.float32)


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
        np.clip(scaled, -_LARGEST_SCALED, _LARGEST_SCALED, out=scaled)
        if self.squashed:
            scaled /= np.sqrt(1 + np.square(scaled / _SQUASH_LIMIT))
        return with_numbers(table, scaled)

    def express(self, table: GraphTable) -> GraphTable:
        table.numbers.note(np.array([self.centre - self.width, self.centre, self.centre + self.width]))
        scaled = table.numbers.each(_scaled, self.centre, self.width)
        return table.with_numbers(scaled.each(_squashed) if self.squashed else scaled)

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
        scaled[np.isnan(table.numbers)] = np.nan  # np.interp forgets them where there is a single knot
        return with_numbers(table, scaled)

    def express(self, table: GraphTable) -> GraphTable:
        return table.with_numbers(interpolated(table.numbers, self.knots, self.scores))

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return 5e-8 * traits.rows * traits.columns * (recipe["scale"] == "quantile")
