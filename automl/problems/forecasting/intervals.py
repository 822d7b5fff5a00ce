"""Prediction intervals from the walk-forward errors, in proportion to each series' spread and the step."""

import numpy as np

from automl.arrays import Floats, Ints
from automl.predictor.result import Result
from automl.predictor.spread import Spread
from automl.problems.forecasting.schema import Validated
from automl.problems.forecasting.windows import Windows


def bounds(result: Result, table: Windows, prediction: Floats, coverage: float) -> Floats:
    """Shape (rows, 2), on the model's scale."""
    validated = Validated.of(result)
    errors, steps = (validated.actual - validated.prediction) / validated.spread, validated.rows.steps
    growth = _growth(np.abs(errors), steps)
    pooled = Spread(np.zeros(0, np.int64), (), (), np.sort(errors / steps**growth), -np.inf)
    ends = pooled.bounds(table.take(slice(1)), np.zeros((1, 1)), coverage)
    widths = (table.spread * table.rows.steps**growth)[:, None] * ends
    return np.maximum(prediction[:, None] + widths, np.minimum(prediction, table.floor)[:, None])


def _growth(sizes: Floats, steps: Ints) -> float:
    """The power of the step that errors grow with: 0 around a fixed level, 0.5 for a random walk."""
    counts = np.bincount(steps)
    totals = np.bincount(steps, np.minimum(sizes, np.quantile(sizes, 0.99)))
    if len(usable := np.flatnonzero(totals > 0)) < 2:
        return 0.0
    return float(np.clip(np.polyfit(np.log(usable), np.log(totals[usable] / counts[usable]), 1)[0], 0, 1))
