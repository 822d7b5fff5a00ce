"""Prediction intervals: how large a row's error is likely to be, and how errors compare with that."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from automl.arrays import Floats, Ints, Prediction
from automl.data import Table
from automl.errors import InputError
from automl.storable import storable


def inputs(table: Table, prediction: Prediction, columns: Ints) -> Floats:
    """Of the prediction, the numbers and the category codes, in that order."""
    blocks = [prediction, table.numbers, table.categories]
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
    owners = np.searchsorted(starts, columns, side="right") - 1
    chosen = [blocks[owner][:, column - starts[owner]] for owner, column in zip(owners, columns, strict=True)]
    return np.array(chosen, dtype=np.float64).reshape(len(columns), len(table))


def bin_numbers(values: Floats, edges: Floats) -> Ints:
    """Missing values have the last bin to themselves."""
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


@storable("spread")
@dataclass(frozen=True)
class Spread:
    """A row's likely error is a product of one factor per column, looked up by bin."""

    columns: Ints
    edges: tuple[Floats, ...]
    factors: tuple[Floats, ...]
    errors: Floats
    """Sorted out-of-fold errors, each divided by a likely error that was fitted without it."""
    least: float
    """Zero for a target that was never negative."""

    def bounds(self, table: Table, prediction: Prediction, coverage: float) -> Floats:
        """Shape (rows, 2), on the model's scale. The ranks are those of conformal prediction."""
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise InputError(f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}.")
        count = len(self.errors)
        if (rank := math.floor((count + 1) * (1 - coverage) / 2 + 1e-9)) < 1:
            raise InputError(
                f"{count:,} validated rows support a coverage of {1 - 2 / (count + 1):.4g} at most, "
                f"not {coverage}."
            )
        likely = np.ones(len(table))
        for values, edges, factors in zip(
            inputs(table, prediction, self.columns), self.edges, self.factors, strict=True
        ):
            likely *= factors[bin_numbers(values, edges)]
        ends = [min(self.errors[rank - 1], 0), max(self.errors[count - rank], 0)]
        return np.maximum(prediction + np.outer(likely, ends), np.minimum(prediction, self.least))
