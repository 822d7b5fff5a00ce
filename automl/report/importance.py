"""Which of the user's columns the whole ensemble relies on."""

from typing import Any

import pandas as pd

from automl.errors import InputError
from automl.predictor.evidence import Importance
from automl.predictor.result import Result
from automl.report.evaluation import judging_scorer
from automl.report.features import features_of
from automl.report.insights import insights
from automl.report.labelled import labelled_rows, read_frame
from automl.report.permutation import FEWEST_ROWS, measure_importance, telling_rows
from automl.validation import Scorer

MARGIN = 2.262
"""Standard errors in half a 95% interval, given the jackknife's nine degrees of freedom."""
_PREDICTIONS = 100_000
_MOST_ROWS_EACH = 10_000


def importance(result: Result, X: Any = None, y: Any = None, scorer: Scorer | None = None) -> pd.DataFrame:
    """A row per column, largest first: how much worse the metric gets when that column is shuffled.

    It is measured on the labelled rows given, or else on training rows, each predicted by the fold
    models that never saw it. `attrs` names the metric and counts the rows.
    """
    features = features_of(result.predictor.schema)
    if X is None:
        if y is not None:
            raise InputError("y was given without X. Pass both, or neither.")
        parts, found = result.evidence.withheld, insights(result, scorer)
        if found is None:
            raise InputError("This model kept too few rows that it did not train on. Pass labelled rows.")
        if not parts or len(found.importance.columns) == len(features):
            return _as_frame(found.importance)
    else:
        parts = (labelled_rows(result, read_frame(result, X), y),)
        if len(parts[0].y) < FEWEST_ROWS:
            raise InputError(f"Importance needs at least {FEWEST_ROWS} labelled rows, not {len(parts[0].y)}.")
    rows_each = min(max(_PREDICTIONS // len(features), telling_rows(parts)), _MOST_ROWS_EACH)
    scorer = judging_scorer(result, parts[0].y, scorer)
    return _as_frame(measure_importance(result, parts, features, scorer, rows_each))


def _as_frame(found: Importance) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "column": found.columns,
            "importance": found.losses,
            "low": found.losses - MARGIN * found.errors,
            "high": found.losses + MARGIN * found.errors,
        }
    )
    frame.attrs = {"metric": found.metric, "rows": found.rows}
    return frame
