"""Progress over time, and whether more time or more rows would help."""

import math
from collections.abc import Sequence

import numpy as np

from automl.features.sampling import spread
from automl.predictor.result import Result
from automl.report.charts import Axis, Canvas
from automl.report.layout import Figure, Finding, Section
from automl.report.sections.headline import gain, margin, search_seconds
from automl.report.wording import counted, duration, metric_title, number, percent

_FEW_CANDIDATES = 15
_MOST_POINTS = 1500
# Of the interval's margin. Late gains on the choosing rows are partly luck, so a smaller one means little.
_NOTABLE_GAIN = 0.25


def section(result: Result) -> Section:
    history = [(at, score) for at, score in result.evidence.history if math.isfinite(score)]
    findings = [_more_time(result, history), _more_rows(result)]
    if not history:
        return Section("Progress", "No record of the search's progress was kept.", findings)
    return Section("Progress", "", [_chart(result, history), *findings])


def _chart(result: Result, history: Sequence[tuple[float, float]]) -> Figure:
    end = search_seconds(result)
    finished = [(row.finished_at, row.score) for row in result.leaderboard]
    trials = np.array([point for point in finished if math.isfinite(sum(point))]).reshape(-1, 2)
    trials = trials[spread(len(trials), _MOST_POINTS)]
    steps = np.array([*history, (end, history[-1][1])])
    steps = steps[np.union1d(spread(len(steps), _MOST_POINTS), [0, len(steps) - 1])]
    scores = in_view(result, [*trials[:, 1], *steps[:, 1]])
    y = Axis.around([*scores, steps[-1, 1]], metric_title(result.metric))
    size, unit = (3600, "Hours") if end >= 7200 else (60, "Minutes") if end >= 300 else (1, "Seconds")
    canvas = Canvas(Axis(0, max(end, 1e-3) / size * 1.01, f"{unit} into the search"), y)
    canvas.dots(trials[:, 0] / size, trials[:, 1], "faint")
    canvas.line(np.repeat(steps[:, 0], 2)[1:] / size, np.repeat(steps[:, 1], 2)[:-1])
    text = "Unlike the score at the top, these are on the rows that chose the blend, which flatters it."
    if ((trials[:, 1] < y.low) | (trials[:, 1] > y.high)).any():
        text += " The weakest candidates are off the chart."
    if gain(result, steps[-1, 1], scores[0]) < 0 and (guide := _other_guide(result)):
        text += f" The blend is chosen by {guide}, which is steadier, so it need not top every score here."
    return Figure("Score over time", text, canvas.plot([("c0", "Ensemble"), ("faint", "Single candidates")]))


def _other_guide(result: Result) -> str | None:
    """Log loss stands in for the classifiers' built-in "higher is better" metrics, of ranks and labels."""
    evidence = result.evidence
    if result.predictor.target.labels:
        return "log loss" if evidence.built_in_metric and evidence.greater_is_better else None
    return None if evidence.queries is None else "the correlation within queries"


def in_view(result: Result, scores: Sequence[float]) -> list[float]:
    """Without the few scores so poor that they would flatten the rest."""
    ranked = sorted(scores, reverse=result.evidence.greater_is_better)
    reach = 3 * abs(ranked[len(ranked) * 2 // 3] - ranked[0])
    return [score for score in ranked if not reach or abs(score - ranked[0]) <= reach]


def _more_time(result: Result, history: Sequence[tuple[float, float]]) -> Finding:
    def answer(verdict: str, reason: str) -> Finding:
        return Finding(f"Would more time help? {verdict}", reason)

    end = search_seconds(result)
    complete = sum(math.isfinite(row.score) for row in result.leaderboard)
    early = [score for at, score in history if at <= end / 2]
    if not history or math.isnan(margin(result)):
        return answer("Unknown", "There is too little to judge by.")
    if complete < _FEW_CANDIDATES:
        return answer("Probably", f"Only {counted(complete, 'candidate')} finished, so much is untried.")
    if not early:
        return answer("Probably", "The first model arrived only in the second half of the search.")
    late_gain = gain(result, history[-1][1], early[-1])
    half = f"The second half of the search ({duration(end / 2)})"
    if late_gain <= 0:
        return answer(
            "Probably not", f"{half} did not improve the ensemble. This is an estimate from the trend."
        )
    reason = (
        f"{half} improved {metric_title(result.metric)} by {number(late_gain, 2)}, against a sampling error "
        f"of ±{number(margin(result), 2)}. As a rough estimate, doubling the budget would gain as much "
        "again, or less."
    )
    return answer("Probably" if late_gain > _NOTABLE_GAIN * margin(result) else "Only a little", reason)


def _more_rows(result: Result) -> Finding:
    evidence = result.evidence
    if not evidence.growth > 0 or evidence.trained_share >= 1:
        text = "A trial fit on half the rows did as well as on all, or there was no time or data for one."
        return Finding("Would more rows help? No sign of it", text)
    per_doubling = evidence.growth / min(-math.log2(evidence.trained_share), 1)
    share = f" ({percent(per_doubling / abs(result.score))} of the score)" if result.score else ""
    text = (
        f"Going from half the rows to all of them improved a leading member by {number(per_doubling, 2)}"
        f"{share}. As a rough estimate, twice the rows would gain somewhat less than that."
    )
    verdict = "Only a little" if per_doubling < _NOTABLE_GAIN * margin(result) else "Probably"
    return Finding(f"Would more rows help? {verdict}", text)
