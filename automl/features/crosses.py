"""Count and target encoding of integer columns read as categories, and of pairs and triples."""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Self

import numpy as np

from automl.arrays import Ints
from automl.data import Table
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.level_statistics import MOST_CLASSES, LevelStatistics, encoded_targets, level_means
from automl.features.sampling import spread
from automl.features.traits import Traits, integer_columns
from automl.graph import GraphTable, Tensor, joined
from automl.graph.lookups import hash_looked_up
from automl.settings import Settings
from automl.storable import storable

_MOST_COLUMNS_PER_ORDER = 80
_MOST_CROSSED = 14
_MISSING = -(2.0**62)


def key_values(table: Table, integers: Ints) -> Ints:
    """Categories, then the given number columns, as int64."""
    numbers = np.nan_to_num(np.clip(table.numbers[:, integers], _MISSING, -_MISSING), nan=_MISSING)
    return np.hstack([table.categories, np.rint(numbers).astype(np.int64)])


def _whole(x: Tensor) -> Tensor:
    return x.clip(_MISSING, -_MISSING).filled(_MISSING).op("Round")


def by_strength(values: Ints, supervision: Supervision) -> list[int]:
    """Columns, best first, by how much of the target their levels explain beyond chance."""
    rows = spread(len(values))
    targets, weight = encoded_targets(supervision)[rows], supervision.labels.unit_weight[rows]
    strengths = []
    for column in values[rows].T:
        levels, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        explained = (level_means(codes, len(levels), targets, weight)[codes] * targets).sum()
        strengths.append(explained - targets.var(axis=0).sum() * (counts / (counts + 5)).sum())
    return np.argsort(-np.array(strengths), kind="stable").tolist()


def _hashed(values: Ints, members: Ints, multipliers: Ints) -> Ints:
    """One 64-bit key per row and cross. Overflow wraps, and a collision is vanishingly rare."""
    keys = np.repeat(multipliers[-1:], len(values), axis=0)
    for columns, multiplier in zip(members, multipliers, strict=False):
        keys += values[:, columns] * multiplier
    return keys


def _most_crosses(outputs: int) -> int:
    return _MOST_COLUMNS_PER_ORDER // (1 + min(outputs, MOST_CLASSES))


@storable("crosses")
@dataclass(frozen=True)
class Crosses(Step):
    options = ("integer_categories", "cross_order")

    integers: Ints
    members: Ints
    """Shape (3, crosses): columns of `key_values`. A shorter cross repeats its members."""
    multipliers: Ints
    statistics: LevelStatistics

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not recipe["integer_categories"] and recipe["cross_order"] == 1:
            return None
        integers = integer_columns(table.numbers[:, : None if recipe["integer_categories"] else 0])
        values = key_values(table, integers)
        ranked = by_strength(values, supervision)
        most = _most_crosses(supervision.labels.n_outputs)
        crosses = [[column] for column in ranked if column >= len(table.code_counts)][:most]
        for order in range(2, recipe["cross_order"] + 1):
            ranks = sorted(combinations(range(min(len(ranked), _MOST_CROSSED)), order), key=sum)
            crosses += [[ranked[rank] for rank in cross] for cross in ranks[:most]]
        if not crosses:
            return None
        members = np.array([(cross * 3)[:3] for cross in crosses]).T
        multipliers = np.random.default_rng(0).integers(2**63, size=(4, len(crosses))) | 1
        statistics, encoded = LevelStatistics.fit(
            _hashed(values, members, multipliers), supervision, count=True, target=True
        )
        return cls(integers, members, multipliers, statistics), with_more_numbers(table, encoded)

    def transform(self, table: Table) -> Table:
        keys = _hashed(key_values(table, self.integers), self.members, self.multipliers)
        return with_more_numbers(table, self.statistics.look_up(keys))

    def express(self, table: GraphTable) -> GraphTable:
        values = joined(table.categories, table.numbers[self.integers].each(_whole))
        terms = [values[columns] for columns in self.members]
        keys, statistics = self.statistics.keys, self.statistics.statistics
        return table.with_more_numbers(hash_looked_up(terms, self.multipliers, keys, statistics))

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        if option == "integer_categories":
            return traits.integers > 0
        return traits.integers + traits.categories > 1

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        integers = traits.integers * recipe["integer_categories"]
        orders = range(2, recipe["cross_order"] + 1)
        counts = [integers, *(comb(integers + traits.categories, order) for order in orders)]
        crosses = sum(min(count, _most_crosses(traits.outputs)) for count in counts)
        return crosses * (1 + min(traits.outputs, MOST_CLASSES))

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return (1e-7 * traits.rows + 1e-4) * cls.added_columns(traits, recipe)
