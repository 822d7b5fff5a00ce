"""A number's mean among the rows that share a category's level, and the row's distance from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.features.base import Step, Supervision, code_offsets, with_categories, with_more_numbers
from automl.features.crosses import by_strength
from automl.features.sampling import Standardiser, spread
from automl.features.screening import SCREENING_ROWS, by_gain, screening_cost
from automl.features.traits import Traits
from automl.graph import GraphTable, Tensor, joined
from automl.graph.lookups import looked_up
from automl.settings import Settings
from automl.storable import storable

_CATEGORIES = 4
_NUMBERS = 4


def _difference(x: Tensor, y: Tensor) -> Tensor:
    return (x - y).cast(np.float32)


@storable("group_statistics")
@dataclass(frozen=True)
class GroupStatistics(Step):
    options = ("group_statistics",)

    categories: Ints
    numbers: Ints
    standardiser: Standardiser
    means: Floats
    """A row per level, numbered as by `code_offsets`."""

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not (recipe["group_statistics"] and table.numbers.shape[1] and len(table.code_counts)):
            return None
        rows = spread(len(table), SCREENING_ROWS)
        numbers = by_gain(table.numbers[rows], supervision.labels.take(rows), supervision.seed)[:_NUMBERS]
        categories = np.array(by_strength(table.categories, supervision)[:_CATEGORIES])
        standardiser = Standardiser.fit(table.numbers[:, numbers])
        scores = standardiser.apply(table.numbers[:, numbers])
        means = [
            np.column_stack([np.bincount(codes, column, count) for column in scores.T])
            / (np.bincount(codes, minlength=count) + 1)[:, None]
            for codes, count in zip(
                table.categories.T[categories], table.code_counts[categories], strict=True
            )
        ]
        return cls(categories, numbers, standardiser, np.vstack(means).astype(np.float32)).applied_to(table)

    def transform(self, table: Table) -> Table:
        groups = with_categories(table, self.categories)
        means = self.means[groups.categories + code_offsets(groups.code_counts)]
        distances = self.standardiser.apply(table.numbers[:, self.numbers])[:, None] - means
        return with_more_numbers(table, means.reshape(len(table), -1), distances.reshape(len(table), -1))

    def express(self, table: GraphTable) -> GraphTable:
        groups = table.with_categories(self.categories)
        means = looked_up(groups.categories, code_offsets(groups.code_counts), self.means)
        scores = self.standardiser.express(table.numbers[self.numbers])
        distances = joined(*[scores] * len(self.categories)).each(_difference, means, dtype=np.float64)
        return table.with_more_numbers(means, distances)

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.numbers > 0 and traits.categories > 0

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return (
            2
            * min(traits.categories, _CATEGORIES)
            * min(traits.numbers, _NUMBERS)
            * recipe["group_statistics"]
        )

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return screening_cost(traits.rows, traits.numbers) * recipe["group_statistics"] + super().cost(
            traits, recipe
        )
