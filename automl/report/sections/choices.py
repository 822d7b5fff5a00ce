"""Which choices mattered: the family, and within a family its parameters and feature options."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from automl.predictor.result import LeaderboardRow, Result
from automl.report.charts import Axis
from automl.report.layout import Bar, Bars, Figure, Finding, Grid, Section
from automl.report.sections.candidates import is_stacker
from automl.report.sections.headline import gain
from automl.report.sections.outlook import in_view
from automl.report.wording import counted, joined, metric_title, number, score_text, shortened

_FEWEST_CANDIDATES, _FEWEST_PER_GROUP = 8, 3
_MOST_DOTS, _SHOWN_CHOICES = 200, 10
_LEVEL = 0.05


@dataclass(frozen=True)
class Choice:
    family: str
    setting: str
    best: str
    worst: str
    gap: float
    """Between the median scores of those two."""
    chance: float
    """Kruskal and Wallis's p-value."""


def section(result: Result) -> Section:
    by_family = defaultdict(list)
    for row in result.leaderboard:
        if math.isfinite(row.score) and not is_stacker(row):
            by_family[row.family].append(row)
    if not by_family:
        return Section("What mattered", "No finished candidate is on record.")
    choices = [choice for rows in by_family.values() for choice in family_choices(result, rows)]
    return Section("What mattered", "", [_families(result, list(by_family.values())), _settings(choices)])


def _families(result: Result, families: Sequence[Sequence[LeaderboardRow]]) -> Figure:
    """The rows come best first."""
    axis = Axis.around(in_view(result, [row.score for rows in families for row in rows]))
    bars = []
    for rows in families:
        places = np.unique(axis.place([row.score for row in rows[1:]]).round(1))
        others = [(float(place), "faint") for place in places[(places >= 0) & (places <= 100)][:_MOST_DOTS]]
        best = float(axis.place(rows[0].score))
        note = counted(len(rows), "candidate") + ("" if 0 <= best <= 100 else ", off the chart")
        dots = [*others, (best, "c0")] if 0 <= best <= 100 else []
        bars.append(Bar(shortened(rows[0].family), score_text(rows[0].score), note, dots=dots))
    text = f"The best single candidate came from {joined([families[0][0].family])}"
    if len(families) > 1:
        lead = gain(result, families[0][0].score, families[1][0].score)
        text += f", ahead of {joined([families[1][0].family])} by {number(lead, 2)}"
        text += f" in {metric_title(result.metric)}"
    legend = [("c0", "Best of the family"), ("faint", "Its other candidates")]
    return Figure("Model family", f"{text}.", Bars(bars, axis.ticks(), legend))


def _settings(choices: Sequence[Choice]) -> Figure | Finding:
    if not choices:
        text = f"Comparing a family's settings takes {_FEWEST_CANDIDATES} varied, finished candidates."
        return Finding("Too few candidates to say which settings mattered", text)
    notable = sorted((c for c in choices if c.chance < _LEVEL and c.gap > 0), key=lambda c: c.chance)
    if not notable:
        text = f"Of {counted(len(choices), 'setting')} compared, none goes with better scores beyond chance."
        return Finding("No setting stood out", text)
    rows = [
        (
            f"{shortened(choice.family)}: {shortened(choice.setting)}",
            shortened(choice.best),
            shortened(choice.worst),
            number(choice.gap, 2),
            "strong" if choice.chance < _LEVEL / len(choices) else "tentative",
        )
        for choice in notable[:_SHOWN_CHOICES]
    ]
    text = (
        "Settings that go with better scores within a family, and the gap between the median scores. The "
        "search changes several at once and favours what has worked, so these are leads, not causes."
    )
    return Figure("Settings", text, Grid(("Setting", "Did best", "Did worst", "Gap", "Evidence"), rows, (3,)))


def family_choices(result: Result, rows: Sequence[LeaderboardRow]) -> Iterator[Choice]:
    if len(rows) < _FEWEST_CANDIDATES:
        return
    scores = pd.Series([row.score for row in rows])
    ranks = scores.rank(ascending=result.evidence.greater_is_better)
    if not ranks.var():
        return
    for setting, values in pd.DataFrame([_settings_of(row) for row in rows]).items():
        groups = _grouped(values)
        sizes = groups.map(groups.value_counts())
        groups = groups.where(sizes >= _FEWEST_PER_GROUP)
        if groups.nunique() < 2:
            continue
        kept = ranks[groups.notna()].rank()
        mean_ranks, counts = kept.groupby(groups).mean(), groups.value_counts()
        statistic = (counts * (mean_ranks - kept.mean()) ** 2).sum() / (kept.var() or 1)
        best, worst, medians = mean_ranks.idxmax(), mean_ranks.idxmin(), scores.groupby(groups).median()
        gap = gain(result, medians[best], medians[worst])
        yield Choice(
            rows[0].family, str(setting), best, worst, gap, float(chdtrc(len(counts) - 1, statistic))
        )


def _settings_of(row: LeaderboardRow) -> dict[str, object]:
    options = [option.partition("=") for option in row.features.split(", ") if " " not in option]
    chosen = {key: value or "on" for key, _, value in options if key != "plain"}
    return {**chosen, **{key: value for key, value in row.parameters.items() if key != "stopped_at"}}


def _grouped(values: pd.Series) -> pd.Series:
    """A name for each value; numbers with many values go by thirds."""
    if values.dtype.kind not in "if" or values.isna().any():
        return values.map(lambda value: "default" if pd.isna(value) else str(value))
    thirds = pd.qcut(values, 3, labels=False, duplicates="drop") if values.nunique() > 3 else values
    names = {
        third: " to ".join(dict.fromkeys((number(part.min(), 2), number(part.max(), 2))))
        for third, part in values.groupby(thirds)
    }
    return thirds.map(names)
