"""Kernel ridge regression with a learned metric (a recursive feature machine).

Each pass fits a Laplace kernel, then stretches the space along the directions in which the fit
changes most. The metric is learned on a sample. The final fit is exact on small tables, and
uses all rows against a sample of centres on larger ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl.arrays import Floats
from automl.distances import chunks, squared_distances
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.labels import Labels
from automl.links import to_prediction
from automl.settings import Settings
from automl.storable import storable

_RIDGES = (3.0, 0.5, 0.07, 0.01)
_METRIC_ROWS = 1500
_FEWEST_CENTRES = 300
# An exact fit on this many rows per centre costs no more than the approximation.
_EXACT_ROWS_PER_CENTRE = 2
# Brings fitted class indicators near the log-odds scale; calibration does the rest.
_SHARPNESS = 5.0


def laplace(rows: Floats, centres: Floats) -> Floats:
    kernel = squared_distances(rows, centres)
    np.sqrt(kernel, out=kernel)
    np.clip(kernel, None, 40, out=kernel)
    return np.exp(np.negative(kernel, out=kernel), out=kernel)


@storable("kernel")
@dataclass(frozen=True)
class KernelModel(Model):
    centres: Floats
    metric: Floats
    """Rows are multiplied by this before distances are taken."""
    coefficients: Floats
    intercept: Floats
    is_regression: bool

    @cached_property
    def _points(self) -> Floats:
        return self.centres.astype(np.float64) @ self.metric

    def scores(self, x: Floats) -> Floats:
        points = x.astype(np.float64) @ self.metric
        return self.finish(_evaluate(points, self._points, self.coefficients.astype(np.float64)))

    def finish(self, sums: Floats) -> Floats:
        values = sums + self.intercept
        if self.is_regression:
            return values
        return to_prediction("logit", _SHARPNESS * (values - 0.5))


def _evaluate(points: Floats, centres: Floats, coefficients: Floats) -> Floats:
    parts = chunks(len(points), len(centres))
    return np.concatenate([laplace(points[part], centres) @ coefficients for part in parts])


def _solve(matrix: Floats, right: Floats) -> Floats:
    """For a symmetric matrix, which is overwritten. Its transpose has the layout that LAPACK wants."""
    from scipy.linalg import cho_factor, cho_solve

    factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False)


def _gram(points: Floats) -> Floats:
    """In float64 first: the square root magnifies rounding between near-duplicate rows."""
    exact = points.astype(np.float64)
    gram = np.empty((len(points), len(points)), np.float32)
    for part in chunks(len(points), len(points)):
        gram[part] = squared_distances(exact[part], exact)
    np.sqrt(gram, out=gram)
    np.clip(gram, None, 40, out=gram)
    return np.exp(np.negative(gram, out=gram), out=gram)


def _exact(gram: Floats, targets: Floats, weight: Floats, ridge: float) -> Floats:
    matrix = gram.copy()
    matrix.flat[:: len(gram) + 1] += ridge / np.clip(weight, 1e-6, 10)
    return _solve(matrix, targets)


def _approximate(points: Floats, n_centres: int, targets: Floats, weight: Floats) -> Iterator[Floats]:
    """Least squares of all rows on the kernel of the first `n_centres`, for each ridge."""
    from scipy.linalg.blas import dsyrk

    centres = points[:n_centres]
    normal, right = np.zeros((n_centres, n_centres), order="F"), np.zeros((n_centres, targets.shape[1]))
    for part in chunks(len(points), n_centres):
        root = np.sqrt(weight[part, None])
        kernel = (laplace(points[part], centres) * root).astype(np.float64)
        normal = dsyrk(1.0, kernel.T, 1.0, normal, lower=True, overwrite_c=True)
        right += kernel.T @ (targets[part] * root)
    gram = _gram(centres) + 1e-3 * np.eye(n_centres)
    return (_solve(normal.T + ridge * gram, right) for ridge in _RIDGES)


def _relearned(metric: Floats, points: Floats, gram: Floats, coefficients: Floats, power: float) -> Floats:
    """A root of the fit's average gradient outer product, in the original coordinates."""
    distances = -np.log(gram)
    pull = np.where(distances > 1e-3, gram / np.maximum(distances, 1e-3), 0)
    outer = np.zeros((len(metric), len(metric)))
    for column in coefficients.T:
        slopes = (pull @ (column[:, None] * points) - (pull @ column)[:, None] * points) @ metric.T
        outer += slopes.T @ slopes
    values, vectors = np.linalg.eigh(outer)
    if values[-1] <= 0:
        return metric
    return (vectors * np.maximum(values / values[-1], 1e-12) ** power).astype(np.float32)


def _normalised(metric: Floats, x: Floats, bandwidth: float) -> Floats:
    """Scaled so that the typical distance between two rows is 1 / bandwidth."""
    points = x[:300] @ metric
    typical = float(np.sqrt(squared_distances(points, points)).mean())
    return metric / (typical * bandwidth) if typical > 0 else metric


class KernelRidge(Family):
    name = "kernel_ridge"
    follows_objective = False

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        order = np.random.default_rng(data.seed).permutation(len(data.x))
        x, labels = data.x[order], data.labels.take(order)
        targets, weight = labels.matrix - labels.mean.astype(np.float32), labels.unit_weight
        sample = slice(_metric_rows(len(x), parameters))
        metric: Floats = np.eye(x.shape[1], dtype=np.float32)
        path = Snapshots()
        for number in range(parameters["passes"] + 1):
            metric = _normalised(metric, x, parameters["bandwidth"])
            last = number == parameters["passes"] or watch.out_of_time()
            if last or len(x) <= _METRIC_ROWS:
                models = self._fits(x, metric, targets, labels, parameters["centres"])
                coefficients = np.hstack([model.coefficients for model in models])
                sums = _evaluate(watch.x @ metric, models[0].centres @ metric, coefficients)
                for index, (model, part) in enumerate(zip(models, np.hsplit(sums, len(models)), strict=True)):
                    path.add(number * len(_RIDGES) + index + 1, model, watch, model.finish(part))
            if last:
                break
            points = x[sample] @ metric
            gram = _gram(points)
            coefficients = _exact(gram, targets[sample], weight[sample], parameters["metric_ridge"])
            metric = _relearned(metric, points, gram, coefficients, parameters["metric_power"])
        return path

    def _fits(
        self, x: Floats, metric: Floats, targets: Floats, labels: Labels, most: int
    ) -> list[KernelModel]:
        points, weight = x @ metric, labels.unit_weight
        if len(x) <= _EXACT_ROWS_PER_CENTRE * most:
            gram = _gram(points)
            solutions = (_exact(gram, targets, weight, ridge) for ridge in _RIDGES)
        else:
            x, solutions = x[:most].copy(), _approximate(points, most, targets, weight)  # type: ignore[assignment]
        return [
            KernelModel(x, metric, solution.astype(np.float32), labels.mean, labels.is_regression)
            for solution in solutions
        ]

    def cost(self, shape: Shape, parameters: Settings) -> float:
        rows, columns, centres = shape.rows, shape.columns, parameters["centres"]
        sample = _metric_rows(rows, parameters)
        learning = sample**2 * (1e-8 + 5e-11 * columns * (1 + shape.outputs) + 8e-12 * sample)
        learning += 4e-10 * columns**3 + 1e-10 * sample * columns**2 * shape.outputs
        if rows <= _EXACT_ROWS_PER_CENTRE * centres:
            final = rows**2 * (1.5e-8 + 1e-10 * columns + 3e-11 * rows)
        else:
            final = rows * centres * (1e-8 + 5e-11 * columns + 3e-11 * centres) + 7e-11 * centres**3
        finals = parameters["passes"] + 1 if rows <= _METRIC_ROWS else 1
        return 0.005 + parameters["passes"] * learning + finals * (final + 5e-11 * rows * columns**2)

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        while self.cost(shape, parameters) > seconds and parameters["centres"] > _FEWEST_CENTRES:
            parameters = {**parameters, "centres": int(parameters["centres"] * 0.9)}
        return parameters


def _metric_rows(rows: int, parameters: Settings) -> int:
    return min(rows, max(_METRIC_ROWS, parameters["centres"]))
