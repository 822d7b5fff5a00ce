"""From a user's table to the problem that the search solves."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from automl.data import Dataset, Target, Task
from automl.data.checks import two_spellings_warning
from automl.data.frames import Name, listed
from automl.errors import InputError
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.frequency import find_seasons
from automl.problems.forecasting.layout import Layout, read_frame
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.schema import ForecastSchema
from automl.problems.forecasting.walk import FEWEST_PERIODS, WalkForward, walk_forward
from automl.problems.forecasting.windows import windows
from automl.report.wording import counted, percent
from automl.search.case import Case, Draft, Request
from automl.validation import Scorer

MOST_FORECASTS = 20_000_000


@dataclass(frozen=True)
class Question:
    """The arguments that only a forecaster has, checked."""

    horizon: int
    series: Collection[Name]
    known: Collection[Name]
    seasons: Sequence[int] | None
    folds: int | None


@dataclass(frozen=True)
class ForecastDraft(Draft):
    folds: WalkForward
    panel: Panel

    @classmethod
    def read(cls, data: Any, request: Request, question: Question, most_rows: int) -> Self:
        frame = read_frame(data, question.series, names=[*request.roles.column_names, *question.known])
        layout = Layout.of(frame, request.roles, question.series, question.known)
        panel = Panel().updated(layout.history(frame))
        _check_history(panel, layout, question.horizon)
        values = panel.target[~np.isnan(panel.target)]
        scorer = request.metric.bind(Target(layout.target.name, Task.REGRESSION), values, None, False)
        seasons = find_seasons(layout.clock, panel.target[:, : panel.end + 1], question.seasons)
        design = Design.of(layout, panel, question.horizon, seasons, scorer.objective.log_scale)
        draft = cls.of_panel(panel, design, scorer, question.folds, most_rows, request.seed)
        request.space.toolkit.check(draft.labels)
        return draft

    @classmethod
    def of_panel(
        cls, panel: Panel, design: Design, scorer: Scorer, n_folds: int | None, most_rows: int, seed: int
    ) -> Self:
        rows, folds = walk_forward(panel, design.horizon, n_folds, most_rows, seed)
        table, layout = windows(panel, design, rows), design.layout
        dataset = Dataset(
            table=table,
            y=panel.target[rows.series, rows.periods],
            weight=None,
            groups=None,
            times=folds.structure.times,
            time_is_date=False,
            schema=ForecastSchema(layout.columns, design, panel, rows, table.spread),
            target=Target(layout.target.name, Task.REGRESSION),
            kept_rows=np.arange(len(rows)),
            frame_rows=len(rows),
            notes=_notes(panel, design),
            warnings=(
                *_warnings(int(rows.steps[folds.validated].max()), design.horizon),
                *_misspelt(panel, layout),
            ),
        )
        return cls(dataset, scorer, folds, panel)

    def posed(self, request: Request, automatic: tuple[int, int]) -> Case:
        return self.on(self.folds, request.seed, request.space.toolkit, request.arguments)


def _check_history(panel: Panel, layout: Layout, horizon: int) -> None:
    seen = ~np.isnan(panel.target)
    if not seen.any():
        raise InputError(f"The target {layout.target.name!r} is missing in every row.")
    if (periods := int(seen.any(axis=0).sum())) < FEWEST_PERIODS:
        raise InputError(f"Forecasting needs at least {FEWEST_PERIODS} periods with a target, not {periods}.")
    if not (seen[:, 1:] & seen[:, :-1]).any():
        raise InputError(
            f"The times in {layout.time.name!r} come {layout.clock}, but no series has values in two such "
            "periods running. Put all series on the same dates, such as the Monday of each week."
        )
    if horizon > panel.end:
        raise InputError(
            f"horizon={horizon} is not shorter than the history, which has {panel.end + 1:,} periods. "
            "Shorten it, or add history."
        )
    if horizon * len(panel.keys) > MOST_FORECASTS:
        raise InputError(
            f"{len(panel.keys):,} series times horizon={horizon} is over the limit of {MOST_FORECASTS:,} "
            "forecasts. Shorten the horizon, or split the series among several forecasters."
        )


def _notes(panel: Panel, design: Design) -> tuple[str, ...]:
    layout, seen = design.layout, ~np.isnan(panel.target)
    spans = seen.shape[1] - seen[:, ::-1].argmax(axis=1) - seen.argmax(axis=1)
    gaps = 1 - seen.sum() / spans[seen.any(axis=1)].sum()
    seasons = f"seasons of {' and '.join(map(str, design.seasons))}" if design.seasons else "no season"
    notes = (
        f"Forecasting {layout.target.name!r} {counted(design.horizon, 'period')} ahead: "
        f"{len(panel.keys):,} series {layout.clock}, {panel.end + 1:,} periods, {seasons}.",
        gaps
        and f"Within the series, {percent(gaps)} of periods have no value. They count as unknown, not zero.",
        layout.lagged
        and f"Used only as far as the past shows them: {listed(c.name for c in layout.lagged)}.",
        layout.ignored and f"Dropped {', '.join(f'{c.name!r} ({c.reason})' for c in layout.ignored[:10])}.",
    )
    return tuple(note for note in notes if isinstance(note, str))


def _warnings(validated_steps: int, horizon: int) -> tuple[str, ...]:
    if validated_steps == horizon:
        return ()
    return (f"The history is only long enough to validate {validated_steps} of the {horizon} steps ahead.",)


def _misspelt(panel: Panel, layout: Layout) -> tuple[str, ...]:
    keys = {
        column.name: dict.fromkeys(key[n] for key in panel.keys) for n, column in enumerate(layout.series)
    }
    return (warning,) if (warning := two_spellings_warning(keys)) else ()
