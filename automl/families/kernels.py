"""The fitted form that kernel ridge and support vector machines share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from automl.arrays import Floats
from automl.distances import chunks, squared_distances
from automl.families.base import Model
from automl.links import to_prediction
from automl.storable import storable

Kernel = Literal["laplace", "gaussian"]


def from_squared_distances(squared: Floats, kernel: Kernel) -> Floats:
    """In place. The cap keeps float32 clear of denormal numbers, which are many times slower."""
    exponent = np.sqrt(squared, out=squared) if kernel == "laplace" else squared
    np.clip(exponent, None, 30, out=exponent)
    return np.exp(np.negative(exponent, out=exponent), out=exponent)


def kernel_values(points: Floats, centres: Floats, coefficients: Floats, kernel: Kernel) -> Floats:
    """The kernel of points and centres, times the coefficients."""
    return np.concatenate(
        [
            from_squared_distances(squared_distances(points[part], centres), kernel) @ coefficients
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
        return self.finish(kernel_values(points, self._points, coefficients, self.kernel))

    def finish(self, sums: Floats) -> Floats:
        values = sums + self.intercept
        return to_prediction("logit", self.sharpness * values) if self.sharpness else values
