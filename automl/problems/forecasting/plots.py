"""Plots of the largest series: their recent past, a validation forecast, and the forecast ahead."""

from typing import Any

import numpy as np

from automl.arrays import Floats, Ints
from automl.predictor.result import Result
from automl.problems.forecasting.clock import NumberClock
from automl.problems.forecasting.forecasts import Present, predicted, unknown_columns
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Rows
from automl.problems.forecasting.schema import Validated, schema_of
from automl.report.charts import Axis, Canvas
from automl.report.layout import Figure, Finding
from automl.report.wording import percent, shortened

_SHOWN_SERIES = 6
_SHOWN_HORIZONS, _FEWEST_PERIODS = 4, 48
_COVERAGE = 0.8
_FEWEST_ERRORS = 10


def forecast_figures(result: Result, future: Any) -> list[Figure | Finding]:
    present, validated = Present.of(result), Validated.of(result)
    design, layout = present.design, present.design.layout
    first = max(present.origin - max(_SHOWN_HORIZONS * design.horizon, _FEWEST_PERIODS), 0)
    volumes = np.nansum(np.abs(present.panel.target[:, first:]), axis=1)
    shown = np.argsort(-volumes, kind="stable")[:_SHOWN_SERIES]
    panel, rows = present.horizon() if future is None else present.asked(layout.future(layout.frame(future)))
    blocks: list[Figure | Finding] = []
    if future is None and unknown_columns(panel, design, rows):
        text = "The known columns' coming values are needed. Pass the future rows to the report to plot it."
        blocks, rows = [Finding("No forecast ahead", text)], rows.take(slice(0))
    for series in shown:
        own = np.flatnonzero(rows.series == series)
        ahead = rows.take(own[np.argsort(rows.periods[own])])
        names = [f"{c.name} {value}" for c, value in zip(layout.series, panel.keys[series], strict=True)]
        title = shortened(", ".join(names) or layout.target.name)
        plot = _plot(result, panel, series, np.arange(first, present.origin + 1), validated, ahead)
        blocks.append(Figure(title, "", plot, "half" if len(shown) > 1 else "full"))
    return blocks


def _plot(result: Result, panel: Panel, series: int, recent: Ints, validated: Validated, ahead: Rows) -> Any:
    design = schema_of(result).design
    clock = design.layout.clock

    def across(periods: Ints) -> Floats:
        times = clock.times(panel.start + periods)
        if isinstance(clock, NumberClock):
            return times.to_numpy(float)
        return times.tz_localize(None).as_unit("us").asi8 / 1e6

    tried = _furthest(validated.rows, series, recent[0])
    past = result.predictor.objective.to_user_scale(validated.prediction[tried])
    coming = predicted(result, panel, ahead, _COVERAGE if len(validated.rows) >= _FEWEST_ERRORS else None)
    actual, future = panel.target[series, recent], across(ahead.periods)
    canvas = Canvas(
        Axis.around(
            np.r_[across(recent), future], "", "number" if isinstance(clock, NumberClock) else "date", 0.01
        ),
        Axis.around(np.concatenate([actual, past, *coming.values()]), shortened(design.layout.target.name)),
    )
    if "lower" in coming:
        canvas.area(np.r_[future, future[::-1]], np.r_[coming["lower"], coming["upper"][::-1]])
    canvas.line(across(recent), actual, "faint")
    canvas.line(across(validated.rows.periods[tried]), past, "c1")
    (canvas.line if len(ahead) > 1 else canvas.dots)(future, coming["prediction"], "c0")
    band = f", with its {percent(_COVERAGE)} interval" if "lower" in coming else ""
    legend = [("faint", "Actual"), ("c1", "Validation forecasts"), ("c0", f"Forecast{band}")]
    return canvas.plot(legend if len(ahead) else legend[:2])


def _furthest(rows: Rows, series: int, since: int) -> Ints:
    """The series' rows, one per period in order: the forecast made from furthest back."""
    own = np.flatnonzero((rows.series == series) & (rows.periods >= since))
    own = own[np.argsort(rows.origins[own], kind="stable")]
    return own[np.unique(rows.periods[own], return_index=True)[1]]
