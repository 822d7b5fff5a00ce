"""What the three boosting libraries share: stops along the rounds, and fitting to a budget."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from automl.arrays import Floats
from automl.families.base import Family, Model, Shape, TrainingSet, Watch, stops
from automl.families.prior import prior_scores
from automl.settings import Settings

_HIGHEST_RATE = 0.3
_FEWEST_ROUNDS = 30


@dataclass(frozen=True)
class BoostedTrees(Model):
    """A library's native file, read up to `rounds`. It is its own path."""

    file: bytes
    rounds: int
    intercept: Floats

    def at(self, position: int) -> Self:
        return replace(self, rounds=min(position, self.rounds))

    def scores(self, x: Floats) -> Floats:
        return self.tree_scores(x).reshape(len(x), -1) + self.intercept

    @abstractmethod
    def tree_scores(self, x: Floats) -> Floats:
        """The sum over the trees, as the library returns it."""


def starting_point(data: TrainingSet) -> tuple[Floats, Floats]:
    """The model's intercept, and the scores that the training rows start from."""
    if data.offset is not None:
        return np.zeros(data.labels.n_outputs), data.offset
    intercept = prior_scores(data.labels).astype(np.float64)
    return intercept, np.tile(intercept, (len(data.x), 1))


def boost(
    rounds: int, grow: Callable[[int], object], scores: Callable[[int, int], Floats], watch: Watch
) -> int:
    """Call `grow` for each round, recording `scores(previous stop, this stop)`. Returns the rounds done."""
    done = 0
    for stop in stops(watch.last or rounds):
        previous = done
        while done < stop and not (done > previous and watch.out_of_time()):
            grow(done)
            done += 1
        if not watch.record(done, scores(previous, done)):
            break
    return done


class Booster(Family):
    takes_missing = True

    @abstractmethod
    def round_cost(self, shape: Shape, parameters: Settings) -> float:
        """A guess at the seconds that one round takes."""

    def setup_cost(self, shape: Shape) -> float:
        return 0.01 + 5e-8 * shape.rows * shape.columns

    def cost(self, shape: Shape, parameters: Settings) -> float:
        return self.setup_cost(shape) + parameters["rounds"] * self.round_cost(shape, parameters)

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        """Fewer rounds at a higher rate: a converged fast model beats a slow one cut off."""
        affordable = int((seconds - self.setup_cost(shape)) / self.round_cost(shape, parameters))
        rounds = min(parameters["rounds"], max(affordable, _FEWEST_ROUNDS))
        rate = max(parameters["learning_rate"], min(shape.descent / rounds, _HIGHEST_RATE))
        return {**parameters, "rounds": rounds, "learning_rate": rate}

    def progress(self, parameters: Settings, position: int) -> float:
        return position / parameters["rounds"]

    def descent(self, parameters: Settings, position: int) -> float | None:
        return position * parameters["learning_rate"]
