"""Ridge-penalised linear fits to sparse blocks, by conjugate gradients.

Each step costs one product with the matrix and one with its transpose, and stopping early regularises
much as a stronger penalty would. SciPy's minimisers spend longer on their own vectors than on those products.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from automl.arrays import Floats
from automl.data.sparse import Block

Slopes: TypeAlias = Callable[[Floats], Floats]
"""From the rows' scores to the gradient of a convex loss with respect to them."""

_MOST_WIDENINGS = 30


def descend(
    blocks: Sequence[Block], scales: Sequence[Floats], slopes: Slopes, start: Floats, penalty: float
) -> Iterator[list[Floats]]:
    """Each block's coefficients after each step, without end. Each is penalised relative to its scale."""
    scale, ends = np.vstack(scales, dtype=np.float32), np.cumsum([block.width for block in blocks])[:-1]
    scores = start.astype(np.float32)
    weights = direction = previous = np.zeros((len(scale), start.shape[1]), np.float32)
    while True:
        errors = slopes(scores)
        gradient = scale * np.vstack([block.transposed_times(errors) for block in blocks]) + penalty * weights
        size = _dot(previous, previous)
        momentum = max(_dot(gradient, gradient - previous) / size, 0.0) if size else 0.0  # Polak-Ribière
        direction, previous = momentum * direction - gradient, gradient
        parts = np.split(scale * direction, ends)
        change = np.sum([block.times(part) for block, part in zip(blocks, parts, strict=True)], axis=0)
        pull, stiffness = penalty * _dot(weights, direction), penalty * _dot(direction, direction)
        step = best_step(slopes, scores, change, pull, stiffness)
        weights, scores = weights + step * direction, scores + step * change
        yield np.split(scale * weights, ends)


def best_step(slopes: Slopes, scores: Floats, change: Floats, pull: float = 0, stiffness: float = 0) -> float:
    """How far to move the scores along `change`. The penalty's slope is `pull`, and grows by `stiffness`."""
    from scipy.optimize import brentq

    slope = partial(_slope, slopes, scores, change, pull, stiffness)
    if (first := slope(0.0)) >= 0:
        return 0.0
    low, high = 0.0, -first / (_dot(change, change) + stiffness + 1e-30)
    for _ in range(_MOST_WIDENINGS):
        if slope(high) >= 0:
            return float(brentq(slope, low, high, xtol=1e-3 * high))
        low, high = high, 4 * high
    return low


def _slope(
    slopes: Slopes, scores: Floats, change: Floats, pull: float, stiffness: float, step: float
) -> float:
    return _dot(slopes(scores + step * change), change) + pull + step * stiffness


def _dot(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second))
