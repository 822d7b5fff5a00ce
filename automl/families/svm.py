"""Support vector machines with a Gaussian kernel: exact on small tables, approximated on large ones."""

import warnings
from typing import Any

import numpy as np

from automl.arrays import Floats
from automl.families.base import Family, Path, Shape, Snapshots, TrainingSet, Watch
from automl.families.kernels import KernelModel, gram_matrix, kernel_values, normalised
from automl.labels import Labels
from automl.settings import Settings

_EXACT_ROWS = 4000
_EPSILON = 0.05
_COSTS = (0.1, 1.0, 8.0)


def _exact(gram: Floats, target: Floats, labels: Labels, cost: float) -> tuple[Floats, float]:
    from sklearn.svm import SVC, SVR

    options: dict[str, Any] = {"kernel": "precomputed", "C": cost, "tol": 0.01, "max_iter": 20 * len(gram)}
    machine = SVR(epsilon=_EPSILON, **options) if labels.is_regression else SVC(**options)
    machine.fit(gram, target, labels.unit_weight)
    coefficients = np.zeros(len(gram))
    coefficients[machine.support_] = machine.dual_coef_[0]
    return coefficients, machine.intercept_[0]


def _approximate(features: Floats, target: Floats, labels: Labels, cost: float) -> tuple[Floats, float]:
    from sklearn.svm import LinearSVC, LinearSVR

    options: dict[str, Any] = {"C": cost, "dual": True, "tol": 0.1, "max_iter": 40, "random_state": 0}
    machine = LinearSVR(epsilon=_EPSILON, **options) if labels.is_regression else LinearSVC(**options)
    machine.fit(features, target, labels.unit_weight)
    return machine.coef_.ravel(), machine.intercept_[0]


class SupportVectors(Family):
    name = "svm"
    follows_objective = False
    copies = 30

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        from sklearn.exceptions import ConvergenceWarning

        order = np.random.default_rng(data.seed).permutation(len(data.x))
        x, labels = data.x[order], data.labels.take(order)
        metric = normalised(np.eye(x.shape[1], dtype=np.float32), x, parameters["bandwidth"])
        exact = len(x) <= _EXACT_ROWS
        centres = x if exact else x[: parameters["centres"]].copy()
        inputs: Floats = gram_matrix(centres @ metric, "gaussian").astype(np.float64)
        if not exact:
            # Nystroem features: their inner products approximate the kernel.
            values, vectors = np.linalg.eigh(inputs)
            whitening = vectors[:, values > 1e-4] / np.sqrt(values[values > 1e-4])
            inputs = kernel_values(x @ metric, centres @ metric, whitening, "gaussian")
        path = Snapshots()
        for position, cost in enumerate(_COSTS, 1):
            coefficients, intercept = (
                np.zeros((inputs.shape[1], labels.n_outputs)),
                -np.ones(labels.n_outputs),
            )
            for output, target in enumerate(labels.matrix.T):  # one class against the rest
                if target.min() < target.max() and not (path.models and watch.out_of_time()):
                    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                        solution = (_exact if exact else _approximate)(
                            inputs, target, labels, cost * parameters["cost"]
                        )
                    coefficients[:, output], intercept[output] = solution
            if path.models and watch.out_of_time():
                break
            coefficients = coefficients if exact else whitening @ coefficients
            used = coefficients.any(axis=1)
            sharpness = 0.0 if labels.is_regression else 2.0
            model = KernelModel("gaussian", centres[used], metric, coefficients[used], intercept, sharpness)
            if not path.add(position, model, watch):
                break
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        if shape.rows <= _EXACT_ROWS:
            return 0.005 + shape.rows**2 * (1.5e-8 + 1e-10 * shape.columns + 5e-8 * shape.outputs)
        centres = parameters["centres"]
        return 4e-10 * centres**3 + shape.rows * centres * (
            5e-11 * (centres + shape.columns) + 3e-7 * shape.outputs
        )
