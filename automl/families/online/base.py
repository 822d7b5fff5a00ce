"""What the online families share: a learner that takes rows in batches, and passes over a table."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from automl.arrays import Floats, Ints
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch, stops
from automl.families.linear import LinearModel
from automl.families.losses import gradient
from automl.families.online.fields import Fields
from automl.families.online.hashing import Hashing, slots
from automl.families.online.models import HashedLinear, halved
from automl.families.online.pairs import MOST_SCREENED_FIELDS, SCREENED_ROWS, best_pairs
from automl.families.prior import prior_scores
from automl.features import Traits
from automl.features.sampling import Standardiser, spread
from automl.labels import Labels
from automl.settings import Settings

POSITIONS_PER_PASS = 100
# So that the keys of a batch stay in the processor's cache.
_CELLS_AT_ONCE = 100_000
_ROWS_BETWEEN_CHECKS = 50_000


class Learner(ABC):
    """A model in training. Its table has a row per slot, then one per number, and one for the bias."""

    def __init__(self, data: TrainingSet, hashing: Hashing, parameters: Settings, rows: int) -> None:
        """`data` is a sample of the `rows` rows to come. Nothing is learned from it."""
        outputs = data.labels.n_outputs
        self._hashing, self._parameters = hashing, parameters
        self._standardiser = Standardiser.fit(data.x[:, : data.x.shape[1] - data.n_categories])
        self._n_slots = 1 << hashing.bits_for(data.x, rows, outputs, parameters["hash_bits"])
        self._start: Floats = prior_scores(data.labels).astype(np.float64)
        self._state = np.zeros((self._n_slots + len(self._standardiser.mean) + 1, outputs, 2))

    def learn(self, x: Floats, labels: Labels) -> Floats:
        """Take the rows in order. Gives each row's scores from before it was learned, on the link scale."""
        y = labels.y.astype(np.float64)
        weight = np.ones(len(y)) if labels.weight is None else labels.weight.astype(np.float64)
        scores, n_numbers = np.tile(self._start, (len(y), 1)), len(self._standardiser.mean)
        step = _CELLS_AT_ONCE // (len(self._hashing) + n_numbers) + 1
        for start in range(0, len(y), step):
            rows = slice(start, start + step)
            keys = self._hashing.keys(x[rows])
            numbers = np.ones((len(keys), n_numbers + 1))
            numbers[:, :-1] = self._standardiser.apply(x[rows, :n_numbers])
            self._learn(keys, slots(keys, self._n_slots), numbers, y[rows], weight[rows], scores[rows])
        return scores

    def model(self) -> Model:
        return self.additive()

    def additive(self) -> HashedLinear:
        # Most slots are empty, and their weight is zero.
        used = np.flatnonzero(self._state) // self._state[0].size
        weights = np.zeros(self._state.shape[:2], np.float16)
        weights[used] = halved(self._weights(self._state[used]))
        dense = self._weights(self._state[self._n_slots :])
        linear = LinearModel(dense[:-1], dense[-1] + self._start)
        return HashedLinear(self._hashing, weights[: self._n_slots], self._standardiser, linear)

    @abstractmethod
    def _learn(
        self, keys: Ints, found: Ints, numbers: Floats, y: Floats, weight: Floats, scores: Floats
    ) -> None:
        """`found` holds the slots of the `keys`. It adds to `scores`."""

    @abstractmethod
    def _weights(self, state: Floats) -> Floats:
        """Of some rows of the table."""


class OnlineFamily(Family):
    takes_missing = True
    takes_categories = True
    copies = 2
    learner_class: ClassVar[type[Learner]]

    def suits(self, traits: Traits) -> bool:
        return traits.streamed_rows > 0 or traits.many_levels > 0

    def learner(self, data: TrainingSet, parameters: Settings, rows: int) -> Learner:
        """Ready for `rows` rows of which `data` is a sample."""
        fields = Fields.fit(data.x, data.x.shape[1] - data.n_categories, parameters["bins"])
        hashing = Hashing.of(fields, data.seed)
        if parameters["pairs"] and len(fields) > 1:
            chosen = np.random.default_rng(data.seed).permutation(spread(len(data.x), SCREENED_ROWS))
            x, labels = data.x[chosen], data.labels.take(chosen)
            scout = self.learner_class(data, hashing, parameters, len(x))
            scout.learn(x, labels)
            errors = gradient(labels, scout.additive().scores(x), labels.matrix)
            hashing = replace(hashing, pairs=best_pairs(hashing.keys(x), labels, errors, parameters["pairs"]))
        return self.learner_class(data, hashing, parameters, rows)

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        learner, path = self.learner(data, parameters, len(data.x)), Snapshots()
        rng, wanted = np.random.default_rng(data.seed), {1, *stops(parameters["epochs"], 2, 1.5)}
        n_batches = min(len(data.x) // _ROWS_BETWEEN_CHECKS + 1, POSITIONS_PER_PASS)
        for epoch in range(parameters["epochs"]):
            for done, rows in enumerate(np.array_split(rng.permutation(len(data.x)), n_batches), 1):
                learner.learn(data.x[rows], data.labels.take(rows))
                position = POSITIONS_PER_PASS * epoch + POSITIONS_PER_PASS * done // n_batches
                is_stop = (done == n_batches and epoch + 1 in wanted) or position == watch.last
                if (is_stop or watch.out_of_time()) and not path.add(position, learner.model(), watch):
                    return path
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        return self._preparing(shape, parameters) + parameters["epochs"] * self._pass(shape, parameters)

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        affordable = int((seconds - self._preparing(shape, parameters)) / self._pass(shape, parameters))
        return {**parameters, "epochs": min(parameters["epochs"], max(affordable, 1))}

    def progress(self, parameters: Settings, position: int) -> float:
        return (position / POSITIONS_PER_PASS + 1) / (parameters["epochs"] + 1)

    def row_seconds(self, shape: Shape, parameters: Settings) -> float:
        return (shape.columns + parameters["pairs"]) * (3e-8 + 2e-8 * shape.outputs)

    def _pass(self, shape: Shape, parameters: Settings) -> float:
        return 0.005 + shape.rows * self.row_seconds(shape, parameters)

    def _preparing(self, shape: Shape, parameters: Settings) -> float:
        screened = min(shape.columns, MOST_SCREENED_FIELDS) ** 2 / 2 * min(shape.rows, SCREENED_ROWS)
        return 0.02 + 4e-8 * screened * bool(parameters["pairs"])
