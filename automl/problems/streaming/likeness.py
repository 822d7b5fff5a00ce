"""Tells whether the start of a file may stand for all of it, when there is no time to read on."""

import numpy as np

from automl.arrays import Array, Ints

_QUARTILES = (0.25, 0.5, 0.75)
_LARGEST_RATIO = 1.5
_DEVIATIONS = 3


class Likeness:
    """Counts rows by class, or by the quarter of the sample's targets that they fall in."""

    def __init__(self, sampled: Array, *, is_regression: bool) -> None:
        self._edges = np.unique(np.quantile(sampled, _QUARTILES) if is_regression else sampled)
        self._sampled = self._counts(sampled)
        self._read = np.zeros_like(self._sampled)

    def add(self, y: Array) -> None:
        self._read += self._counts(y)

    @property
    def holds(self) -> bool:
        """Whether each kind of row has about the share that it has in the sample."""
        scale = self._read.sum() / self._sampled.sum()
        expected = self._sampled * scale
        chance = _DEVIATIONS * np.sqrt((self._sampled + 1) * scale * (1 + scale))
        is_far = np.maximum(self._read, expected) > _LARGEST_RATIO * np.minimum(self._read, expected)
        return not (is_far & (np.abs(self._read - expected) > chance)).any()

    def _counts(self, y: Array) -> Ints:
        return np.bincount(np.searchsorted(self._edges, y), minlength=len(self._edges) + 1)
