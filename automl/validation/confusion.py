"""Label metrics, as functions of a confusion matrix.

A matrix is indexed [true class, predicted class, ...]. Further axes hold a batch of matrices, so that
every threshold is scored at once.
"""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from automl.arrays import Floats, Ints

Formula: TypeAlias = Callable[[Floats], Floats]
"""From a matrix to a score, or to a score per class."""


def confusion_matrix(y: Ints, labels: Ints, weight: Floats | None, n_classes: int) -> Floats:
    cells = y.astype(np.intp, copy=False) * n_classes + labels
    return np.bincount(cells, weight, n_classes**2).reshape(n_classes, n_classes).astype(np.float64)


def _hits(matrix: Floats) -> Floats:
    return np.einsum("ii...->i...", matrix)


def _actual(matrix: Floats) -> Floats:
    return matrix.sum(axis=1)


def _predicted(matrix: Floats) -> Floats:
    return matrix.sum(axis=0)


def _ratio(above: Floats, below: Floats) -> Floats:
    """Zero where there is nothing to divide by, as in scikit-learn."""
    return np.divide(above, below, out=np.zeros(np.shape(above)), where=below > 0)


def _mean(per_class: Floats, weight: Floats) -> Floats:
    return _ratio((per_class * weight).sum(axis=0), weight.sum(axis=0))


def precision(matrix: Floats) -> Floats:
    return _ratio(_hits(matrix), _predicted(matrix))


def recall(matrix: Floats) -> Floats:
    return _ratio(_hits(matrix), _actual(matrix))


def f1(matrix: Floats) -> Floats:
    return _ratio(2 * _hits(matrix), _actual(matrix) + _predicted(matrix))


def macro(per_class: Formula, matrix: Floats) -> Floats:
    return _mean(per_class(matrix), np.sign(_actual(matrix) + _predicted(matrix)))


def weighted(per_class: Formula, matrix: Floats) -> Floats:
    return _mean(per_class(matrix), _actual(matrix))


def accuracy(matrix: Floats) -> Floats:
    return _ratio(_hits(matrix).sum(axis=0), matrix.sum(axis=(0, 1)))


def balanced_accuracy(matrix: Floats) -> Floats:
    return _mean(recall(matrix), np.sign(_actual(matrix)))


def mcc(matrix: Floats) -> Floats:
    shares = matrix / matrix.sum(axis=(0, 1))
    actual, predicted = _actual(shares), _predicted(shares)
    covariance = _hits(shares).sum(axis=0) - (actual * predicted).sum(axis=0)
    variances = (1 - (actual**2).sum(axis=0)) * (1 - (predicted**2).sum(axis=0))
    # With one class predicted the variance is zero but for rounding.
    return _ratio(covariance, np.sqrt(np.where(variances > 1e-15, variances, 0)))


def kappa(power: Literal[0, 1, 2], ranks: tuple[int, ...], matrix: Floats) -> Floats:
    """Cohen's kappa, where a mistake costs the distance between the two ranks to this power."""
    distance = np.abs(np.subtract.outer(ranks, ranks))
    cost = np.sign(distance) * distance**power
    observed = np.einsum("ij,ij...->...", cost, matrix)
    by_chance = np.einsum("ij,i...,j...->...", cost, _actual(matrix), _predicted(matrix))
    return 1 - observed * matrix.sum(axis=(0, 1)) / by_chance
