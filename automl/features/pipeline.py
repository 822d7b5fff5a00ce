"""Runs a recipe's steps in order, from the typed table to a family's matrix."""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from automl.arrays import Floats
from automl.data import Table
from automl.data.sparse import SparseRows
from automl.features.arithmetic import Arithmetic
from automl.features.base import Step, Supervision
from automl.features.categories import CategoryEncoding, OneHot
from automl.features.crosses import Crosses
from automl.features.dates import Dates
from automl.features.group_statistics import GroupStatistics
from automl.features.imputation import Imputation, MissingFlags, ModelImputation
from automl.features.neighbour_features import NeighbourFeatures
from automl.features.projections import Projection
from automl.features.rare_levels import RareLevels
from automl.features.ratings.step import UsersAndItems
from automl.features.row_statistics import RowStatistics
from automl.features.scaling import QuantileScaling, Scaling
from automl.features.selection import Selection
from automl.features.sparse_text import SparseText
from automl.features.splines import Splines
from automl.features.steady import Steady
from automl.features.tails import Clipping, Log1p
from automl.features.text_projections import TextScores, TextSvd
from automl.features.text_statistics import TextStatistics
from automl.features.words import Words
from automl.graph import Columns, GraphTable
from automl.settings import Settings
from automl.storable import storable

STEPS: tuple[type[Step], ...] = (
    UsersAndItems,
    RowStatistics,
    Dates,
    Arithmetic,
    GroupStatistics,
    Crosses,
    TextStatistics,
    TextSvd,
    TextScores,
    SparseText,
    Words,
    RareLevels,
    Steady,
    CategoryEncoding,
    Selection,
    NeighbourFeatures,
    MissingFlags,
    Log1p,
    Clipping,
    Projection,
    ModelImputation,
    Imputation,
    Scaling,
    QuantileScaling,
    Splines,
    OneHot,
)


def as_matrix(table: Table) -> Floats:
    """The numbers, then the codes of any categories left for the family itself."""
    if table.sparse:  # only for a family that takes them
        return cast(Floats, SparseRows(as_matrix(replace(table, sparse=())), table.sparse))
    if not len(table.code_counts):
        return np.ascontiguousarray(table.numbers)
    return np.ascontiguousarray(np.concatenate([table.numbers, table.categories], axis=1, dtype=np.float32))


@storable("pipeline")
@dataclass(frozen=True)
class Pipeline:
    steps: tuple[Step, ...]

    @classmethod
    def fit(
        cls, table: Table, recipe: Settings, supervision: Supervision, kinds: tuple[type[Step], ...] = STEPS
    ) -> tuple[Self, Table]:
        steps = []
        for kind in kinds:
            if fitted := kind.fit(table, recipe, supervision):
                step, table = fitted
                steps.append(step)
        return cls(tuple(steps)), table

    def matrix(self, table: Table) -> Floats:
        for step in self.steps:
            table = step.transform(table)
        return as_matrix(table)

    def express(self, table: GraphTable) -> Columns:
        for step in self.steps:
            table = step.express(table)
        return table.as_matrix()
