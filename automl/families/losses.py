"""The objectives as smooth functions of raw scores, for the families trained by gradient."""

import numpy as np

from automl.arrays import Floats
from automl.labels import Labels
from automl.links import to_prediction

# The quantile loss is rounded off within this distance of its kink, on a target of unit spread.
_KINK = 0.02


def gradient(labels: Labels, scores: Floats, targets: Floats) -> Floats:
    """Of each row's loss with respect to its scores. `targets` are rows of `labels.matrix`."""
    errors = to_prediction(labels.link, scores) - targets
    if labels.objective.loss == "quantile":
        return errors / (2 * np.hypot(errors, _KINK)) + (0.5 - labels.objective.quantile)
    return errors


def row_losses(labels: Labels, scores: Floats, targets: Floats) -> Floats:
    """The function whose gradient `gradient` is."""
    if labels.link == "logit":
        if scores.shape[1] == 1:
            softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
            return (softplus - targets * scores)[:, 0]
        shifted = scores - scores.max(axis=1, keepdims=True)
        return np.log(np.exp(shifted).sum(axis=1)) - np.einsum("ij,ij->i", shifted, targets)
    if labels.link == "log":
        return (to_prediction("log", scores) - targets * scores)[:, 0]
    errors = (scores - targets)[:, 0]
    if labels.objective.loss == "quantile":
        return np.hypot(errors, _KINK) / 2 + (0.5 - labels.objective.quantile) * errors
    return errors**2 / 2
