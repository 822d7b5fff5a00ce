"""A forecaster's report: its gain over the naive forecasts, and plots of its own."""

import math
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from automl.arrays import Floats
from automl.predictor.result import Result
from automl.problems.forecasting.classical import NAIVE
from automl.problems.forecasting.plots import forecast_figures
from automl.problems.forecasting.schema import Validated, schema_of
from automl.report.charts import Axis, Canvas
from automl.report.evaluation import judging_scorer
from automl.report.layout import Bar, Bars, Figure, Grid, Section
from automl.report.rendering import write_page
from automl.report.sections import candidates, checks
from automl.report.sections.headline import Headline, headline
from automl.report.wording import counted, metric_title, percent, score_text, shortened
from automl.validation import Scorer

_OURS = "This forecaster"
_MOST_STEP_POINTS = 30


class _Comparison:
    """The validation forecasts and the naive ones, scored on the same rows."""

    def __init__(self, result: Result, scorer: Scorer | None) -> None:
        schema, self.validated = schema_of(result), Validated.of(result)
        actual, objective = self.validated.actual, result.predictor.objective
        self.scorer = replace(
            judging_scorer(result, objective.to_user_scale(actual), scorer), objective=objective
        )
        self.forecasts = {_OURS: self.validated.prediction} | {
            family.name.replace("_", " ").capitalize(): family.make(schema.design).forecasts(
                schema.panel, schema.design, self.validated.rows
            )
            for family in NAIVE
            if schema.design.seasons or family.name != "seasonal_naive"
        }
        self.scores = {name: self.score(name, slice(None)) for name in self.forecasts}
        self.best_naive = max(list(self.scores)[1:], key=lambda name: -self._lead(name))

    def score(self, name: str, rows: Any) -> float:
        return self.scorer.score(self.validated.actual[rows], self.forecasts[name][rows, None], None)

    def gain(self, name: str) -> str:
        lead, theirs = self._lead(name), self.scores[name]
        if self.scorer.greater_is_better or not theirs > 0:
            return f"{score_text(abs(lead))} {'better' if lead >= 0 else 'worse'}"
        return f"{percent(abs(lead) / theirs)} {'less' if lead >= 0 else 'more'} error"

    def _lead(self, name: str) -> float:
        return (self.scores[_OURS] - self.scores[name]) * (1 if self.scorer.greater_is_better else -1)


def write_report(result: Result, path: str | PathLike[str], future: Any, scorer: Scorer | None) -> None:
    comparison = _Comparison(result, scorer)
    # Repeated rows are no fault here: a series that stays at zero has many.
    doubts = checks.suspicions(replace(result, evidence=replace(result.evidence, duplicates=(0, 0))))
    sections = [
        *([Section("Checks", "", doubts)] if doubts else []),
        Section("Forecasts", "", forecast_figures(result, future)),
        Section("Against naive forecasts", "", _gains(comparison)),
        candidates.ensemble_section(result),
        candidates.leaderboard_section(result),
        Section("Columns", "", [Figure("", "", _columns(result))]),
    ]
    write_page(path, _headline(result, comparison), sections)


def _headline(result: Result, comparison: _Comparison) -> Headline:
    schema, usual, best = schema_of(result), headline(result), comparison.best_naive
    metric, axis = metric_title(comparison.scorer.name), Axis.around(list(comparison.scores.values()))
    bars = [
        Bar(name, score_text(score), dots=[(float(axis.place(score)), "c0" if name == _OURS else "faint")])
        for name, score in comparison.scores.items()
        if math.isfinite(score)
    ]
    return replace(
        usual,
        facts=(
            f"Forecast of {counted(schema.design.horizon, 'period')}",
            f"{len(schema.panel.keys):,} series",
            f"{schema.panel.end + 1:,} periods, {schema.design.layout.clock}",
            usual.facts[-1],
        ),
        verdict=f"By {metric}, {comparison.gain(best)} than the best naive forecast, the {best.lower()}.",
        method=(
            f"Validation: {result.validation}. Each of {counted(len(result.evidence.y), 'forecast')} was "
            "made from earlier periods only, by models that were trained on earlier periods only."
        ),
        chart=Bars(bars, axis.ticks()),
    )


def _gains(comparison: _Comparison) -> list[Figure]:
    title, steps = metric_title(comparison.scorer.name), comparison.validated.rows.steps
    rows = [
        (n, score_text(score), "" if n == _OURS else comparison.gain(n))
        for n, score in comparison.scores.items()
    ]
    grid = Grid(("Forecast", title, "Our gain"), rows, (1, 2))
    figures = [Figure("On the same validation rows", "A naive forecast needs no training.", grid, "half")]
    if len(distinct := np.unique(steps)) > 1:
        bands = np.array_split(distinct, min(len(distinct), _MOST_STEP_POINTS))
        curves: dict[str, Floats] = {
            name: np.array([comparison.score(name, np.isin(steps, band)) for band in bands])
            for name in comparison.forecasts
        }
        canvas = Canvas(Axis.around(distinct, "Periods ahead"), Axis.around(list(curves.values()), title))
        for index, scores in enumerate(curves.values()):
            canvas.line([band.mean() for band in bands], scores, f"c{index}")
        legend = [(f"c{index}", name) for index, name in enumerate(curves)]
        figures.append(Figure("By step", "How the score changes further ahead.", canvas.plot(legend), "half"))
    return figures


def _columns(result: Result) -> Grid:
    rows = [(shortened(column.name), column.kind, column.reason) for column in result.predictor.schema]
    return Grid(("Column", "Kind", "Use"), rows)
