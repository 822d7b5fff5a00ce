"""What the three boosting libraries share: stops along the rounds, and fitting to a budget."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from automl.arrays import Floats
from automl.families.base import Family, Model, Path, Shape, TrainingSet, Watch, stops
from automl.families.prior import prior_scores
from automl.graph import Columns, Tensor
from automl.graph.trees import tree_sums
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable
from automl.trees import Trees

_HIGHEST_RATE = 0.3
_FEWEST_ROUNDS = 30


@storable("boosted_trees")
@dataclass(frozen=True)
class BoostedTrees(Model):
    """Each round has a tree per output, in turn. It is its own path."""

    trees: Trees
    leaves: Floats
    intercept: Floats

    def at(self, position: int) -> Self:
        trees, leaves = self.trees.take(slice(position * len(self.intercept)))
        return replace(self, trees=trees, leaves=self.leaves[leaves])

    def scores(self, x: Floats) -> Floats:
        n_outputs = len(self.intercept)
        by_round = (len(self.trees) // n_outputs, n_outputs, -1)
        sums = [
            self.leaves[reached].reshape(by_round).sum(axis=0, dtype=np.float64)
            for reached in self.trees.leaves_reached(x)
        ]
        return np.hstack(sums).T + self.intercept

    def express(self, x: Columns) -> Columns:
        sums = tree_sums(x, self.trees, self.leaves[:, None], len(self.intercept))
        return sums.each(Tensor.__add__, self.intercept, dtype=np.float64)


def starting_point(data: TrainingSet) -> tuple[Floats, Floats]:
    """The model's intercept, and the scores that the training rows start from."""
    if data.offset is not None:
        return np.zeros(data.labels.n_outputs), data.offset
    intercept = prior_scores(data.labels).astype(np.float64)
    return intercept, np.tile(intercept, (len(data.x), 1))


def boost(
    rounds: int, grow: Callable[[int], object], scores: Callable[[int, int], Floats], watch: Watch
) -> None:
    """Call `grow` for each round, recording `scores(previous stop, this stop)`."""
    done = 0
    for stop in stops(watch.last or rounds):
        previous = done
        while done < stop and not (done > previous and watch.out_of_time()):
            grow(done)
            done += 1
        if not watch.record(done, scores(previous, done)):
            break


class Booster(Family):
    takes_missing = True

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        return self.grow(data, parameters, watch)

    @abstractmethod
    def grow(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        """The library's own boosting."""

    @abstractmethod
    def objective(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        """The library's settings for the loss."""

    def targets(self, labels: Labels, parameters: Settings) -> dict[str, Any]:
        """What the library's data set takes besides the features."""
        return {"label": labels.y, "weight": labels.weight}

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
