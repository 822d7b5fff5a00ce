"""Multinomial naive Bayes on a sparse block, as a model and as a guess at which columns matter."""

from collections.abc import Sequence

import numpy as np

from automl.arrays import Floats
from automl.data.sparse import Block

_SCALE_SMOOTHING = 1.0
_LEAST_SCALE = 0.1


def class_weights(targets: Floats, weight: Floats) -> Floats:
    """Each row's weight under its class. A single target has two: the rows below its mean, and the others."""
    if targets.shape[1] == 1:
        is_above = targets > np.average(targets[:, 0], weights=weight)
        targets = np.hstack([~is_above, is_above]).astype(np.float32)
    return targets * weight[:, None]


def contrasted(by_class: Floats, outputs: int) -> Floats:
    """With one output, the second class against the first."""
    return np.diff(by_class) if outputs == 1 else by_class


class Counts:
    """How much of each column each class has."""

    def __init__(self, block: Block, targets: Floats, weight: Floats) -> None:
        self._seen = block.transposed_times(class_weights(targets, weight))
        total = float(self._seen.sum()) + 1e-12
        self._expected = np.outer(self._seen.sum(axis=1), self._seen.sum(axis=0) / total)
        self._occurrence, self._outputs = total / block.values.nnz, targets.shape[1]

    def log_ratios(self, smoothing: float) -> Floats:
        """Of seen to expected, so that a rare class's shrink to zero. `smoothing` is in occurrences."""
        prior = smoothing * self._occurrence
        return contrasted(np.log((self._seen + prior) / (self._expected + prior)), self._outputs)


def column_scales(
    blocks: Sequence[Block], targets: Floats, weight: Floats, bayes: float, by_size: float
) -> list[Floats]:
    """How large each coefficient is expected to be: its log ratio and its block's entries, each to a power.

    The first gives naive-Bayes-weighted features. The second holds back words beside characters: of the
    same length in all, each has a larger value, and so would be fitted first.
    """
    largest = max((block.values.nnz for block in blocks), default=1)
    return [
        (np.abs(Counts(block, targets, weight).log_ratios(_SCALE_SMOOTHING)) + _LEAST_SCALE) ** bayes
        * (block.values.nnz / largest) ** by_size
        for block in blocks
    ]
