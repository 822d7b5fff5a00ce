"""A row's other columns as one short vector, by which rows can be alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.features.sampling import Standardiser, spread
from automl.graph import Columns, GraphTable, Tensor, joined
from automl.storable import storable

MOST_ATTRIBUTES = 40
_MOST_COLUMNS = 200
_MOST_VALUES = 12
_RAREST_SHARE = 0.01


def _indicator(x: Tensor, value: Tensor) -> Tensor:
    return x.equals(value).cast(np.float32)


@storable("attributes")
@dataclass(frozen=True)
class Attributes:
    """Numbers as z-scores, then indicators of the common values of categories and of few-valued numbers."""

    numbers: Ints
    standardiser: Standardiser
    columns: Ints
    """Of the numbers and the categories side by side."""
    values: Floats

    @classmethod
    def fit(cls, table: Table) -> Self:
        sample, n_numbers = _side_by_side(table.take(spread(len(table), 5000))), table.numbers.shape[1]
        numbers, common = [], []
        for column, cells in enumerate(sample.T[:_MOST_COLUMNS]):
            values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
            if column < n_numbers and len(values) > 1:
                numbers.append(column)
            if column >= n_numbers or 2 < len(values) <= _MOST_VALUES:
                shares = (counts / len(sample))[len(values) == 2 :]  # the second of two says it all
                levels = zip(shares * (1 - shares), values[len(values) == 2 :], strict=True)
                common += [
                    (-variance, column, value) for variance, value in levels if variance >= _RAREST_SHARE
                ]
        scaled = np.array(numbers[: MOST_ATTRIBUTES - min(len(common), MOST_ATTRIBUTES // 2)], np.int64)
        _, columns, values = np.reshape(sorted(common)[: MOST_ATTRIBUTES - len(scaled)], (-1, 3)).T
        return cls(
            scaled, Standardiser.fit(sample[:, scaled]), columns.astype(np.int64), values.astype(np.float32)
        )

    def apply(self, table: Table) -> Floats:
        scores = self.standardiser.apply(table.numbers[:, self.numbers])
        return np.hstack([scores, _side_by_side(table)[:, self.columns] == self.values], dtype=np.float32)

    def express(self, table: GraphTable) -> Columns:
        indicators = joined(table.numbers, table.categories)[self.columns].each(_indicator, self.values)
        return joined(self.standardiser.express(table.numbers[self.numbers]).rounded(), indicators)


def _side_by_side(table: Table) -> Floats:
    return np.hstack([table.numbers, table.categories], dtype=np.float32)
