"""From a user's rows to the user's labels or numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from automl.arrays import Array, Prediction
from automl.data import Schema, Target, Task
from automl.predictor.members import Ensemble
from automl.storable import storable
from automl.validation import Decision, Objective


@storable("predictor")
@dataclass(frozen=True)
class Predictor:
    schema: Schema
    target: Target
    objective: Objective
    ensemble: Ensemble
    decision: Decision

    def predict(self, rows: Any) -> Array:
        prediction = self._prediction(rows)
        if self.target.task is Task.REGRESSION:
            return self.presented(prediction)
        return self.target.decode(self.decision.labels(prediction))

    def predict_proba(self, rows: Any) -> Array:
        return self.presented(self._prediction(rows))

    def presented(self, prediction: Prediction) -> Array:
        """As users expect it: values on their own scale, or a probability column per class."""
        if self.target.task is Task.REGRESSION:
            return self.objective.to_user_scale(prediction[:, 0])
        if self.target.task is Task.BINARY:
            return np.hstack([1 - prediction, prediction])
        return prediction / prediction.sum(axis=1, keepdims=True)  # some members keep float32 shares

    def _prediction(self, rows: Any) -> Prediction:
        return self.ensemble.predict(self.schema.encode(rows))
