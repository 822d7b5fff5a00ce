"""The fitted online models. Their tables are in half precision, since they may hold millions of weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats, Ints
from automl.families.base import Model
from automl.families.linear import LinearModel
from automl.families.online.hashing import Hashing, express_slots, slots
from automl.features.sampling import Standardiser
from automl.graph import Columns, Tensor, links
from automl.graph.algebra import weighted_sum
from automl.graph.lookups import looked_up
from automl.links import to_prediction
from automl.storable import storable

_CELLS_AT_ONCE = 500_000


def halved(weights: Floats) -> Floats:
    largest = np.finfo(np.float16).max
    return weights.clip(-largest, largest).astype(np.float16)


@storable("hashed_linear")
@dataclass(frozen=True)
class HashedLinear(Model):
    """A weight per hashed level, plus a linear model of the standardised numbers, which come first in `x`."""

    hashing: Hashing
    weights: Floats
    """Shape (slots, outputs)."""
    standardiser: Standardiser
    linear: LinearModel

    def scores(self, x: Floats) -> Floats:
        return _in_parts(self._scores, x, len(self.hashing) * self.weights.shape[1])

    def _scores(self, x: Floats) -> Floats:
        levels = _rows(self.weights, self.hashing.keys(x)).sum(axis=1)
        return levels + self.linear.scores(self.standardiser.apply(x[:, : len(self.standardiser.mean)]))

    def express(self, x: Columns) -> Columns:
        n_numbers, outputs = len(self.standardiser.mean), self.weights.shape[1]
        if n_numbers:
            linear = self.linear.express(self.standardiser.express(x[:n_numbers]))
        else:
            linear = x.constants(self.linear.intercept)
        found = _express_rows(self.weights, self.hashing.express(x))
        terms = [linear, *(found[start : start + outputs] for start in range(0, len(found), outputs))]
        return weighted_sum(terms, np.ones(len(terms)))


@storable("factorised")
@dataclass(frozen=True)
class Factorised(Model):
    """Adds the dot product of two levels' vectors, for every pair of the chosen fields."""

    additive: HashedLinear
    fields: Ints
    vectors: Floats
    """Shape (slots, partners, outputs, factors). A field-aware level has a vector per partner field."""

    def scores(self, x: Floats) -> Floats:
        cells = len(self.fields) * self.vectors[0].size
        return self.additive.scores(x) + _in_parts(self._interactions, x, cells)

    def _interactions(self, x: Floats) -> Floats:
        own = _rows(self.vectors, self.additive.hashing.keys(x).take(self.fields, axis=1))
        if (n_partners := self.vectors.shape[1]) == 1:
            partners = own.sum(axis=1, keepdims=True) - own
        else:
            partners = own.swapaxes(1, 2) * _others(n_partners)
        return np.einsum("rfpok,rfpok->ro", own, partners) / 2

    def express(self, x: Columns) -> Columns:
        own = _express_rows(self.vectors, self.additive.hashing.express(x)[self.fields])
        shape = len(self.fields), *self.vectors.shape[1:]
        interactions = own.together(_interactions, count=self.vectors.shape[2], options=shape)
        return weighted_sum([self.additive.express(x), interactions], np.ones(2))


@storable("margins")
@dataclass(frozen=True)
class Margins(Model):
    """A support vector machine's scores as probabilities, which the search then calibrates."""

    machine: HashedLinear

    def scores(self, x: Floats) -> Floats:
        return to_prediction("logit", self.machine.scores(x))

    def express(self, x: Columns) -> Columns:
        scores = self.machine.express(x)
        return scores.together(links.to_prediction, options=("logit", len(scores)))


def _in_parts(function: Callable[[Floats], Floats], x: Floats, cells_per_row: int) -> Floats:
    rows = _CELLS_AT_ONCE // max(cells_per_row, 1) + 1
    return np.concatenate([function(x[start : start + rows]) for start in range(0, max(len(x), 1), rows)])


def _rows(table: Floats, keys: Ints) -> Floats:
    return table.take(slots(keys, len(table)), axis=0).astype(np.float64)


def _express_rows(table: Floats, keys: Columns) -> Columns:
    offsets = np.zeros(len(keys), np.int64)
    return looked_up(express_slots(keys, len(table)), offsets, table.reshape(len(table), -1))


def _others(n_fields: int) -> Floats:
    return 1 - np.eye(n_fields)[:, :, None, None]


def _interactions(x: Tensor, n_fields: int, n_partners: int, outputs: int, factors: int) -> Tensor:
    own = x.reshape(0, n_fields, n_partners, outputs, factors, -1)
    if n_partners == 1:
        partners = own.reduce("Sum", 1) - own
    else:
        partners = own.transpose(0, 2, 1, 3, 4, 5) * _others(n_fields)[..., None]
    products = (own * partners).reshape(0, n_fields * n_partners, outputs, factors, -1)
    return products.reduce("Sum", 1, keep=False).reduce("Sum", 2, keep=False) / 2
