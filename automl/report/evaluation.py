"""Scores a model on labelled rows."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.data import Task
from automl.errors import AutoMLWarning
from automl.predictor.evidence import Withheld
from automl.predictor.profile import width
from automl.predictor.result import Result
from automl.report.features import batches
from automl.report.labelled import labelled_rows, read_frame
from automl.validation import Scorer, parse_metric
from automl.validation.ranking import DEFAULT_DEPTH
from automl.validation.request import DEFAULTS

USUAL_METRICS = {
    Task.BINARY: (
        *("roc_auc", "average_precision", "log_loss", "brier"),
        *("accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc"),
    ),
    Task.MULTICLASS: ("log_loss", "roc_auc", "accuracy", "balanced_accuracy", "f1_macro", "mcc"),
    Task.REGRESSION: ("rmse", "mae", "r2"),
}
_USUAL_RANKING_METRICS = ("ndcg@{}", "map@{}", "precision@{}", "recall@{}", "mrr")


def evaluate(result: Result, X: Any, y: Any = None, scorer: Scorer | None = None) -> dict[str, float]:
    """The model's own metric, then the task's usual ones. NaN where these rows leave one undefined."""
    if scorer is None and not result.evidence.built_in_metric:
        message = f"Only the name of metric {result.metric!r} was saved, so it is left out."
        warnings.warn(message, AutoMLWarning, stacklevel=3)
    return scores_on(result, labelled_rows(result, read_frame(result, X), y), scorer)


def scores_on(result: Result, rows: Withheld, scorer: Scorer | None) -> dict[str, float]:
    prediction = predicted(result, rows)
    scores = {}
    if own := own_scorer(result, rows.y, scorer):
        scores[own.name] = own.within(rows.queries).score(
            rows.y, prediction, rows.weight, result.predictor.decision
        )
    return scores | usual_scores(result, rows.y, prediction, rows.weight, rows.queries)


def usual_scores(
    result: Result, y: Array, prediction: Prediction, weight: Floats | None, queries: Ints | None = None
) -> dict[str, float]:
    """Those besides the model's own. The arguments are on the model's scale."""
    predictor = result.predictor
    y, prediction = map(predictor.objective.to_user_scale, (y, prediction))
    names = USUAL_METRICS[predictor.target.task]
    if queries is not None:
        depth = result.metric.partition("@")[2] or DEFAULT_DEPTH
        names = tuple(name.format(depth) for name in _USUAL_RANKING_METRICS)
    return {
        name: _bound(result, name, y).within(queries).score(y, prediction, weight, predictor.decision)
        for name in names
        if name != result.metric
    }


def is_ranking(result: Result) -> bool:
    """Whether the metric judges an order, within groups or of the whole table."""
    return result.evidence.built_in_metric and parse_metric(result.metric).task == "ranking"


def own_scorer(result: Result, y: Array, given: Scorer | None) -> Scorer | None:
    """None for a user's metric of which only the name is known. Raises if it cannot score `y`."""
    if not result.evidence.built_in_metric:
        return given
    # Only the logarithm is undone: the floor that a rate gets would hide negative values from the check.
    rebuilt = _bound(result, result.metric, np.expm1(y) if result.predictor.objective.log_scale else y)
    return rebuilt if rebuilt.ranking else given or rebuilt  # the first K of these rows, not of training's


def judging_scorer(result: Result, y: Array, given: Scorer | None) -> Scorer:
    """For a sample of rows: the model's own metric, or failing that the task's default."""
    if result.evidence.queries is None and is_ranking(result):
        # A sample holds too few of the whole table's first K rows to judge by.
        return _bound(result, "average_precision" if result.predictor.target.labels else "ndcg", y)
    return own_scorer(result, y, given) or _bound(result, DEFAULTS[result.predictor.target.task], y)


def predicted(result: Result, rows: Withheld) -> Prediction:
    chunks = batches(len(rows.y), 1, width(rows.table) + result.predictor.target.n_outputs)
    return np.concatenate([rows.ensemble.predict(rows.table.take(chunk)) for chunk in chunks])


def positive_class(result: Result) -> int:
    """Of a binary target. A scikit-learn scorer's `pos_label` is kept in the decision rule."""
    decision, positive = result.predictor.decision, result.predictor.target.positive
    return decision.positive if decision.threshold is not None or positive is None else positive


def _bound(result: Result, name: str, y: Array) -> Scorer:
    target = result.predictor.target
    if target.task is Task.BINARY:
        target = replace(target, positive=positive_class(result))
    return parse_metric(name).bind(target, y, None, explicit_positive=True)
