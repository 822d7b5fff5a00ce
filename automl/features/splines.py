"""Piecewise-linear ramps between each number's quantiles, so that a linear model can bend."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.sampling import quantiles
from automl.features.traits import Traits
from automl.graph import GraphTable, Tensor
from automl.settings import Settings
from automl.storable import storable

_MOST_RAMPS = 400


def _pieces(recipe: Settings, n_columns: int) -> int:
    return min(recipe["splines"], _MOST_RAMPS // max(n_columns, 1))


def _ramp(x: Tensor, start: Tensor, end: Tensor) -> Tensor:
    return (x.between(start, end) - start) / (end - start) - 0.5


@storable("splines")
@dataclass(frozen=True)
class Splines(Step):
    options = ("splines",)

    columns: Ints
    starts: Floats
    ends: Floats

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        pieces = _pieces(recipe, table.numbers.shape[1])
        if pieces < 2:
            return None
        knots = quantiles(table.numbers, np.linspace(0.002, 0.998, pieces + 1))
        # A column that is mostly one value would otherwise spend nearly all its knots on that value.
        for j in np.flatnonzero((np.diff(knots, axis=0) == 0).mean(axis=0) > 0.5):
            knots[:, j] = quantiles(np.unique(table.numbers[:, j])[:, None], np.linspace(0, 1, pieces + 1)).T
        rising = np.diff(knots, axis=0) > 0
        piece, columns = np.nonzero(rising & (rising.sum(axis=0) > 1))
        return cls(columns, knots[piece, columns], knots[piece + 1, columns]).applied_to(table)

    def transform(self, table: Table) -> Table:
        within = np.clip(table.numbers[:, self.columns], self.starts, self.ends)
        return with_more_numbers(table, (within - self.starts) / (self.ends - self.starts) - 0.5)

    def express(self, table: GraphTable) -> GraphTable:
        return table.with_more_numbers(table.numbers[self.columns].each(_ramp, self.starts, self.ends))

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return traits.numbers * _pieces(recipe, traits.numbers)
