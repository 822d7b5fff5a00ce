"""Merges the rare levels of each category, and unseen ones with them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from automl.arrays import Ints
from automl.data import Table
from automl.features.base import Step, Supervision, code_offsets, level_rows
from automl.features.traits import Traits
from automl.graph import GraphTable
from automl.graph.lookups import looked_up
from automl.settings import Settings
from automl.storable import storable


@storable("rare_levels")
@dataclass(frozen=True)
class RareLevels(Step):
    options = ("min_level_rows",)

    new_codes: Ints
    code_counts: Ints

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if recipe["min_level_rows"] <= 1 or not len(table.code_counts):
            return None
        new_codes, code_counts = [], []
        for rows in np.split(level_rows(table), code_offsets(table.code_counts)[1:]):
            kept = rows >= recipe["min_level_rows"]
            kept[0] = True  # missing keeps its own code
            new_codes.append(np.where(kept, np.cumsum(kept) - 1, kept.sum()))
            code_counts.append(kept.sum() + 1)
        return cls(np.concatenate(new_codes).astype(np.int32), np.array(code_counts)).applied_to(table)

    def transform(self, table: Table) -> Table:
        codes = self.new_codes[table.categories + code_offsets(table.code_counts)]
        return replace(table, categories=codes, code_counts=self.code_counts)

    def express(self, table: GraphTable) -> GraphTable:
        codes = looked_up(table.categories, code_offsets(table.code_counts), self.new_codes[:, None])
        return replace(table, categories=codes, code_counts=self.code_counts)

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.categories > 0
