"""FTRL-Proximal (McMahan and others, 2013), alone or as the linear part of a factorisation machine."""

from dataclasses import replace

import numpy as np

from automl.arrays import Floats, Ints
from automl.families.base import Model, Shape, TrainingSet
from automl.families.online.base import Learner, OnlineFamily
from automl.families.online.hashing import Hashing, slots
from automl.families.online.models import Factorised, halved
from automl.families.online.pairs import strongest_fields
from automl.features import Traits
from automl.features.sampling import spread
from automl.settings import Settings

_LOSSES = ("log_loss", "squared", "quantile", "poisson")
_MOST_FIELDS, _MOST_AWARE_FIELDS = 24, 12
_MOST_OUTPUTS = 10


class _Regression(Learner):
    def __init__(self, data: TrainingSet, hashing: Hashing, parameters: Settings, rows: int) -> None:
        super().__init__(data, hashing, parameters, rows)
        objective = data.labels.objective
        self._loss = _LOSSES.index(objective.loss), float(objective.quantile)
        self._penalties = tuple(float(parameters[name]) for name in ("learning_rate", "l1", "l2"))
        self._fields: Ints = np.zeros(0, np.int64)
        self._vectors, self._squares = np.zeros((2, 1, 1, 1), np.float32), np.zeros(2, np.float32)
        self._factor_settings = 0.0, 0.0

    def _learn(
        self, keys: Ints, found: Ints, numbers: Floats, y: Floats, weight: Floats, scores: Floats
    ) -> None:
        from automl.families.online.kernels import ftrl_pass

        vector_rows = slots(keys.take(self._fields, axis=1), len(self._vectors))
        linear = self._state, *self._penalties
        factors = vector_rows, self._vectors, self._squares, *self._factor_settings
        ftrl_pass()(found, numbers, y, weight, scores, *self._loss, *linear, *factors)

    def _weights(self, state: Floats) -> Floats:
        (rate, l1, l2), pull, root = self._penalties, state[..., 0], state[..., 1]
        return (pull.clip(-l1, l1) - pull) / ((1 + root) / rate + l2)


class _Machine(_Regression):
    def __init__(self, data: TrainingSet, hashing: Hashing, parameters: Settings, rows: int) -> None:
        super().__init__(data, hashing, parameters, rows)
        singles, sample = replace(hashing, pairs=hashing.pairs[:0]), spread(len(data.x))
        most = _MOST_AWARE_FIELDS if parameters["field_aware"] else _MOST_FIELDS
        self._fields = strongest_fields(singles.keys(data.x[sample]), data.labels.take(sample), most)
        partners = max(len(self._fields), 1) if parameters["field_aware"] else 1
        shape = partners, data.labels.n_outputs, parameters["factors"]
        n_rows = 1 << singles.bits_for(data.x, rows, int(np.prod(shape)), parameters["hash_bits"])
        drawn = np.random.default_rng(data.seed).random((n_rows, *shape), np.float32)
        self._vectors = (2 * drawn - 1) * np.float32(parameters["factor_scale"])
        self._squares = np.zeros(n_rows, np.float32)
        self._factor_settings = float(parameters["factor_rate"]), float(parameters["factor_l2"])

    def model(self) -> Model:
        if len(self._fields) < 2:
            return self.additive()
        # A level that was never seen must not speak with its random starting vector.
        vectors, used = np.zeros(self._vectors.shape, np.float16), np.flatnonzero(self._squares)
        vectors[used] = halved(self._vectors[used])
        return Factorised(self.additive(), self._fields, vectors)


class Ftrl(OnlineFamily):
    name = "ftrl"
    learner_class = _Regression

    def warm_up(self) -> None:
        from automl.families.online.kernels import ftrl_pass

        ftrl_pass()


class FactorisationMachine(Ftrl):
    name = "factorisation_machine"
    learner_class = _Machine

    def suits(self, traits: Traits) -> bool:
        return super().suits(traits) and traits.columns > 1 and traits.outputs <= _MOST_OUTPUTS

    def row_seconds(self, shape: Shape, parameters: Settings) -> float:
        is_aware = parameters["field_aware"]
        vectors = (
            min(shape.columns, _MOST_AWARE_FIELDS) ** 2 if is_aware else min(shape.columns, _MOST_FIELDS)
        )
        factors = vectors * shape.outputs * parameters["factors"]
        return super().row_seconds(shape, parameters) + 7e-9 * factors
