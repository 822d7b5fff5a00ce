"""What a forecaster keeps besides its ensemble. As the dataset's schema, it goes wherever a result does."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from automl.arrays import Floats
from automl.data import Schema, Table
from automl.errors import InputError
from automl.predictor.result import Result
from automl.problems.forecasting.design import Design
from automl.problems.forecasting.panel import Panel
from automl.problems.forecasting.past import Rows
from automl.storable import storable


@storable("forecast_schema")
@dataclass(frozen=True, repr=False, eq=False)
class ForecastSchema(Schema):
    design: Design
    panel: Panel
    rows: Rows
    """Of the training table."""
    spread: Floats
    """Of each of those rows, as in `TargetFeatures`."""

    def encode(self, frame: Any) -> Table:
        raise InputError("A forecaster predicts from history, not from single rows. Use AutoForecaster.")


def schema_of(result: Result) -> ForecastSchema:
    schema = result.predictor.schema
    assert isinstance(schema, ForecastSchema)
    return schema


@dataclass(frozen=True)
class Validated:
    """The forecasts behind `cv_score_`, on the model's scale."""

    rows: Rows
    actual: Floats
    prediction: Floats
    spread: Floats

    @classmethod
    def of(cls, result: Result) -> "Validated":
        schema, judged = schema_of(result), np.flatnonzero(~np.isnan(result.out_of_fold[:, 0]))
        prediction = result.out_of_fold[judged, 0]
        return cls(schema.rows.take(judged), result.evidence.y, prediction, schema.spread[judged])
