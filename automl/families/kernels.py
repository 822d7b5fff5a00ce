"""The fitted form that kernel ridge and support vector machines share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from automl.arrays import Floats, Ints
from automl.distances import chunks, squared_distances
from automl.families.base import Model
from automl.graph import Columns, Tensor, affine, algebra, links
from automl.graph.columns import merged
from automl.graph.plan import Call, Plan, padded
from automl.links import to_prediction
from automl.storable import storable

Kernel = Literal["laplace", "gaussian"]

_LARGEST_EXPONENT = 30
_LEAST_SQUARED = 1e-12
"""In prediction, a row that repeats a centre is this far from it, and not the root of rounding noise."""


def from_squared_distances(squared: Floats, kernel: Kernel, least: float = 0) -> Floats:
    """In place. The cap keeps float32 clear of denormal numbers, which are many times slower."""
    if least:
        np.maximum(squared, least, out=squared)
    exponent = np.sqrt(squared, out=squared) if kernel == "laplace" else squared
    np.clip(exponent, None, _LARGEST_EXPONENT, out=exponent)
    return np.exp(np.negative(exponent, out=exponent), out=exponent)


def kernel_values(
    points: Floats, centres: Floats, coefficients: Floats, kernel: Kernel, least: float = 0
) -> Floats:
    """The kernel of points and centres, times the coefficients."""
    return np.concatenate(
        [
            from_squared_distances(squared_distances(points[part], centres), kernel, least) @ coefficients
            for part in chunks(len(points), len(centres))
        ]
    )


def gram_matrix(points: Floats, kernel: Kernel) -> Floats:
    """Distances are taken in float64: a square root magnifies rounding between near-duplicate rows."""
    exact = points.astype(np.float64)
    squared = np.empty((len(points), len(points)), np.float32)
    for part in chunks(len(points), len(points)):
        squared[part] = squared_distances(exact[part], exact)
    return from_squared_distances(squared, kernel)


def normalised(metric: Floats, x: Floats, bandwidth: float) -> Floats:
    """Scaled so that the typical distance between two rows is 1 / bandwidth."""
    points = x[:300] @ metric
    typical = float(np.sqrt(squared_distances(points, points)).mean())
    return metric / (typical * bandwidth) if typical > 0 else metric


def _kernel_sums(plan: Plan, calls: list[Call], kernel: Kernel) -> Ints:
    points, coefficients = zip(*(call.state for call in calls), strict=True)
    squared = algebra.squared_distances(plan, calls, points)
    if kernel == "laplace":
        exponent = squared.clip(_LEAST_SQUARED, _LARGEST_EXPONENT**2).op("Sqrt")
    else:
        exponent = squared.clip(_LEAST_SQUARED, _LARGEST_EXPONENT)
    return plan.unstacked((-exponent).op("Exp").multiplied_by(padded(coefficients)), calls)


def _sharpened(values: Tensor, sharpness: Tensor, n_outputs: int) -> Tensor:
    return links.to_prediction(values * sharpness, "logit", n_outputs)


@storable("kernel")
@dataclass(frozen=True)
class KernelModel(Model):
    kernel: Kernel
    centres: Floats
    metric: Floats
    """Rows are multiplied by this before distances are taken."""
    coefficients: Floats
    intercept: Floats
    sharpness: float
    """Brings class scores near the log-odds scale; calibration does the rest. Zero for regression."""

    @cached_property
    def _points(self) -> Floats:
        return self.centres.astype(np.float64) @ self.metric

    def scores(self, x: Floats) -> Floats:
        points, coefficients = x.astype(np.float64) @ self.metric, self.coefficients.astype(np.float64)
        return self.finish(kernel_values(points, self._points, coefficients, self.kernel, _LEAST_SQUARED))

    def express(self, x: Columns) -> Columns:
        points, n_outputs = self._points, len(self.intercept)
        # With no centre in use, one of no weight keeps the shapes whole.
        state = (points, self.coefficients.T) if len(points) else (self.metric[:1], np.zeros((n_outputs, 1)))
        sums = merged(
            _kernel_sums, [affine(x, self.metric)], state, n_outputs, (self.kernel,), state[0].shape
        )
        values = sums.each(Tensor.__add__, self.intercept, dtype=np.float64)
        return values.together(_sharpened, self.sharpness, options=(n_outputs,)) if self.sharpness else values

    def finish(self, sums: Floats) -> Floats:
        values = sums + self.intercept
        return to_prediction("logit", self.sharpness * values) if self.sharpness else values
