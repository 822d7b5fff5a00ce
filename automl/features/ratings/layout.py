"""Rows arranged by user and by item, so that one small regression per id runs as a few matrix products."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from automl.arrays import Floats, Ints
from automl.features.keyed import as_ids

_ROWS_AT_ONCE, _IDS_AT_ONCE = 30_000, 2000
_PADDING = 1.25
_POWER_ITERATIONS = 4


class Side:
    """The users, or the items."""

    def __init__(self, values: Floats) -> None:
        codes, self.ids = pd.factorize(as_ids(values))
        self.codes: Ints = codes.astype(np.int32)
        self.sizes = np.bincount(self.codes)
        self.order = np.argsort(self.codes, kind="stable").astype(np.int32)

    def __len__(self) -> int:
        return len(self.ids)

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.codes, values, len(self)).astype(np.float64, copy=False)

    def batches(self, weight: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Some codes, then their rows and those rows' weights, each of shape (codes, rows)."""
        for codes, rows in self._batches:
            yield codes, rows, weight.take(rows) * (rows >= 0)

    @cached_property
    def _batches(self) -> list[tuple[Ints, Ints]]:
        """Ids with about equally many rows go together, padded with -1."""
        by_size, starts = np.argsort(self.sizes, kind="stable"), np.cumsum(self.sizes) - self.sizes
        sizes, first = self.sizes[by_size], 0
        batches: list[tuple[Ints, Ints]] = []
        while first < len(self):
            alike = int(np.searchsorted(sizes, int(sizes[first] * _PADDING), side="right"))
            last = min(alike, first + min(_ROWS_AT_ONCE // int(sizes[first]) + 1, _IDS_AT_ONCE))
            codes, steps = by_size[first:last], np.arange(sizes[last - 1])
            rows = self.order.take(starts[codes, None] + steps, mode="clip")
            batches.append((codes, np.where(steps < self.sizes[codes, None], rows, -1)))
            first = last
        return batches


class Pairs:
    """Who met what, row by row. A fit leaves a row out by giving it no weight."""

    def __init__(self, values: Floats) -> None:
        self.sides = users, items = Side(values[:, 0]), Side(values[:, 1])
        self._structure = items.codes[users.order], np.r_[0, np.cumsum(users.sizes)].astype(np.int32)

    def matrix(self, values: Floats) -> Any:
        """Sparse, of shape (users, items). The values of a repeated pair add up."""
        from scipy.sparse import csr_array

        users, items = self.sides
        return csr_array((values[users.order], *self._structure), shape=(len(users), len(items)))

    def components(self, values: Floats, weight: Floats, rank: int, seed: int) -> list[Floats]:
        """Each side's leading singular vectors of `values`, with busy users and items counting for less."""
        users, items = (
            ((side.totals(weight) + 1) ** -0.5)[side.codes].astype(np.float32) for side in self.sides
        )
        matrix = self.matrix(values * weight * users * items)
        right = np.random.default_rng(seed).standard_normal(
            (matrix.shape[1], min(rank, *matrix.shape)), np.float32
        )
        for _ in range(_POWER_ITERATIONS):
            right = np.linalg.qr(matrix.T @ (matrix @ right))[0]
        left = matrix @ right
        rotation = np.linalg.eigh(left.T @ left)[1][:, ::-1]
        return [left @ rotation, right @ rotation]


def ridge(x: Floats, y: Floats, weight: Floats, penalty: Floats) -> tuple[Floats, Floats, Floats]:
    """A regression per id, on `x` of shape (ids, rows, columns).

    Returns the coefficients, and the right-hand side and the diagonal of the equations that they solve.
    """
    weighted = (x * weight[:, :, None]).transpose(0, 2, 1)
    gram, moments = (weighted @ x).astype(np.float64), weighted @ y[:, :, None]
    diagonal = np.einsum("ijj->ij", gram)  # a view
    diagonal += penalty
    coefficients = moments / gram if x.shape[2] == 1 else np.linalg.solve(gram, moments)
    return coefficients[:, :, 0], moments[:, :, 0], diagonal
