"""From a model's scores back to the scale on which members are blended."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from automl.arrays import Floats, Prediction
from automl.graph import Columns, Tensor, links
from automl.labels import Labels
from automl.links import Link, to_prediction, to_scores
from automl.storable import storable


@storable("target_scale")
@dataclass(frozen=True)
class TargetScale:
    """Gives a regression target unit spread, after a root or logarithm if the recipe asks."""

    transform: str
    unit: float
    centre: float = 0.0
    width: float = 1.0
    ceiling: float = 0.0
    """Bounds a logarithm before it is undone."""
    shift: float = 0.0

    @classmethod
    def fit(cls, labels: Labels, transform: str) -> Self:
        unit = float(np.abs(labels.y).max()) or 1.0  # keeps the squares below within range
        y = labels.y / unit
        scale = cls(transform, unit, shift=0.0 if y.min() > 0 else float(np.abs(y).mean()) / 20 + 1e-12)
        values = scale.forward(labels.y)
        if labels.link == "log":
            return replace(scale, width=float(values.mean()) or 1.0)
        width = float(values.std())
        return replace(
            scale, centre=float(values.mean()), width=width or 1.0, ceiling=float(values.max()) + 2
        )

    def forward(self, y: Floats) -> Floats:
        y = y / self.unit
        if self.transform != "none":
            y = np.log(y + self.shift) if self.transform == "log" else np.sqrt(y)
        return (y - self.centre) / self.width

    def inverse(self, values: Floats) -> Floats:
        y = values.astype(np.float64) * self.width + self.centre
        if self.transform == "log":
            y = np.exp(np.minimum(y, self.ceiling)) - self.shift
        elif self.transform == "sqrt":
            y = np.maximum(y, 0) ** 2
        return y * self.unit

    def express_forward(self, y: Columns) -> Columns:
        constants = self.unit, self.shift, self.centre, self.width
        return y.each(_forward, *constants, dtype=np.float64, options=(self.transform,))

    def express_inverse(self, values: Columns) -> Columns:
        constants = self.unit, self.shift, self.centre, self.width, self.ceiling
        return values.each(_inverse, *constants, dtype=np.float64, options=(self.transform,))


def _forward(y: Tensor, unit: Tensor, shift: Tensor, centre: Tensor, width: Tensor, transform: str) -> Tensor:
    y /= unit
    if transform != "none":
        y = (y + shift).op("Log") if transform == "log" else y.op("Sqrt")
    return (y - centre) / width


def _inverse(
    values: Tensor,
    unit: Tensor,
    shift: Tensor,
    centre: Tensor,
    width: Tensor,
    ceiling: Tensor,
    transform: str,
) -> Tensor:
    y = values * width + centre
    if transform == "log":
        y = y.op("Min", ceiling).op("Exp") - shift
    elif transform == "sqrt":
        y = y.clip(0) * y
    return y * unit


@storable("calibration")
@dataclass(frozen=True)
class Calibration:
    """A slope and per-class intercepts on the log odds, or on ranking scores."""

    slope: float
    intercept: Floats
    link: Link = "logit"

    def apply(self, prediction: Prediction) -> Prediction:
        scores = self.slope * to_scores(self.link, prediction) + self.intercept.astype(prediction.dtype)
        return to_prediction(self.link, scores)

    def express(self, prediction: Columns) -> Columns:
        return prediction.together(
            _calibrated, self.slope, self.intercept, options=(self.link, len(prediction))
        )


def _calibrated(prediction: Tensor, slope: Tensor, intercept: Tensor, link: Link, n_outputs: int) -> Tensor:
    scores = links.to_scores(prediction, link, n_outputs) * slope + intercept
    return links.to_prediction(scores, link, n_outputs)


@storable("output")
@dataclass(frozen=True)
class Output:
    link: Link
    scale: TargetScale | None = None
    unweighting: Calibration | None = None
    """Undoes class weights, so that every member speaks of the real class shares."""

    def prediction(self, scores: Floats) -> Prediction:
        prediction = to_prediction(self.link, scores)
        if self.unweighting:
            return self.unweighting.apply(prediction)
        return self.scale.inverse(prediction) if self.scale else prediction

    def express(self, scores: Columns) -> Columns:
        prediction = scores.together(links.to_prediction, options=(self.link, len(scores)))
        if self.unweighting:
            return self.unweighting.express(prediction)
        return self.scale.express_inverse(prediction) if self.scale else prediction


def training_target(labels: Labels, transform: str = "none", balanced: bool = False) -> tuple[Labels, Output]:
    """The labels that a family should train on, and the way back from its scores."""
    if labels.is_regression:
        weight = labels.unit_weight / np.abs(labels.y) if labels.objective.relative else labels.weight
        scale = TargetScale.fit(labels, transform)
        trained = replace(labels, y=scale.forward(labels.y), weight=_normalised(weight))
        return trained, Output(labels.link, scale)
    if not balanced:
        return replace(labels, weight=_normalised(labels.weight)), Output(labels.link)
    shares = labels.mean if labels.n_outputs > 1 else np.r_[1 - labels.mean, labels.mean]
    trained = replace(labels, weight=_normalised(labels.unit_weight / shares[labels.y]))
    return trained, Output(
        labels.link, unweighting=Calibration(1.0, to_scores("logit", labels.mean[None])[0])
    )


def _normalised(weight: Floats | None) -> Floats | None:
    """A mean of one, so that penalties and leaf sizes mean the same whatever the weights' unit."""
    return None if weight is None else weight / weight.mean()
