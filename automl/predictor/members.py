"""The fitted ensemble: members, their weights, and an optional stacked level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from automl.arrays import Floats, Prediction
from automl.data import Table
from automl.data.keys import Key
from automl.families import Model
from automl.features import Pipeline
from automl.features.keyed import key_columns, keys_first
from automl.graph import Columns, GraphTable, Tensor, joined, links
from automl.graph.algebra import weighted_sum
from automl.links import to_scores
from automl.predictor.output import Calibration, Output
from automl.predictor.runtime import Runtime, expresses
from automl.storable import storable

_LARGEST_STACKED = 10


@storable("fitted")
@dataclass(frozen=True)
class Fitted:
    """One candidate, fitted on one set of rows."""

    pipeline: Pipeline
    model: Model
    output: Output
    keys: tuple[Key, ...] = ()
    """Columns that the model reads as they were typed, ahead of the pipeline's."""

    def predict(self, table: Table) -> Prediction:
        scores = self.model.scores(keys_first(self.keys, table, self.pipeline.matrix(table)))
        return self.output.prediction(scores.astype(np.float64, copy=False))

    def express(self, table: GraphTable) -> Columns:
        x = self.pipeline.express(table)
        return self.output.express(
            self.model.express(joined(key_columns(table, self.keys), x) if self.keys else x)
        )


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

    def express(self, table: GraphTable) -> Columns:
        predictions = [fit.express(table) for fit in self.fits]
        if self.calibration:
            predictions = [self.calibration.express(prediction) for prediction in predictions]
        return weighted_sum(predictions, np.full(len(predictions), 1 / len(predictions)))

    def inexpressible(self) -> list[str]:
        """The class names of its steps and models that have no form in a graph."""
        steps = dict.fromkeys(type(step) for fit in self.fits for step in fit.pipeline.steps)
        models = dict.fromkeys(type(fit.model) for fit in self.fits)
        kinds = [kind for kind in steps if not expresses(kind, "transform")]
        return [kind.__name__ for kind in (*kinds, *(k for k in models if not expresses(k, "scores")))]


def stacker_inputs(output: Output, blend: Prediction, members: Sequence[Prediction]) -> tuple[Floats, Floats]:
    """A stacker's features (the blend, and how each member departs from it) and its starting scores."""
    start, *others = (
        to_scores(output.link, output.scale.forward(p) if output.scale else p) for p in (blend, *members)
    )
    features = np.hstack([start, *(scores - start for scores in others)])
    return np.clip(features, -_LARGEST_STACKED, _LARGEST_STACKED).astype(np.float32), start


@storable("stacker")
@dataclass(frozen=True)
class Stacker:
    """Learns a correction to the blend."""

    model: Model
    output: Output

    def predict(self, blend: Prediction, members: Sequence[Prediction]) -> Prediction:
        features, start = stacker_inputs(self.output, blend, members)
        return self.output.prediction(start + self.model.scores(features))

    def express(self, blend: Columns, members: Sequence[Columns]) -> Columns:
        scale, options = self.output.scale, (self.output.link, len(blend))
        start, *others = (
            (scale.express_forward(p) if scale else p).together(links.to_scores, options=options)
            for p in (blend, *members)
        )
        features = joined(start, *(scores.each(Tensor.__sub__, start, dtype=np.float64) for scores in others))
        scores = self.model.express(features.each(_stacked_feature, dtype=np.float64))
        return self.output.express(start.each(Tensor.__add__, scores, dtype=np.float64))


def _stacked_feature(x: Tensor) -> Tensor:
    return x.clip(-_LARGEST_STACKED, _LARGEST_STACKED).cast(np.float32)


@storable("ensemble")
@dataclass(frozen=True)
class Ensemble:
    members: tuple[Member, ...]
    weights: tuple[float, ...]
    calibration: Calibration | None
    stacker: Stacker | None

    def predict(self, table: Table) -> Prediction:
        """In bounded memory, through a compiled graph as far as the parts allow."""
        return self.runtime.predict(table)

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(replace(self))  # a copy, since a cycle would keep the compiled graph in memory

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "runtime"}

    def interpret(self, table: Table) -> Prediction:
        """In NumPy alone: the definition that the graph must match."""
        return self.combine([member.predict(table) for member in self.members])

    def combine(self, predictions: Sequence[Prediction]) -> Prediction:
        blend = np.average(predictions, axis=0, weights=self.weights)
        if self.calibration:
            blend = self.calibration.apply(blend)
        return self.stacker.predict(blend, predictions) if self.stacker else blend

    def express(self, table: GraphTable) -> Columns:
        predictions = [member.express(table) for member in self.members]
        blend = weighted_sum(predictions, np.divide(self.weights, sum(self.weights)))
        if self.calibration:
            blend = self.calibration.express(blend)
        return self.stacker.express(blend, predictions) if self.stacker else blend

    def inexpressible(self) -> list[str]:
        """Describes each part that has no form in a graph."""
        parts = [f"{kind} in member {m.name!r}" for m in self.members for kind in m.inexpressible()]
        if self.stacker and not expresses(type(self.stacker.model), "scores"):
            parts.append(f"{type(self.stacker.model).__name__} in the stacker")
        return parts
