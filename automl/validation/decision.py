"""The rule that turns probabilities into labels."""

from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats, Ints, Prediction
from automl.storable import storable


def class_probability(prediction: Prediction, code: int) -> Floats:
    """The probability of one class of a binary target, in double precision."""
    of_class_one = prediction[:, 0].astype(np.float64)
    return of_class_one if code == 1 else 1 - of_class_one


def expected_rank(prediction: Prediction, ranks: tuple[int, ...]) -> Floats:
    # Not a matrix product, whose rounding depends on the other rows of the batch.
    return np.einsum("ij,j->i", prediction.astype(np.float64), np.array(ranks, dtype=np.float64))


@storable("decision")
@dataclass(frozen=True)
class Decision:
    """With no field set, the most probable class wins.

    >>> Decision(threshold=0.2).labels(np.array([[0.1], [0.3]])).tolist()
    [0, 1]
    """

    threshold: float | None = None
    """Binary: the positive class is predicted from this probability up."""
    positive: int = 1
    multipliers: tuple[float, ...] = ()
    """Multiclass: each class's probability is scaled by its multiplier before the largest wins."""
    cuts: tuple[float, ...] = ()
    """Ordered classes: the expected ranks at which the label moves up to the next class."""
    ranks: tuple[int, ...] = ()

    def labels(self, prediction: Prediction) -> Ints:
        """The class code of each row."""
        # At 0.5 the natural rule applies, so that an exact tie goes the way argmax sends it.
        if self.threshold is not None and self.threshold != 0.5:
            is_positive = class_probability(prediction, self.positive) >= self.threshold
            return np.where(is_positive, self.positive, 1 - self.positive)
        if self.cuts:
            level = np.searchsorted(self.cuts, expected_rank(prediction, self.ranks), side="right")
            return np.argsort(self.ranks)[level]
        if self.multipliers:
            return (prediction * np.array(self.multipliers)).argmax(axis=1)
        if prediction.shape[1] == 1:
            return (prediction[:, 0] > 0.5).astype(np.intp)
        return prediction.argmax(axis=1)
