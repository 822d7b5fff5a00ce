"""Sums, differences, products and ratios of pairs of numbers, screened by a quick booster."""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.sampling import spread
from automl.features.screening import SCREENING_ROWS, by_gain, screening_cost
from automl.features.traits import Traits
from automl.graph import GraphTable, Tensor
from automl.graph.columns import LARGEST_NUMBER
from automl.settings import Settings
from automl.storable import storable

_OPERATIONS = (np.add, np.subtract, np.multiply, np.divide)
_ONNX_OPERATIONS = ("Add", "Sub", "Mul", "Div")
_MOST_OPERANDS = 14


def _calculated(left: Tensor, right: Tensor, operation: str) -> Tensor:
    return left.op(operation, right)


def _missing_if_huge(x: Tensor) -> Tensor:
    return x.replaced(x.op("Abs") > LARGEST_NUMBER, np.nan)


@storable("arithmetic")
@dataclass(frozen=True)
class Arithmetic(Step):
    options = ("arithmetic",)

    formulas: Ints
    """A row per feature: the operation and its two columns."""

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not recipe["arithmetic"] or table.numbers.shape[1] < 2:
            return None
        rows = spread(len(table), SCREENING_ROWS)
        numbers, labels = table.numbers[rows], supervision.labels.take(rows)
        pairs = combinations(by_gain(numbers, labels, supervision.seed)[:_MOST_OPERANDS], 2)
        formulas = np.array([(operation, *pair) for pair in pairs for operation in range(len(_OPERATIONS))])
        ranked = by_gain(np.hstack([cls(formulas)._values(numbers), numbers]), labels, supervision.seed)
        return cls(formulas[ranked[ranked < len(formulas)][: recipe["arithmetic"]]]).applied_to(table)

    def _values(self, numbers: Floats) -> Floats:
        values = np.empty((len(numbers), len(self.formulas)), np.float32)
        with np.errstate(all="ignore"):
            for index, operation in enumerate(_OPERATIONS):
                chosen = self.formulas[:, 0] == index
                _, left, right = self.formulas[chosen].T
                values[:, chosen] = operation(numbers[:, left], numbers[:, right])
        return np.where(np.abs(values) <= LARGEST_NUMBER, values, np.nan)

    def transform(self, table: Table) -> Table:
        return with_more_numbers(table, self._values(table.numbers))

    def express(self, table: GraphTable) -> GraphTable:
        values = table.numbers[self.formulas[:, 1]]
        for index, operation in enumerate(_ONNX_OPERATIONS):
            chosen = np.flatnonzero(self.formulas[:, 0] == index)
            left, right = (table.numbers[columns] for columns in self.formulas[chosen, 1:].T)
            values = values.with_replaced(chosen, left.each(_calculated, right, options=(operation,)))
        return table.with_more_numbers(values.each(_missing_if_huge))

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.numbers > 1

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return min(recipe["arithmetic"], len(_OPERATIONS) * comb(traits.numbers, 2))

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        if not recipe["arithmetic"]:
            return 0.0
        formulas = len(_OPERATIONS) * comb(min(traits.numbers, _MOST_OPERANDS), 2)
        return screening_cost(traits.rows, formulas + 2 * traits.numbers) + super().cost(traits, recipe)
