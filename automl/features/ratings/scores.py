"""What is kept of any model of users and items: a row per id, and the products that make scores of them."""

from dataclasses import dataclass

import numpy as np

from automl.arrays import Floats, Ints
from automl.features.keyed import ById
from automl.features.ratings.layout import Pairs
from automl.graph import Columns, Tensor, affine, joined
from automl.storable import storable

ROWS_AT_ONCE = 4000
_LARGEST_HALF = float(np.finfo(np.float16).max)


@storable("pair_scores")
@dataclass(frozen=True)
class PairScores:
    """A row's values are a one, its attributes, its user's row and its item's row, side by side."""

    users: ById
    items: ById
    left: Ints
    right: Ints
    mix: Floats
    """Shape (products, scores): how much each product of a `left` and a `right` value adds to each score."""

    def scores(self, ids: Floats, attributes: Floats) -> Floats:
        result = np.empty((len(ids), self.mix.shape[1]))
        for start in range(0, len(ids), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            users, items = self.users.rows(ids[rows, 0]), self.items.rows(ids[rows, 1])
            values = np.hstack([np.ones((len(users), 1)), attributes[rows], users, items])
            result[rows] = (values[:, self.left] * values[:, self.right]) @ self.mix
        return result

    def express(self, ids: Columns, attributes: Columns) -> Columns:
        values = joined(
            ids.constants(1), attributes, self.users.express(ids[:1]), self.items.express(ids[1:])
        )
        return affine(values[self.left].each(Tensor.__mul__, values[self.right], dtype=np.float64), self.mix)


class Formulas:
    """Builds a `PairScores`. A value goes by its number, and a term is a sum of products of values."""

    def __init__(self, pairs: Pairs, n_attributes: int = 0) -> None:
        self.one, self.attributes = np.zeros(1, np.int64), 1 + np.arange(n_attributes)
        self._ids = [side.ids for side in pairs.sides]
        self._stored: tuple[list[Floats], list[Floats]] = [], []
        self._owners = [-1] * (1 + n_attributes)
        self._products: list[tuple[int, int, float]] = []

    def store(self, side: int, values: Floats) -> Ints:
        """The numbers of these values, which have a row per id. Half precision is ample for estimates."""
        values = values.reshape(len(values), -1)
        self._stored[side].append(np.clip(values, -_LARGEST_HALF, _LARGEST_HALF).astype(np.float16))
        self._owners += [side] * values.shape[1]
        return np.arange(len(self._owners) - values.shape[1], len(self._owners))

    def term(self, left: Ints, right: Ints | None = None, times: Floats | float = 1.0) -> list[int]:
        """Add terms together with `+`."""
        first = len(self._products)
        self._products += zip(
            *np.broadcast_arrays(left, self.one if right is None else right, times), strict=True
        )
        return list(range(first, len(self._products)))

    def factorised(self, vectors: list[Floats], times: float) -> tuple[list[int], list[int]]:
        """The terms of `Factors.vectors`: both biases, and the product of the factors."""
        users, items = self.store(0, vectors[0]), self.store(1, vectors[1])
        return self.term(np.r_[users[0], items[0]], times=times), self.term(users[1:], items[1:], times)

    def finish(self, scores: list[list[int]]) -> PairScores:
        left, right, times = map(np.array, zip(*self._products, strict=True))
        mix = np.zeros((len(times), len(scores)))
        for column, products in enumerate(scores):
            mix[products, column] = times[products]
        places = np.argsort(np.argsort(self._owners, kind="stable"))
        users, items = (
            ById.of(ids, np.hstack(rows)) for ids, rows in zip(self._ids, self._stored, strict=True)
        )
        return PairScores(users, items, places[left], places[right], mix)
