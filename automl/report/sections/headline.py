"""The honest score and its interval, against a naive baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl.data import Task
from automl.predictor.result import Result
from automl.report.charts import Axis
from automl.report.evaluation import is_ranking
from automl.report.layout import Bar, Bars
from automl.report.wording import counted, duration, metric_title, percent, score_text, shortened


@dataclass(frozen=True)
class Headline:
    target: str
    facts: Sequence[str]
    metric: str
    direction: str
    score: str
    interval: str
    verdict: str
    method: str
    chart: Bars


def headline(result: Result) -> Headline:
    evidence, target, schema = result.evidence, result.predictor.target, result.predictor.schema
    low, high = result.interval
    task = {
        Task.BINARY: "Binary classification",
        Task.MULTICLASS: f"Classification, {len(target.labels):,} classes",
        Task.REGRESSION: "Regression",
    }[target.task]
    if evidence.queries is not None:
        task = f"Ranking, judged on {counted(len(np.unique(evidence.queries)), 'query')}"
    seconds = search_seconds(result)
    return Headline(
        target=shortened(target.name),
        facts=(
            task,
            counted(evidence.rows, "row"),
            counted(len(schema) - len(schema.dropped), "column"),
            counted(len(result.leaderboard), "candidate") + (f" in {duration(seconds)}" if seconds else ""),
        ),
        metric=metric_title(result.metric),
        direction="higher is better" if evidence.greater_is_better else "lower is better",
        score=score_text(result.score),
        interval="too few rows for an interval" if math.isnan(low) else f"95% interval {interval(result)}",
        verdict=_verdict(result),
        method=(
            f"This is the score to expect on unseen rows like these. Validation: {result.validation}. "
            f"Each of {counted(len(evidence.y), 'row')} was predicted by models that were not trained on it, "
            "in a blend chosen without it."
        ),
        chart=_chart(result, low, high),
    )


def interval(result: Result) -> str:
    return " to ".join(map(score_text, result.interval))


def search_seconds(result: Result) -> float:
    moments = [row.finished_at for row in result.leaderboard] + [at for at, _ in result.evidence.history]
    return max(filter(math.isfinite, moments), default=0.0)


def gain(result: Result, score: float, over: float) -> float:
    """Positive where `score` is the better."""
    return score - over if result.evidence.greater_is_better else over - score


def margin(result: Result) -> float:
    """The interval's worse side, which holds sampling error alone."""
    return gain(result, result.score, result.interval[0 if result.evidence.greater_is_better else 1])


def fails_to_beat_baseline(result: Result) -> bool:
    lead = gain(result, result.score, result.evidence.baseline)
    return lead <= 0 or lead <= margin(result)


def _verdict(result: Result) -> str:
    baseline = result.evidence.baseline
    if not math.isfinite(baseline + result.score):
        return "The metric gives no score to compare with a constant guess."
    guess = "a random order" if is_ranking(result) else "giving every row the same answer"
    if fails_to_beat_baseline(result):
        return f"Not clearly better than {guess}."
    how = "Better" if math.isnan(margin(result)) else "Clearly better"
    if not result.evidence.greater_is_better and result.score >= 0:
        return f"{how} than {guess}: {percent(1 - result.score / baseline)} less error."
    return f"{how} than {guess}."


def _chart(result: Result, low: float, high: float) -> Bars:
    baseline = result.evidence.baseline
    axis = Axis.around([baseline, result.score, low, high])

    def dot(score: float, colour: str) -> list[tuple[float, str]]:
        return [(float(axis.place(score)), colour)] if math.isfinite(score) else []

    rows = [
        Bar(
            "This model", score_text(result.score), whisker=axis.span(low, high), dots=dot(result.score, "c0")
        ),
        Bar(
            "Random order" if is_ranking(result) else "Constant guess",
            score_text(baseline),
            dots=dot(baseline, "faint"),
        ),
    ]
    return Bars(rows, axis.ticks())
