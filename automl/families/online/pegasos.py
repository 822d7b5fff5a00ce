"""A linear support vector machine by Pegasos (Shalev-Shwartz and others, 2007), with averaged weights."""

from automl.arrays import Floats, Ints
from automl.families.base import Model, TrainingSet
from automl.families.online.base import Learner, OnlineFamily
from automl.families.online.hashing import Hashing
from automl.families.online.models import Margins
from automl.features import Traits
from automl.settings import Settings

# A row on the margin gets these log odds.
_MARGIN = 2.0


class _SupportVectors(Learner):
    """After t steps of size 1 / (penalty t), the weights are the sum of all updates over (penalty t).

    So a step touches only its row's slots. The table holds that sum, and the same with each update
    multiplied by its t, from which follows the average of all steps' weights, later ones counting more.
    """

    def __init__(self, data: TrainingSet, hashing: Hashing, parameters: Settings, rows: int) -> None:
        super().__init__(data, hashing, parameters, rows)
        self._penalty, self._steps = 1 / (parameters["C"] * rows), 0
        self._margin = 0.0 if data.labels.is_regression else _MARGIN
        if data.labels.link == "log":
            self._start = data.labels.mean

    def _learn(
        self, keys: Ints, found: Ints, numbers: Floats, y: Floats, weight: Floats, scores: Floats
    ) -> None:
        from automl.families.online.kernels import pegasos_pass

        pegasos_pass()(
            found, numbers, y, weight, scores, self._state, self._penalty, self._margin, self._steps
        )
        self._steps += len(y)

    def _weights(self, state: Floats) -> Floats:
        steps = max(self._steps, 1)
        return (steps * state[..., 0] - state[..., 1]) / (self._penalty * steps * (steps + 1) / 2)

    def model(self) -> Model:
        return Margins(self.additive()) if self._margin else self.additive()


class Pegasos(OnlineFamily):
    name = "pegasos"
    follows_objective = False
    learner_class = _SupportVectors

    def suits(self, traits: Traits) -> bool:
        return traits.streamed_rows > 0

    def warm_up(self) -> None:
        from automl.families.online.kernels import pegasos_pass

        pegasos_pass()
