"""Biases and matrix factorisation by alternating least squares.

The updates are those of variational Bayes: each side's regression allows for the doubt in the other's
vectors, and the penalties are estimated along the way. So it needs no tuning, and drops idle factors.
"""

import numpy as np

from automl.arrays import Floats
from automl.features.ratings.layout import Pairs, ridge

# All as shares of the target's variance.
_FIRST_BIAS_VARIANCE = 0.15
_LEAST_NOISE = 1e-3
_LEAST_PRIOR = 1e-5
_LEAST_FACTOR = 1e-5

_BIAS_SWEEPS = 3


class Factors:
    """Of a centred target of unit variance. It starts as the bias model, which `widen` gives factors."""

    def __init__(self, pairs: Pairs, y: Floats, weight: Floats) -> None:
        self._pairs, self._y, self._weight = pairs, y, weight
        self._weights = pairs.matrix(weight)
        self.counts = [side.totals(weight) for side in pairs.sides]
        self.vectors: list[Floats] = [np.zeros((len(side), 1), np.float32) for side in pairs.sides]
        """For each side, a row per id: its bias, then its factors."""
        self._doubts = [np.zeros_like(vectors) for vectors in self.vectors]
        self.priors: list[Floats] = [np.array([_FIRST_BIAS_VARIANCE]) for _ in pairs.sides]
        self.noise = 1.0
        for _ in range(_BIAS_SWEEPS):
            self.sweep()

    @property
    def rank(self) -> int:
        return self.vectors[0].shape[1] - 1

    def bias_residuals(self) -> Floats:
        users, items = (
            v[:, 0].take(side.codes) for v, side in zip(self.vectors, self._pairs.sides, strict=True)
        )
        return self._y - users - items

    def widen(self, rank: int, seed: int) -> None:
        """Add factors, starting from the residuals' singular vectors."""
        for index, start in enumerate(
            self._pairs.components(self.bias_residuals(), self._weight, rank, seed)
        ):
            variance = (self.noise / 2 / start.shape[1]) ** 0.5  # as if they explained half of what is left
            start = start * (variance / (np.mean(start**2, axis=0) + 1e-30)) ** 0.5
            self.vectors[index] = np.hstack([self.vectors[index], start], dtype=np.float32)
            self._doubts[index] = np.hstack([self._doubts[index], np.zeros_like(start)], dtype=np.float32)
            self.priors[index] = np.r_[self.priors[index], np.full(start.shape[1], variance)]

    def sweep(self) -> None:
        self._solve(0, 1, self._weights @ self._doubts[1])
        self._solve(1, 0, self._weights.T @ self._doubts[0])
        users, items = (c @ v**2 / c.sum() for c, v in zip(self.counts, self.vectors, strict=True))
        kept = np.r_[True, (users * items)[1:] > _LEAST_FACTOR]
        for arrays in (self.vectors, self._doubts, self.priors):
            arrays[:] = [np.ascontiguousarray(array[..., kept]) for array in arrays]

    def _solve(self, own: int, other: int, doubt: Floats) -> None:
        """`doubt` is the variance of the other side's vectors, summed over each id's rows."""
        other_codes, x = self._pairs.sides[other].codes, self.vectors[other].copy()
        y = self._y - x[:, 0].take(other_codes)
        error = float(np.sum(self._weight * y**2, dtype=np.float64) + doubt[:, 0].sum())
        x[:, 0], doubt[:, 0] = 1, 0
        penalty = self.noise / self.priors[own]
        vectors, doubts = self.vectors[own], self._doubts[own]
        for codes, rows, weight in self._pairs.sides[own].batches(self._weight):
            met = x.take(other_codes.take(rows), axis=0)
            solved, moments, diagonal = ridge(met, y.take(rows), weight, doubt[codes] + penalty)
            vectors[codes], doubts[codes] = solved, self.noise / diagonal
            error -= float(np.sum(solved * (moments + solved * penalty)))
        # MacKay's rule. An id counts as far as its rows, rather than the prior, decide its vector.
        decided = np.maximum(1 - doubts / self.priors[own], 0).sum(axis=0)
        self.priors[own] = np.maximum(np.square(vectors).sum(axis=0) / (decided + 1e-3), _LEAST_PRIOR)
        error += self.noise * decided.sum()
        self.noise = float(np.clip(error / self.counts[own].sum(), _LEAST_NOISE, 1))


def standardised(y: Floats, weight: Floats) -> tuple[Floats, float, float]:
    """The target as `Factors` wants it, and its mean and deviation, by the rows that have a weight."""
    mean = float(np.average(y.astype(np.float64, copy=False), weights=weight))
    deviation = float(np.average((y - mean) ** 2, weights=weight)) ** 0.5 or 1.0
    return np.where(weight > 0, (y - mean) / deviation, 0).astype(np.float32), mean, deviation


def sweep_cost(rows: int, ids: int, rank: int) -> float:
    """A guess at the seconds on one core."""
    return 0.004 + rows * (5e-8 + 5e-9 * rank) + ids * 2e-7 * rank
