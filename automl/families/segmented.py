"""A model per value of a column: a linear model, and as many trees on its residuals as that segment bears."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data.key_search import SEGMENT_ROWS
from automl.data.keys import Key, Keys
from automl.errors import InputError
from automl.families.base import Model, Path, Shape, Snapshots, TrainingSet, Watch
from automl.families.boosting import BoostedTrees
from automl.families.linear_boost import LinearBoost, LinearBoostModel
from automl.families.losses import row_losses
from automl.features import Traits
from automl.features.keyed import ById, as_ids
from automl.graph import Columns, Tensor, joined
from automl.graph.algebra import weighted_sum
from automl.graph.lookups import looked_up
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable
from automl.trees import Trees

MOST_SEGMENTS = 255
_OWN_PARAMETERS = ("column", "min_rows")
_PATIENCE, _SPARE_ROUNDS = 1.4, 25


@storable("segment_models")
@dataclass(frozen=True)
class SegmentModels(Model):
    """The models are numbered, from 0 for the one of all rows. A row pays only for its own model."""

    numbers: ById
    coefficients: Floats
    """Shape (models, columns + 1, outputs), with the intercepts last."""
    trees: BoostedTrees
    """Each first branches on the model's number, which follows the columns."""

    @classmethod
    def of(cls, ids: Ints, models: Sequence[LinearBoostModel], n_columns: int) -> Self:
        numbers = ById.of(ids, np.arange(len(models), dtype=np.float32)[len(models) - len(ids) :, None])
        coefficients = np.array(
            [np.vstack([m.linear.coefficients, m.linear.intercept]) for m in models], np.float32
        )
        trees, leaves = Trees.switched(n_columns, [model.trees.trees for model in models])
        values = np.concatenate([*(model.trees.leaves for model in models), np.zeros(1, np.float32)])
        return cls(numbers, coefficients, BoostedTrees(trees, values[leaves], models[0].trees.intercept))

    def scores(self, x: Floats) -> Floats:
        numbers, x = self.numbers.rows(x[:, 0]), x[:, 1:]
        scores = self.trees.scores(np.hstack([x, numbers]))
        for number in np.unique(numbers).astype(np.intp):
            rows, own = numbers[:, 0] == number, self.coefficients[number].astype(np.float64)
            scores[rows] += x[rows] @ own[:-1] + own[-1]
        return scores

    def express(self, x: Columns) -> Columns:
        number, x = self.numbers.express(x[:1]), x[1:]
        n_models, n_terms, n_outputs = self.coefficients.shape
        own = looked_up(number, np.zeros(1, np.int64), self.coefficients.reshape(n_models, -1))
        inputs = joined(x, x.constants(1))[np.repeat(np.arange(n_terms), n_outputs)]
        products = own.each(Tensor.__mul__, inputs, dtype=np.float64)
        terms = [products[start : start + n_outputs] for start in range(0, len(products), n_outputs)]
        return weighted_sum([self.trees.express(joined(x, number)), *terms], np.ones(n_terms + 1))


class _InnerWatch(Watch):
    """Finds the best stop on withheld training rows; or, given `last`, goes that far."""

    def __init__(self, outer: Watch, x: Floats, labels: Labels, last: int | None = None) -> None:
        self.x, self.last, self._outer, self._labels = x, last, outer, labels
        self.best, self.reached, self._least = 0, 0, np.inf

    def record(self, position: int, scores: Floats) -> bool:
        self.reached, labels = position, self._labels
        if (loss := float(row_losses(labels, scores, labels.matrix) @ labels.unit_weight)) < self._least:
            self.best, self._least = position, loss
        return not self.out_of_time() and position < (self.last or _PATIENCE * self.best + _SPARE_ROUNDS)

    def out_of_time(self) -> bool:
        return self._outer.out_of_time()


def _segments(shape: Shape) -> int:
    """How many are likely to get a model."""
    return max(min(shape.ids, shape.rows // SEGMENT_ROWS, MOST_SEGMENTS), 1)


class Segmented(LinearBoost):
    """Its path has one stop, since every model has stopped on training rows of its own."""

    name = "segmented"

    def suits(self, traits: Traits) -> bool:
        return bool(traits.keys.segments) and not traits.queries

    def keys(self, found: Keys, parameters: Settings) -> tuple[Key, ...]:
        return found.segments[: parameters["column"]][-1:]

    def fit(self, data: TrainingSet, parameters: Settings, watch: Watch) -> Path:
        if not data.n_keys:
            raise InputError(
                "No column seems to split the table into unlike segments. Name one with segment=."
            )
        ids, codes, sizes = np.unique(as_ids(data.x[:, 0]), return_inverse=True, return_counts=True)
        largest = np.argsort(-sizes, kind="stable")[:MOST_SEGMENTS]
        large = largest[sizes[largest] >= parameters["min_rows"]]
        everything = np.arange(len(data.x))
        # Where it serves only unseen segments, it is not worth fitting twice.
        overall = self._stopped(data, everything, parameters, watch, refit=len(large) < len(ids))
        models, kept = [overall or self._grown(data, everything, parameters, watch, last=1)[0]], []
        for code in large:
            if watch.out_of_time():
                break
            if model := self._stopped(data, np.flatnonzero(codes == code), parameters, watch, refit=True):
                models.append(model)
                kept.append(code)
        path = Snapshots()
        # A look-up cannot be empty, so failing all else one segment is sent to the overall model by name.
        path.add(1, SegmentModels.of(ids[kept or [0]], models, data.x.shape[1] - 1), watch)
        return path

    def _stopped(
        self, data: TrainingSet, rows: Ints, parameters: Settings, watch: Watch, *, refit: bool
    ) -> LinearBoostModel | None:
        """None if these rows have one target, or cannot be split, as when they are all of one group."""
        if not (splits := data.split(rows)):
            return None
        train, valid = rows[splits[-1].train], rows[splits[-1].valid]
        if not np.ptp(data.labels.y[train]):
            return None
        model, inner = self._grown(data, train, parameters, watch, valid=valid)
        if refit and not watch.out_of_time():
            whole, again = self._grown(data, rows, parameters, watch, last=inner.best)
            model = whole if again.reached == inner.best else model
        return model.at(inner.best)

    def _grown(
        self,
        data: TrainingSet,
        rows: Ints,
        parameters: Settings,
        watch: Watch,
        *,
        valid: Ints | slice = slice(1),
        last: int | None = None,
    ) -> tuple[LinearBoostModel, _InnerWatch]:
        inner = _InnerWatch(watch, data.x[valid, 1:], data.labels.take(valid), last)
        part = TrainingSet(data.x[rows, 1:], data.labels.take(rows), data.seed)
        shared = {key: value for key, value in parameters.items() if key not in _OWN_PARAMETERS}
        model = super().fit(part, shared, inner)
        assert isinstance(model, LinearBoostModel)
        return model, inner

    def setup_cost(self, shape: Shape) -> float:
        return 3 * super().setup_cost(shape) + 0.04 * _segments(shape)

    def round_cost(self, shape: Shape, parameters: Settings) -> float:
        count = _segments(shape)
        each = super().round_cost(replace(shape, rows=shape.rows // count), parameters)
        return super().round_cost(shape, parameters) + count * each

    def progress(self, parameters: Settings, position: int) -> float:
        return 1.0

    def descent(self, parameters: Settings, position: int) -> float | None:
        return None
