"""Which columns the model relies on, and how the main ones move its prediction."""

from dataclasses import replace

import numpy as np

from automl.data import Task
from automl.predictor.evidence import Effect, Importance, Withheld
from automl.predictor.result import Result
from automl.report.charts import Axis, Canvas
from automl.report.evaluation import judging_scorer
from automl.report.features import Feature, features_of
from automl.report.importance import MARGIN
from automl.report.insights import insights, measure_insights
from automl.report.layout import Bar, Bars, Figure, Finding, Section
from automl.report.permutation import FEWEST_ROWS
from automl.report.wording import counted, joined, metric_title, number, percent, shortened
from automl.validation import Scorer

_TITLE = "Importance and effects"
_SHOWN_COLUMNS = 15


def section(result: Result, given: Withheld | None, scorer: Scorer | None) -> Section:
    found, source = insights(result, scorer), "each predicted by fold models that never saw it"
    if found is None and given and len(given.y) >= FEWEST_ROWS:
        found = measure_insights(result, [given], judging_scorer(result, given.y, scorer))
        source = "from those given with this report"
    if found is None:
        lead = "The model kept too few rows that it did not train on. Give the report labelled rows as data."
        return Section(_TITLE, lead)
    features = {feature.column.name: feature for feature in features_of(result.predictor.schema)}
    blocks: list[Figure | Finding] = [_importance(found.importance, len(features), source)]
    if found.effects:
        regression = result.predictor.target.task is Task.REGRESSION
        means = np.concatenate([effect.means.ravel() for effect in found.effects])
        axis = Axis.around(means, "Prediction") if regression else Axis.around(means, "Probability", "share")
        text = (
            "Each chart gives the mean prediction when one column is set to a value in every row, on one "
            "scale for all. It shows what the model does, which need not be cause and effect."
        )
        blocks.append(Finding("Effects of the main columns", text))
        blocks += [_effect(result, features[effect.column], effect, axis) for effect in found.effects]
    return Section(_TITLE, "", blocks)


def _importance(found: Importance, n_features: int, source: str) -> Figure | Finding:
    if not np.isfinite(found.losses).any():
        text = f"{metric_title(found.metric)} is undefined on the {counted(found.rows, 'row')} at hand."
        return Finding("Importance could not be measured", text)
    losses, margins = found.losses[:_SHOWN_COLUMNS], MARGIN * found.errors[:_SHOWN_COLUMNS]
    axis = Axis.around(np.r_[0, losses, losses - margins, losses + margins], margin=0.005)
    bars = [
        Bar(
            shortened(name),
            number(loss, 2),
            fill=axis.span(0, loss),
            whisker=axis.span(loss - error, loss + error),
        )
        for name, loss, error in zip(found.columns, losses, margins, strict=False)
    ]
    clear = [found.columns[at] for at in np.flatnonzero(found.losses > MARGIN * found.errors)]
    text = f"The model relies most on {joined(clear[:3])}." if clear else "No column matters beyond doubt."
    text += (
        f" Bars show how much worse {metric_title(found.metric)} gets when a column is shuffled, with 95% "
        f"intervals, on {counted(found.rows, 'row')}, {source}. Columns that say the same thing can hide "
        "each other."
    )
    if len(found.columns) < n_features:
        text += f" The {len(found.columns)} likeliest of {n_features:,} columns were tried."
    if len(found.columns) > len(bars):
        text += f" The first {len(bars)} are shown."
    return Figure("Permutation importance", text, Bars(bars))


def _effect(result: Result, feature: Feature, effect: Effect, axis: Axis) -> Figure:
    labels, means = result.predictor.target.labels, effect.means
    legend = [(f"c{code}", shortened(labels[code])) for code in effect.classes]
    if len(labels) > 6 or len(legend) == 1:  # too many for each to keep a colour of its own
        legend = [(f"c{n}", name) for n, (_, name) in enumerate(legend)]
    colours = [colour for colour, _ in legend] or ["c0"]
    told = int(np.ptp(means, axis=0).argmax())

    def spelt(mean: float) -> str:
        return percent(mean) if effect.classes else number(mean, 3)

    low, high = (
        f"{spelt(means[at, told])} when set to {shortened(feature.spelt(effect.values[at]), 30)}"
        for at in (means[:, told].argmin(), means[:, told].argmax())
    )
    subject = f"The probability of {joined([labels[effect.classes[told]]])}" if labels else "The prediction"
    title, text = shortened(effect.column), f"{subject} is {low}, and {high}."
    legend = legend if len(legend) > 1 else []
    if feature.column.kind == "category":
        bars = [
            Bar(
                shortened(feature.spelt(value), 40),
                "" if legend else spelt(row[0]),
                dots=list(zip(axis.place(row).tolist(), colours, strict=True)),
            )
            for value, row in zip(effect.values, means, strict=True)
        ]
        return Figure(title, text, Bars(bars, axis.ticks(4), legend), "third")
    x = feature.in_users_unit(effect.values)
    x_axis = Axis.around(x, margin=0.04)
    canvas = Canvas(replace(x_axis, unit="date") if feature.column.kind == "datetime" else x_axis, axis)
    for colour, curve in zip(colours, means.T, strict=True):
        canvas.line(x, curve, colour)
        canvas.dots(x, curve, colour)
    return Figure(title, text, canvas.plot(legend), "third")
