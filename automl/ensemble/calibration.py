"""Fits the calibration of probabilities, or of ranking scores."""

import numpy as np

from automl.arrays import Prediction
from automl.features.sampling import spread
from automl.labels import Labels
from automl.links import to_prediction, to_scores
from automl.predictor.output import Calibration
from automl.validation.queries import centred

# Gaussian priors around "change nothing", which decide where rows are few.
_SLOPE_PRECISION = 2.0
_INTERCEPT_PRECISION = 10.0
# Positive, so that chance alone can never reverse a model's ranking.
_SLOPES = (0.2, 8.0)
_MOST_CELLS = 60_000
_LEAST_CORRELATION = 0.01


def fit_calibration(labels: Labels, prediction: Prediction) -> Calibration:
    return _of_scores(labels, prediction) if labels.is_relevance else _of_probabilities(labels, prediction)


def _of_scores(labels: Labels, prediction: Prediction) -> Calibration:
    """The line by which differences of score within a query best predict differences of relevance.

    Unlike standardising or ranking each query's scores, it needs no other row at prediction.
    """
    assert labels.queries is not None
    unit = float(labels.y.max()) or 1.0  # keeps the squares within range
    scores, y = (centred(values / unit, labels.queries) for values in (prediction[:, 0], labels.y))
    norms = float(np.linalg.norm(scores)), float(np.linalg.norm(y))
    slope = 1.0
    if all(norms):
        slope = max(float(scores @ y), _LEAST_CORRELATION * norms[0] * norms[1]) / norms[0] ** 2
    return Calibration(slope, labels.y.mean() - slope * prediction.mean(axis=0), "identity")


def _of_probabilities(labels: Labels, prediction: Prediction) -> Calibration:
    """Newton's method on the log loss."""
    rows = spread(len(labels), max(_MOST_CELLS // labels.n_outputs, 2000))
    labels, scores = labels.take(rows), to_scores("logit", prediction[rows].astype(np.float64))
    weight = labels.unit_weight[:, None]
    precision = np.r_[_SLOPE_PRECISION, np.full(labels.n_outputs, _INTERCEPT_PRECISION)]
    start = np.r_[1.0, np.zeros(labels.n_outputs)]
    theta = start.copy()
    for _ in range(20):
        p = to_prediction("logit", theta[0] * scores + theta[1:])
        errors, weighted = weight * (p - labels.matrix), weight * p
        centred = scores - np.einsum("ij,ij->i", p, scores)[:, None]
        hessian = np.diag(precision)
        hessian[0, 0] += (weighted * centred * scores).sum()
        hessian[0, 1:] = hessian[1:, 0] = np.einsum("ij,ij->j", weighted, centred)
        hessian[1:, 1:] += np.diag(weighted.sum(axis=0)) - weighted.T @ p
        gradient = np.r_[(errors * scores).sum(), errors.sum(axis=0)] + precision * (theta - start)
        step = np.linalg.solve(hessian, gradient)
        previous = theta
        theta = theta - step / max(1, 2 * abs(step[0]) / theta[0], np.abs(step).max())
        theta[0] = np.clip(theta[0], *_SLOPES)
        if np.abs(theta - previous).max() < 3e-3:
            break
    return Calibration(float(theta[0]), theta[1:])
