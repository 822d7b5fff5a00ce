"""Neighbour scores: what a user made of similar items, and what similar users made of an item.

Similarity is a product of vectors, so an id's whole history sums up in one short vector, its taste.
The neighbours are weighted jointly, by a ridge regression, so that many alike do not count many times.
"""

from collections.abc import Callable

import numpy as np

from automl.arrays import Floats, Ints
from automl.features.ratings.layout import Pairs, Side, ridge

DIRECTIONS = 12
_SMOOTHING_ROWS = 10
# Of the residuals' variance. A direction that explains less is not stored.
_LEAST_SHARE = 5e-4


def places(pairs: Pairs, weight: Floats, seed: int) -> list[Floats]:
    """A unit vector per id, alike for items that share their raters and for users who share their items."""
    # The first component is only popularity.
    sides = [part[:, 1:] for part in pairs.components(np.ones_like(weight), weight, DIRECTIONS + 1, seed)]
    return [part / (np.linalg.norm(part, axis=1, keepdims=True) + 1e-6) for part in sides]


def tastes(
    side: Side, vectors: Callable[[Ints], Floats], residuals: Floats, weight: Floats, bias_variance: float
) -> tuple[Ints, Floats]:
    """The directions of the rows' `vectors` in which ids differ, and each id's offset and slopes there."""
    noise = float(np.average(residuals**2, weights=weight)) + 1e-6
    variances, shares = _slope_variances(side, vectors, residuals / noise**0.5, weight, noise / bias_variance)
    kept = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares > _LEAST_SHARE), DIRECTIONS)]
    penalty = np.r_[noise / bias_variance, 1 / variances[kept]]
    result = np.zeros((len(side), 1 + len(kept)), np.float32)
    for codes, rows, weights in side.batches(weight) if len(kept) else ():
        x = np.ones((*rows.shape, 1 + len(kept)), np.float32)
        x[:, :, 1:] = vectors(rows)[:, :, kept]
        result[codes] = ridge(x, residuals.take(rows), weights, penalty)[0]
    return kept, result


def _slope_variances(
    side: Side, vectors: Callable[[Ints], Floats], residuals: Floats, weight: Floats, bias_penalty: float
) -> tuple[Floats, Floats]:
    """By the method of moments, for residuals of unit variance; and the share that each would explain."""
    sums = []
    for _, rows, weights in side.batches(weight):
        x, by_row = vectors(rows), weights[:, None]
        # What an id's bias could explain as well does not count.
        totals = weights.sum(axis=1, keepdims=True) + bias_penalty
        spread = np.maximum((by_row @ x**2)[:, 0] - (by_row @ x)[:, 0] ** 2 / totals, 0)
        moments = ((weights * residuals.take(rows))[:, None] @ x)[:, 0]
        say = (weights.sum(axis=1, keepdims=True) + _SMOOTHING_ROWS) ** -1.0
        sums.append([part.sum(axis=0) for part in (say * (moments**2 - spread), say * spread**2, spread)])
    excess, scale, spread = np.sum(sums, axis=0)
    variances = excess / (scale + 1e-12)
    return variances, variances * spread / weight.sum()
