"""Forecasts from past origins, beside what then happened."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from automl.errors import InputError
from automl.predictor.result import Result
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.forecasts import Present, identifiers, joined, predicted
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Rows
from automl.problems.forecasting.posing import ForecastDraft
from automl.problems.forecasting.schema import Validated, schema_of
from automl.problems.forecasting.walk import observed
from automl.search.candidate import Candidate
from automl.search.case import Request
from automl.search.evaluation import FoldJob


def validation(result: Result) -> pd.DataFrame:
    schema, validated = schema_of(result), Validated.of(result)
    prediction = result.predictor.objective.to_user_scale(validated.prediction)
    return _frame(schema.panel, schema.design, validated.rows, {"prediction": prediction})


def walk_through(
    result: Result, data: Any, every: int, coverage: float | None, retrain: Callable[[Panel], Result] | None
) -> pd.DataFrame:
    """From the end of the training history through `data`. `retrain` gives the model for a longer history."""
    present, trained = Present.of(result, data), schema_of(result).panel
    panel, design = present.panel, present.design
    first = trained.start + trained.end - panel.start
    if present.origin <= first:
        raise InputError(
            "The data has no value after the training history, so there is nothing new to forecast. "
            "Fit on the earlier rows only, or call backtest() for the validation forecasts."
        )
    origins, seen = np.arange(first, present.origin, every), ~np.isnan(panel.target)
    frames = []
    for block in origins[:, None] if retrain else [origins]:
        rows = observed(Rows.ahead(np.arange(len(panel.keys)), block, design.horizon), seen)
        model = retrain(panel.until(block[0])) if retrain and block[0] > first and len(rows) else result
        frames.append(_frame(panel, design, rows, predicted(model, panel, rows, coverage)))
    return pd.concat(frames, ignore_index=True)


def retrained(result: Result, request: Request, history: Panel) -> Result:
    """The same members, weights and stopping points, trained here in this process."""
    schema, ensemble = schema_of(result), result.predictor.ensemble
    scorer = request.metric.bind(
        result.predictor.target, history.target[~np.isnan(history.target)], None, False
    )
    scorer = replace(scorer, objective=result.predictor.objective)
    draft = ForecastDraft.of_panel(
        history, schema.design, scorer, None, result.arguments["rows"], request.seed
    )
    problem, members = draft.posed(request, (0, 0)).problem, []
    with threadpool_limits(1):
        for member, row in zip(ensemble.members, result.member_rows(), strict=True):
            job = FoldJob(Candidate.of(row, row.name), row.number, None, row.position, row.sampled_rows)
            path = job(problem).fitted
            assert path
            members.append(replace(member, fits=(path.at(row.position),)))
    return replace(
        result, predictor=replace(result.predictor, ensemble=replace(ensemble, members=tuple(members)))
    )


def _frame(panel: Panel, design: Design, rows: Rows, predictions: dict[str, Any]) -> pd.DataFrame:
    origins = design.layout.times(panel.start + rows.origins)
    results = {"origin": origins, "step": rows.steps, "actual": panel.target[rows.series, rows.periods]}
    frame = joined(identifiers(panel, design, rows), results | predictions)
    return frame.iloc[np.argsort(rows.origins, kind="stable")].reset_index(drop=True)
