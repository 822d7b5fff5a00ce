"""The conversions of `automl.links`, on tensors of shape (calls, outputs, rows)."""

from automl.graph.tensors import Tensor
from automl.links import LARGEST_EXPONENT, SMALLEST_PROBABILITY, Link


def to_prediction(scores: Tensor, link: Link, n_outputs: int) -> Tensor:
    if link == "identity":
        return scores
    if link == "log":
        return scores.clip(high=LARGEST_EXPONENT).op("Exp")
    if n_outputs == 1:
        return ((-scores).clip(high=LARGEST_EXPONENT).op("Exp") + 1).op("Reciprocal")
    odds = (scores - scores.reduce("Max", 1)).clip(-LARGEST_EXPONENT).op("Exp")
    return odds / odds.reduce("Sum", 1)


def to_scores(prediction: Tensor, link: Link, n_outputs: int) -> Tensor:
    if link == "identity":
        return prediction
    floored = prediction.clip(SMALLEST_PROBABILITY)
    if link == "logit" and n_outputs == 1:
        floored /= (1 - prediction).clip(SMALLEST_PROBABILITY)
    return floored.op("Log")
