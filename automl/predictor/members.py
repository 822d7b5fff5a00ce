"""The fitted ensemble: members, their weights, and an optional stacked level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats, Prediction
from automl.data import Table
from automl.families import Model
from automl.features import Pipeline
from automl.links import to_scores
from automl.predictor.output import Calibration, Output
from automl.storable import storable


@storable("fitted")
@dataclass(frozen=True)
class Fitted:
    """One candidate, fitted on one set of rows."""

    pipeline: Pipeline
    model: Model
    output: Output

    def predict(self, table: Table) -> Prediction:
        scores = self.model.scores(self.pipeline.matrix(table))
        return self.output.prediction(scores.astype(np.float64, copy=False))


@storable("member")
@dataclass(frozen=True)
class Member:
    """The average of a candidate's fold models, or its single refit."""

    name: str
    fits: tuple[Fitted, ...]
    calibration: Calibration | None

    def predict(self, table: Table) -> Prediction:
        predictions = [fit.predict(table) for fit in self.fits]
        if self.calibration:
            predictions = [self.calibration.apply(prediction) for prediction in predictions]
        return np.mean(predictions, axis=0)


def stacker_inputs(output: Output, blend: Prediction, members: Sequence[Prediction]) -> tuple[Floats, Floats]:
    """A stacker's features (the blend, and how each member departs from it) and its starting scores."""
    start, *others = (
        to_scores(output.link, output.scale.forward(p) if output.scale else p) for p in (blend, *members)
    )
    features = np.hstack([start, *(scores - start for scores in others)])
    return np.clip(features, -10, 10).astype(np.float32), start


@storable("stacker")
@dataclass(frozen=True)
class Stacker:
    """Learns a correction to the blend."""

    model: Model
    output: Output

    def predict(self, blend: Prediction, members: Sequence[Prediction]) -> Prediction:
        features, start = stacker_inputs(self.output, blend, members)
        return self.output.prediction(start + self.model.scores(features))


@storable("ensemble")
@dataclass(frozen=True)
class Ensemble:
    members: tuple[Member, ...]
    weights: tuple[float, ...]
    calibration: Calibration | None
    stacker: Stacker | None

    def predict(self, table: Table) -> Prediction:
        predictions = [member.predict(table) for member in self.members]
        blend = np.average(predictions, axis=0, weights=self.weights)
        if self.calibration:
            blend = self.calibration.apply(blend)
        return self.stacker.predict(blend, predictions) if self.stacker else blend
