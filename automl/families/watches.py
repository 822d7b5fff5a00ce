"""Follows fits along their paths, and picks the position that several folds share."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from automl.arrays import Floats, Prediction
from automl.families.base import Watch, stop_index
from automl.validation import Guide

# Fewer rows than this say too little to end a fit on, and would be flattered by it.
_FEWEST_DECIDING_ROWS = 40


@dataclass
class Curve:
    """One fold's validation predictions at each stop."""

    positions: list[int] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)

    def at(self, position: int) -> Prediction:
        return self.predictions[stop_index(self.positions, position)]


def best_position(curves: Sequence[Curve], loss: Callable[[Prediction], float]) -> int:
    """The position with the least `loss` of the folds' predictions, concatenated."""
    # A fit cut short by the clock ends off the common schedule; one such position is enough.
    ends = {curve.positions[-1] for curve in curves}
    positions = sorted({max(ends), *(position for curve in curves for position in curve.positions[:-1])})
    first = max(curve.positions[0] for curve in curves)
    shared = [position for position in positions if position >= first]
    return min(shared, key=lambda p: loss(np.concatenate([curve.at(p) for curve in curves])))


class TimedWatch(Watch):
    def __init__(self, x: Floats, deadline: float) -> None:
        self.x, self._deadline = x, deadline
        self.curve = Curve()

    def out_of_time(self) -> bool:
        return time.time() > self._deadline


class ValidationWatch(TimedWatch):
    """Keeps the curve, and ends the fit well after the loss has stopped improving."""

    def __init__(
        self, x: Floats, deadline: float, predict: Callable[[Floats], Prediction], guide: Guide
    ) -> None:
        super().__init__(x, deadline)
        self._predict, self._guide = predict, guide
        self._losses: list[float] = []

    def record(self, position: int, scores: Floats) -> bool:
        prediction = self._predict(scores)
        if not np.isfinite(prediction).all():
            raise FloatingPointError("Training diverged: some predictions are not finite.")
        self.curve.positions.append(position)
        self.curve.predictions.append(prediction)
        self._losses.append(self._guide.loss_of(prediction))
        return not (self.out_of_time() or self._converged(position))

    def _converged(self, position: int) -> bool:
        if len(self.x) < _FEWEST_DECIDING_ROWS:
            return False
        losses = np.array(self._losses)
        best = int(np.argmax(losses <= losses.min() + 1e-4 * abs(losses.min())))
        # The fewer the rows, the further this fold's best may lie from the shared one.
        noise = len(self.x) ** -0.5
        # Hopeless early stops are let go, to bound memory.
        if losses[0] > losses[best] + (0.05 + 20 * noise) * abs(losses[best]) and position > 100:
            del self._losses[0], self.curve.positions[0], self.curve.predictions[0]
            best -= 1
        overshoot = position > self.curve.positions[best] * (1.2 + 10 * noise) + 30
        return overshoot and best < len(self._losses) - 2


class RefitWatch(TimedWatch):
    """Ends a fit at a position that validation has already chosen."""

    def __init__(self, x: Floats, deadline: float, last: int) -> None:
        super().__init__(x, deadline)
        self.last: int = last

    def record(self, position: int, scores: Floats) -> bool:
        self.curve.positions.append(position)
        return position < self.last and not self.out_of_time()
