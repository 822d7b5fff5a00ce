"""Categories as numbers: ordinal, count, target and one-hot encoding."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Ints
from automl.data import Table
from automl.features.base import (
    Step,
    Supervision,
    code_offsets,
    level_rows,
    with_categories,
    with_more_numbers,
)
from automl.features.level_statistics import MOST_CLASSES, LevelStatistics
from automl.features.traits import Traits
from automl.graph import GraphTable, Tensor
from automl.graph.lookups import looked_up
from automl.settings import Settings
from automl.storable import storable

# Past these many levels, "one_hot" and "native" give way to count and target encoding.
_MOST_LEVELS = {"one_hot": 32, "native": 250, "codes": np.inf}
_NO_COLUMNS = np.zeros(0, np.int64)


def _keys(table: Table, columns: Ints) -> Ints:
    return (table.categories + code_offsets(table.code_counts))[:, columns]


def _indicator(codes: Tensor, code: Tensor) -> Tensor:
    return codes.equals(code).cast(np.float32)


@storable("category_encoding")
@dataclass(frozen=True)
class CategoryEncoding(Step):
    """Runs before scaling, so that its columns are scaled like any other number."""

    options = ("categories",)

    ordinal: Ints
    encoded: Ints
    left: Ints
    statistics: LevelStatistics | None

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        method = recipe["categories"]
        columns = np.arange(len(table.code_counts))
        if method in _MOST_LEVELS:
            large = table.code_counts - 2 > _MOST_LEVELS[method]
            ordinal, encoded, left = _NO_COLUMNS, columns[large], columns[~large]
        else:
            # Statistics of two levels say no more than their codes do, and are noisier.
            plain = (table.code_counts <= 4) | (method == "ordinal")
            ordinal, encoded, left = columns[plain], columns[~plain], _NO_COLUMNS
        if len(left) == len(columns):
            return None
        if not len(encoded):
            return cls(ordinal, encoded, left, None).applied_to(table)
        statistics, values = LevelStatistics.fit(
            _keys(table, encoded), supervision, count=method != "target", target=method != "count"
        )
        table = with_more_numbers(table, table.categories[:, ordinal], values)
        return cls(ordinal, encoded, left, statistics), with_categories(table, left)

    def transform(self, table: Table) -> Table:
        values = [self.statistics.look_up(_keys(table, self.encoded))] if self.statistics else []
        table = with_more_numbers(table, table.categories[:, self.ordinal], *values)
        return with_categories(table, self.left)

    def express(self, table: GraphTable) -> GraphTable:
        table = table.with_more_numbers(table.categories[self.ordinal])
        if self.statistics:
            offsets = code_offsets(table.code_counts)[self.encoded]
            values = self.statistics.by_key(int(table.code_counts.sum()))
            table = table.with_more_numbers(looked_up(table.categories[self.encoded], offsets, values))
        return table.with_categories(self.left)

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.categories > 0

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        if recipe["categories"] in ("ordinal", "count"):
            return 0
        encoded = sum(levels > _MOST_LEVELS.get(recipe["categories"], 2) for levels in traits.levels)
        return encoded * min(traits.outputs, MOST_CLASSES)


@storable("one_hot")
@dataclass(frozen=True)
class OneHot(Step):
    """Runs after scaling, which would blow up the indicators of rare levels."""

    options = ("categories",)

    columns: Ints
    codes: Ints

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if recipe["categories"] != "one_hot" or not len(table.code_counts):
            return None
        seen = np.flatnonzero(level_rows(table))
        offsets = code_offsets(table.code_counts)
        columns = np.searchsorted(offsets, seen, side="right") - 1
        return cls(columns, (seen - offsets[columns]).astype(np.int32)).applied_to(table)

    def transform(self, table: Table) -> Table:
        indicators = table.categories[:, self.columns] == self.codes
        return with_categories(with_more_numbers(table, indicators), _NO_COLUMNS)

    def express(self, table: GraphTable) -> GraphTable:
        indicators = table.categories[self.columns].each(_indicator, self.codes)
        return table.with_more_numbers(indicators).with_categories(_NO_COLUMNS)

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.categories > 0

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        if recipe["categories"] != "one_hot":
            return 0
        return sum(levels - 1 for levels in traits.levels if levels <= _MOST_LEVELS["one_hot"])
