"""A global mean, a bias per user and per item, and matrix factorisation: the ids alone, on every row."""

from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats
from automl.data.keys import Key, Keys
from automl.errors import InputError
from automl.families.base import Family, Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.features import Traits
from automl.features.ratings.factors import Factors, standardised, sweep_cost
from automl.features.ratings.layout import Pairs
from automl.features.ratings.scores import Formulas, PairScores
from automl.graph import Columns, Tensor
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable

_FEWEST_SWEEPS = 4
# A rate, or the probability of the rarer class, stays above this share of its mean.
_MARGIN = 0.05


@storable("factorisation")
@dataclass(frozen=True)
class FactorModel(Model):
    pair_scores: PairScores
    low: float
    high: float

    def scores(self, x: Floats) -> Floats:
        return np.clip(self.pair_scores.scores(x[:, :2], x[:, :0]), self.low, self.high)

    def express(self, x: Columns) -> Columns:
        scores = self.pair_scores.express(x[:2], x[:0])
        return scores.each(Tensor.between, self.low, self.high, dtype=np.float64)


def _bounds(labels: Labels, mean: float) -> tuple[float, float]:
    if labels.link == "logit":
        margin = _MARGIN * min(mean, 1 - mean)
        return margin, 1 - margin
    low = float(labels.y.min())
    return max(low, _MARGIN * mean) if labels.link == "log" else low, float(labels.y.max())


class Factorisation(Family):
    """Its path has two stops: the bias model at 1, and the factors at 1 plus the sweeps."""

    name = "factorisation"
    takes_missing = True
    takes_categories = True
    follows_objective = False
    copies = 1.5

    def suits(self, traits: Traits) -> bool:
        return bool(traits.keys.pair) and not traits.keys.pair_is_among_others and traits.outputs == 1

    def keys(self, found: Keys, parameters: Settings) -> tuple[Key, ...]:
        return found.pair

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        labels = data.labels
        if not data.n_keys or labels.n_outputs > 1:
            raise InputError(
                "factorisation needs a column of users, one of items, and a number or two classes to "
                "predict. If the ids were not recognised, set their type to 'category'."
            )
        pairs, weight = Pairs(data.x[:, :2]), labels.unit_weight
        y, mean, deviation = standardised(labels.y, weight)
        low, high = _bounds(labels, mean)
        factors, path = Factors(pairs, y, weight), Snapshots()

        def model() -> FactorModel:
            formulas = Formulas(pairs)
            biases, interaction = formulas.factorised(factors.vectors, deviation)
            scores = formulas.finish([formulas.term(formulas.one, times=mean) + biases + interaction])
            return FactorModel(scores, low, high)

        if path.add(1, model(), watch) and parameters["rank"]:
            factors.widen(parameters["rank"], data.seed)
            position, last = 1, watch.last or 1 + parameters["sweeps"]
            while position < last and not (position > 1 and watch.out_of_time()):
                factors.sweep()
                position += 1
            path.add(position, model(), watch)
        return path

    def cost(self, shape: Shape, parameters: Settings) -> float:
        rank, ids = parameters["rank"], min(shape.ids, shape.rows)
        sweeps = parameters["sweeps"] + 1 if rank else 0
        return 7 * sweep_cost(shape.rows, ids, 0) + sweeps * sweep_cost(shape.rows, ids, rank)

    def economise(self, shape: Shape, parameters: Settings, seconds: float) -> Settings:
        while parameters["sweeps"] > _FEWEST_SWEEPS and self.cost(shape, parameters) > seconds:
            parameters = {**parameters, "sweeps": parameters["sweeps"] - 1}
        return parameters
