"""Summaries across each row's numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.data import Table
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.traits import Traits
from automl.graph import GraphTable, Tensor
from automl.graph.columns import to_single
from automl.graph.tensors import concatenate
from automl.settings import Settings
from automl.storable import storable


def _statistics(numbers: Tensor) -> Tensor:
    missing = numbers.is_missing()
    largest = numbers.replaced(missing, -np.inf).reduce("Max", 1)
    statistics = [
        numbers.replaced(missing, 0).reduce("Sum", 1),
        largest.replaced(largest.equals(-np.inf), np.nan),
        numbers.equals(0).cast(np.float64).reduce("Sum", 1),
        missing.cast(np.float64).reduce("Sum", 1),
    ]
    return to_single(concatenate(statistics, axis=1))


@storable("row_statistics")
@dataclass(frozen=True)
class RowStatistics(Step):
    """The sum, the largest value, and the counts of zeros and of missing values."""

    options = ("row_statistics",)

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        return cls().applied_to(table) if recipe["row_statistics"] and table.numbers.shape[1] else None

    def transform(self, table: Table) -> Table:
        numbers = table.numbers
        statistics = [
            np.nansum(numbers, axis=1, dtype=np.float64),
            np.fmax.reduce(numbers, axis=1),
            (numbers == 0).sum(axis=1),
            np.isnan(numbers).sum(axis=1),
        ]
        return with_more_numbers(table, np.column_stack(statistics))

    def express(self, table: GraphTable) -> GraphTable:
        return table.with_more_numbers(table.numbers.together(_statistics, count=4))

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.numbers > 2

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return 4 * recipe["row_statistics"]
