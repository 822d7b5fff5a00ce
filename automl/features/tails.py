"""Tames long tails, by a logarithm or by clipping."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.features.base import Step, Supervision, with_numbers
from automl.features.sampling import Standardiser, quantiles, spread
from automl.graph import Columns, GraphTable, Tensor
from automl.settings import Settings
from automl.storable import storable


def _signed_log1p(values: Floats) -> Floats:
    return np.copysign(np.log1p(np.abs(values), dtype=np.float64), values)


def _skew(numbers: Floats) -> Floats:
    scores = Standardiser.fit(numbers).apply(numbers)
    return np.abs((scores * scores * scores).mean(axis=0))


def skewed_columns(numbers: Floats) -> Ints:
    """The skewed columns that a logarithm makes more symmetric."""
    sample = numbers[spread(len(numbers), 3000)]
    return np.flatnonzero(_skew(sample) > np.maximum(_skew(_signed_log1p(sample)), 0.75))


def with_logs(numbers: Floats, columns: Ints) -> Floats:
    numbers = numbers.copy()
    numbers[:, columns] = _signed_log1p(numbers[:, columns])
    return numbers


def express_logs(numbers: Columns, columns: Ints) -> Columns:
    return numbers.with_replaced(columns, numbers[columns].each(_express_signed_log1p, dtype=np.float64))


def _express_signed_log1p(x: Tensor) -> Tensor:
    """ONNX has no log1p. Dividing by the rounded sum less one undoes that rounding."""
    total = (x.op("Abs") + 1).clip(np.nextafter(1, 2))
    return (x * (total.op("Log") / (total - 1))).cast(np.float32)


@storable("log1p")
@dataclass(frozen=True)
class Log1p(Step):
    options = ("log1p",)

    columns: Ints

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not recipe["log1p"]:
            return None
        columns = skewed_columns(table.numbers)
        return cls(columns).applied_to(table) if len(columns) else None

    def transform(self, table: Table) -> Table:
        return with_numbers(table, with_logs(table.numbers, self.columns))

    def express(self, table: GraphTable) -> GraphTable:
        return table.with_numbers(express_logs(table.numbers, self.columns))


@storable("clipping")
@dataclass(frozen=True)
class Clipping(Step):
    options = ("clip",)

    low: Floats
    high: Floats

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not recipe["clip"]:
            return None
        least, low, high, most = quantiles(table.numbers, [0, 0.005, 0.995, 1])
        # In a nearly constant column the outliers are the whole signal.
        return cls(np.where(low < high, low, least), np.where(low < high, high, most)).applied_to(table)

    def transform(self, table: Table) -> Table:
        return with_numbers(table, np.clip(table.numbers, self.low, self.high))

    def express(self, table: GraphTable) -> GraphTable:
        return table.with_numbers(table.numbers.each(Tensor.between, self.low, self.high))
