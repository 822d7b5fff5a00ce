"""Predictions against the truth, and the residuals."""

import numpy as np

from automl.arrays import Floats, Prediction
from automl.features.sampling import spread
from automl.predictor.result import Result
from automl.report.charts import Axis, Canvas
from automl.report.layout import Figure
from automl.report.wording import number, percent

_MOST_DOTS = 2000
_BINS, _ROWS_PER_BIN = 10, 30


def figures(result: Result, y: Floats, prediction: Prediction, weight: Floats) -> list[Figure]:
    actual, predicted = result.predictor.objective.to_user_scale(y), result.predictor.presented(prediction)
    residuals = actual - predicted
    return [
        _against_actual(actual, predicted, weight),
        _against_predicted(residuals, predicted, weight),
        _histogram(residuals, weight),
    ]


def _quantiles(values: Floats, weight: Floats, *levels: float) -> Floats:
    return np.quantile(values, levels, weights=weight, method="inverted_cdf")


def _against_actual(actual: Floats, predicted: Floats, weight: Floats) -> Figure:
    shown = spread(len(actual), _MOST_DOTS)
    both = np.r_[actual[shown], predicted[shown]]
    axis = Axis.around(both, "Predicted")
    canvas = Canvas(axis, Axis.around(both, "Actual"))
    canvas.dots(predicted[shown], actual[shown], cloud=True)
    canvas.guide([axis.low, axis.high], [axis.low, axis.high])
    half, most = _quantiles(np.abs(actual - predicted), weight, 0.5, 0.9)
    text = f"Half the rows miss by up to {number(half, 3)}, and nine in ten by up to {number(most, 3)}."
    if len(shown) < len(actual):
        text += f" A random {len(shown):,} rows are drawn."
    return Figure("Actual against predicted", text, canvas.plot(), "third")


def _against_predicted(residuals: Floats, predicted: Floats, weight: Floats) -> Figure:
    shown = spread(len(residuals), _MOST_DOTS)
    x = Axis.around(predicted[shown], "Predicted")
    canvas = Canvas(x, Axis.around(np.r_[0, residuals[shown]], "Actual minus predicted"))
    canvas.dots(predicted[shown], residuals[shown], cloud=True)
    canvas.guide([x.low, x.high], [0, 0])
    parts = np.array_split(np.argsort(predicted), min(max(len(predicted) // _ROWS_PER_BIN, 1), _BINS))
    centres, means, sizes = (
        [float(np.average(values[part], weights=weight[part])) for part in parts]
        for values in (predicted, residuals, np.abs(residuals))
    )
    canvas.line(centres, means, "c1")
    text = "The line is the mean residual."
    if len(parts) > 1:
        low, high = number(sizes[0], 3), number(sizes[-1], 3)
        text += f" Errors average {low} for the lowest predictions and {high} for the highest."
    return Figure("Residuals", text, canvas.plot(), "third")


def _histogram(residuals: Floats, weight: Floats) -> Figure:
    x = Axis.around(np.r_[0, _quantiles(residuals, weight, 0.005, 0.995)], "Actual minus predicted")
    n_bins = int(np.clip(np.sqrt(len(residuals)), 5, 40))
    mass, edges = np.histogram(residuals, n_bins, (x.low, x.high), weights=weight / weight.sum())
    canvas = Canvas(x, Axis(0, 1.08 * mass.max(), "Share of rows", "share"))
    canvas.area(np.repeat(edges, 2), np.r_[0, np.repeat(mass, 2), 0])
    canvas.guide([0, 0], [0, 1.08 * mass.max()])
    text = (
        f"The prediction is too low in {percent(np.average(residuals > 0, weights=weight))} of rows. The "
        f"mean residual is {number(float(np.average(residuals, weights=weight)), 2)}."
    )
    return Figure("Spread of the residuals", text, canvas.plot(), "third")
