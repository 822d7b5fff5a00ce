"""Fills in missing numbers, and flags where they were."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.features.base import Step, Supervision, with_more_numbers, with_numbers
from automl.features.sampling import Standardiser, moments, quantiles, spread
from automl.features.traits import Traits
from automl.graph import GraphTable, Tensor, affine
from automl.settings import Settings
from automl.storable import storable


def _mode(column: Floats) -> float:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return values[counts.argmax()] if len(values) else 0.0


def _fill_values(numbers: Floats, method: str) -> Floats:
    if method in ("mean", "model"):
        return moments(numbers)[0]
    if method == "mode":
        return np.array([_mode(column) for column in numbers[spread(len(numbers))].T])
    low, median, high = quantiles(numbers, [0, 0.5, 1])
    return median if method == "median" else low - np.where(high > low, high - low, 1 + np.abs(low)) / 4


@storable("imputation")
@dataclass(frozen=True)
class Imputation(Step):
    """Has a value for every column, since new rows may miss what training did not."""

    options = ("impute",)

    values: Floats

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if recipe["impute"] == "none":
            return None
        return cls(_fill_values(table.numbers, recipe["impute"]).astype(np.float32)).applied_to(table)

    def transform(self, table: Table) -> Table:
        missing = np.isnan(table.numbers)
        return with_numbers(table, np.where(missing, self.values, table.numbers)) if missing.any() else table

    def express(self, table: GraphTable) -> GraphTable:
        table.numbers.note(self.values)
        return table.with_numbers(table.numbers.each(Tensor.filled, self.values))

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.incomplete > 0


@storable("model_imputation")
@dataclass(frozen=True)
class ModelImputation(Step):
    """Predicts each incomplete column from the others by ridge regression. `Imputation` fills the rest."""

    options = ("impute",)

    standardiser: Standardiser
    columns: Ints
    coefficients: Floats

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if recipe["impute"] != "model":
            return None
        sample = table.numbers[spread(len(table))]
        standardiser, present = Standardiser.fit(sample), 1 - np.isnan(sample).mean(axis=0)
        columns = np.flatnonzero((present < 1) & np.isfinite(standardiser.deviation))
        if not len(columns):
            return None
        scores = standardiser.apply(sample)
        # One inverse holds every column's regression on the others.
        precision = np.linalg.inv(scores.T @ scores / len(scores) + 0.02 * np.eye(scores.shape[1]))
        coefficients = -precision[:, columns] / (precision[columns, columns] * present[columns])
        coefficients[columns, np.arange(len(columns))] = 0
        return cls(standardiser, columns, coefficients * standardiser.deviation[columns]).applied_to(table)

    def transform(self, table: Table) -> Table:
        guesses = (
            self.standardiser.apply(table.numbers) @ self.coefficients + self.standardiser.mean[self.columns]
        )
        numbers, known = table.numbers.copy(), table.numbers[:, self.columns]
        numbers[:, self.columns] = np.where(np.isnan(known), guesses, known)
        return with_numbers(table, numbers)

    def express(self, table: GraphTable) -> GraphTable:
        scores = self.standardiser.express(table.numbers)
        guesses = affine(scores, self.coefficients, self.standardiser.mean[self.columns]).rounded()
        filled = table.numbers[self.columns].each(Tensor.filled, guesses)
        return table.with_numbers(table.numbers.with_replaced(self.columns, filled))

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.incomplete > 0

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        per_column = traits.rows * (3e-8 + 5e-11 * traits.columns) + 1e-10 * traits.columns**2
        return per_column * traits.columns * (recipe["impute"] == "model")


def _missing_flag(x: Tensor) -> Tensor:
    return x.is_missing().cast(np.float32)


@storable("missing_flags")
@dataclass(frozen=True)
class MissingFlags(Step):
    options = ("missing_flags",)

    columns: Ints

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not recipe["missing_flags"]:
            return None
        missing = np.isnan(table.numbers)
        # Columns that go missing together share one flag.
        patterns = {np.packbits(missing[:, j]).tobytes(): j for j in np.flatnonzero(missing.any(axis=0))}
        return cls(np.array(list(patterns.values()))).applied_to(table) if patterns else None

    def transform(self, table: Table) -> Table:
        return with_more_numbers(table, np.isnan(table.numbers[:, self.columns]))

    def express(self, table: GraphTable) -> GraphTable:
        return table.with_more_numbers(table.numbers[self.columns].each(_missing_flag))

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.incomplete > 0

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return traits.incomplete * recipe["missing_flags"]
