"""Kernel ridge regression with a learned metric (a recursive feature machine).

Each pass fits a Laplace kernel, then stretches the space along the directions in which the fit
changes most. The metric is learned on a sample. The final fit is exact on small tables, and
uses all rows against a sample of centres on larger ones.
"""

import numpy as np

from automl.arrays import Floats
from automl.distances import chunks, squared_distances
from automl.families.base import Family, Path, Shape, Snapshots, TrainingSet, Watch
from automl.families.kernels import (
    KernelModel,
    from_squared_distances,
    gram_matrix,
    kernel_values,
    normalised,
)
from automl.labels import Labels
from automl.settings import Settings

_RIDGES = (1.0, 0.15, 0.02, 0.002)
_METRIC_ROWS = 1500
_FEWEST_CENTRES = 300
# An exact fit on this many rows per centre costs no more than the approximation.
_EXACT_ROWS_PER_CENTRE = 2


def _targets(labels: Labels) -> Floats:
    return labels.matrix - labels.mean.astype(np.float32)


def _solve(matrix: Floats, right: Floats) -> Floats:
    """From the upper triangle, which is overwritten. The transpose has the layout that LAPACK wants."""
    from scipy.linalg import cho_factor, cho_solve

    factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False).astype(np.float32)


def _exact(gram: Floats, labels: Labels, ridge: float) -> Floats:
    matrix = gram.copy()
    matrix.flat[:: len(gram) + 1] += ridge / np.clip(labels.unit_weight, 1e-6, 2)
    return _solve(matrix, _targets(labels))


def _approximate(points: Floats, n_centres: int, labels: Labels) -> list[Floats]:
    """Least squares of all rows on their kernel with the first `n_centres`, for each ridge."""
    from scipy.linalg.blas import dsyrk

    centres, targets = points[:n_centres], _targets(labels)
    normal, right = np.zeros((n_centres, n_centres), order="F"), np.zeros((n_centres, labels.n_outputs))
    for part in chunks(len(points), n_centres):
        root = np.sqrt(labels.unit_weight[part, None])
        kernel = from_squared_distances(squared_distances(points[part], centres), "laplace") * root
        kernel = kernel.astype(np.float64)
        normal = dsyrk(1.0, kernel.T, 1.0, normal, lower=True, overwrite_c=True)
        right += kernel.T @ (targets[part] * root)
    gram = gram_matrix(centres, "laplace") + 1e-3 * np.eye(n_centres)
    return [_solve(normal.T + ridge * gram, right) for ridge in _RIDGES]


def _fits(x: Floats, metric: Floats, labels: Labels, n_centres: int) -> list[KernelModel]:
    """A model per ridge."""
    if len(x) <= _EXACT_ROWS_PER_CENTRE * n_centres:
        gram = gram_matrix(x @ metric, "laplace")
        centres, solutions = x, [_exact(gram, labels, ridge) for ridge in _RIDGES]
    else:
        centres, solutions = x[:n_centres].copy(), _approximate(x @ metric, n_centres, labels)
    intercept, sharpness = (labels.mean, 0.0) if labels.is_regression else (labels.mean - 0.5, 5.0)
    return [KernelModel("laplace", centres, metric, solution, intercept, sharpness) for solution in solutions]


def _relearned(metric: Floats, x: Floats, labels: Labels, parameters: Settings) -> Floats:
    """A root of the average outer product of a fit's gradients, in the original coordinates."""
    points = x @ metric
    gram = gram_matrix(points, "laplace")
    distances = -np.log(gram)
    pull = np.where(distances > 1e-3, gram / np.maximum(distances, 1e-3), 0)
    outer = np.zeros((len(metric), len(metric)))
    for column in _exact(gram, labels, parameters["metric_ridge"]).T:
        slopes = (pull @ (column[:, None] * points) - (pull @ column)[:, None] * points) @ metric.T
        outer += slopes.T @ slopes
    values, vectors = np.linalg.eigh(np.diag(outer.diagonal()) if parameters["diagonal"] else outer)
    if values[-1] <= 0:
        return metric
    return (vectors * np.maximum(values / values[-1], 1e-12) ** parameters["metric_power"]).astype(np.float32)


def _metric_rows(rows: int, parameters: Settings) -> int:
    return min(rows, max(_METRIC_ROWS, parameters["centres"]))


class KernelRidge(Family):
    name = "kernel_ridge"
    follows_objective = False

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        order = np.random.default_rng(data.seed).permutation(len(data.x))
        x, labels = data.x[order], data.labels.take(order)
        sample = slice(_metric_rows(len(x), parameters))
        metric: Floats = np.eye(x.shape[1], dtype=np.float32)
        path = Snapshots()
        passes = (watch.last - 1) // len(_RIDGES) if watch.last else parameters["passes"]
        for number in range(passes + 1):
            if number:
                metric = _relearned(metric, x[sample], labels.take(sample), parameters)
            metric = normalised(metric, x, parameters["bandwidth"])
            last = number == passes or watch.out_of_time()
            # On a small table every pass is cheap enough to be a stop on the path.
            if last or len(x) <= _METRIC_ROWS:
                models = _fits(x, metric, labels, parameters["centres"])
                coefficients = np.hstack([model.coefficients for model in models])
                sums = kernel_values(watch.x @ metric, models[0].centres @ metric, coefficients, "laplace")
                for index, (model, part) in enumerate(zip(models, np.hsplit(sums, len(models)), strict=True)):
                    position = number * len(_RIDGES) + index + 1
                    if position <= (watch.last or position):
                        path.add(position, model, watch, model.finish(part))
            if last:
                break
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        rows, columns, centres = shape.rows, shape.columns, parameters["centres"]
        sample = _metric_rows(rows, parameters)
        learning = sample**2 * (1.5e-8 + 4e-11 * columns * (2 + shape.outputs) + 6e-12 * sample)
        learning += 4e-10 * columns**3 + 1e-10 * sample * columns**2 * shape.outputs
        if rows <= _EXACT_ROWS_PER_CENTRE * centres:
            final = rows**2 * (1.5e-8 + 1e-10 * columns + 2e-11 * rows)
        else:
            final = rows * centres * (7e-9 + 4e-11 * columns + 2e-11 * centres) + 4e-11 * centres**3
        finals = parameters["passes"] + 1 if rows <= _METRIC_ROWS else 1
        return 0.005 + parameters["passes"] * learning + finals * (final + 5e-11 * rows * columns**2)

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        while self.cost(shape, parameters) > seconds and parameters["centres"] > _FEWEST_CENTRES:
            parameters = {**parameters, "centres": int(parameters["centres"] * 0.9)}
        return parameters
