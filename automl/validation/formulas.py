"""Metrics of probabilities and of values. Each is NaN where the rows leave it undefined."""

import math

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.validation.decision import class_probability


def _mean(values: Floats, weight: Floats | None) -> float:
    return float(values.mean() if weight is None else (values * weight).sum() / weight.sum())


def mass_by_score(is_positive: Array, score: Floats, weight: Floats | None) -> tuple[Floats, Floats]:
    """The weight of positive and of negative rows at each distinct score, highest first."""
    order = np.argsort(score)[::-1]
    ordered = score[order]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    mass = np.ones(len(score)) if weight is None else weight[order].astype(np.float64)
    positive = mass * is_positive[order]
    return np.add.reduceat(positive, starts), np.add.reduceat(mass - positive, starts)


def _binary_auc(is_positive: Array, score: Floats, weight: Floats | None) -> float:
    positive, negative = mass_by_score(is_positive, score, weight)
    ranked_above = positive.cumsum() - positive / 2
    return float((ranked_above * negative).sum() / (positive.sum() * negative.sum()))


def roc_auc(y: Ints, prediction: Prediction, weight: Floats | None) -> float:
    """Multiclass: each class against the rest, averaged over the classes that these rows hold."""
    if prediction.shape[1] == 1:
        return _binary_auc(y == 1, prediction[:, 0], weight)
    present = np.flatnonzero(np.bincount(y, weight))
    return float(np.mean([_binary_auc(y == code, prediction[:, code], weight) for code in present]))


def average_precision(code: int, y: Ints, prediction: Prediction, weight: Floats | None) -> float:
    positive, negative = mass_by_score(y == code, class_probability(prediction, code), weight)
    precision = positive.cumsum() / (positive + negative).cumsum()
    return float((precision * positive)[positive > 0].sum() / positive.sum())


def log_loss(y: Ints, prediction: Prediction, weight: Floats | None) -> float:
    if prediction.shape[1] == 1:
        of_truth = np.where(y == 1, class_probability(prediction, 1), class_probability(prediction, 0))
    else:
        of_truth = prediction[np.arange(len(y)), y].astype(np.float64)
    return _mean(-np.log(np.maximum(of_truth, np.finfo(prediction.dtype).eps)), weight)


def indicators(y: Ints, n_outputs: int) -> Array:
    """The perfect prediction of these classes."""
    return y[:, None] == (1 if n_outputs == 1 else np.arange(n_outputs))


def brier(y: Ints, prediction: Prediction, weight: Floats | None) -> float:
    error = prediction.astype(np.float64) - indicators(y, prediction.shape[1])
    return _mean((error**2).sum(axis=1), weight)


def _root_mean_square(values: Floats, weight: Floats | None) -> float:
    unit = float(np.abs(values).max()) or 1.0  # Squares of extreme values would overflow or vanish.
    return unit * math.sqrt(_mean((values / unit) ** 2, weight))


def rmse(y: Floats, prediction: Prediction, weight: Floats | None) -> float:
    return _root_mean_square(y - prediction[:, 0], weight)


def mse(y: Floats, prediction: Prediction, weight: Floats | None) -> float:
    return _mean((y - prediction[:, 0]) ** 2, weight)


def rmsle(y: Floats, prediction: Prediction, weight: Floats | None) -> float:
    return rmse(np.log1p(y), np.log1p(prediction), weight)


def msle(y: Floats, prediction: Prediction, weight: Floats | None) -> float:
    return rmsle(y, prediction, weight) ** 2


def r2(y: Floats, prediction: Prediction, weight: Floats | None) -> float:
    spread = _root_mean_square(y - _mean(y, weight), weight)
    if spread == 0 or y.min() == y.max():
        return math.nan
    return float(1 - np.square(rmse(y, prediction, weight) / spread))


def mae(y: Floats, prediction: Prediction, weight: Floats | None) -> float:
    return _mean(np.abs(y - prediction[:, 0]), weight)


def mape(y: Floats, prediction: Prediction, weight: Floats | None) -> float:
    return _mean(np.abs((y - prediction[:, 0]) / y), weight)


def pinball(quantile: float, y: Floats, prediction: Prediction, weight: Floats | None) -> float:
    shortfall = y - prediction[:, 0]
    return _mean(np.maximum(quantile * shortfall, (quantile - 1) * shortfall), weight)


def poisson_deviance(y: Floats, prediction: Prediction, weight: Floats | None) -> float:
    rate = prediction[:, 0]
    return 2 * _mean(y * np.log(np.where(y > 0, y / rate, 1)) - y + rate, weight)
