"""Conversions between raw scores and predictions."""

from typing import Literal

import numpy as np

from automl.arrays import Floats, Prediction

Link = Literal["identity", "log", "logit"]

LARGEST_EXPONENT = 60.0
SMALLEST_PROBABILITY = 1e-7


def to_prediction(link: Link, scores: Floats) -> Prediction:
    if link == "identity":
        return scores
    if link == "log":
        return np.exp(np.minimum(scores, LARGEST_EXPONENT))
    if scores.shape[1] == 1:
        return 1 / (1 + np.exp(np.minimum(-scores, LARGEST_EXPONENT)))
    # The floor keeps float32 clear of denormal numbers, which are many times slower.
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -LARGEST_EXPONENT))
    return odds / odds.sum(axis=1, keepdims=True)


def to_scores(link: Link, prediction: Prediction) -> Floats:
    if link == "identity":
        return prediction
    scores = np.log(np.maximum(prediction, SMALLEST_PROBABILITY))
    if link == "logit" and prediction.shape[1] == 1:
        return scores - np.log(np.maximum(1 - prediction, SMALLEST_PROBABILITY))
    return scores
