"""Reads a matrix as fields of levels: category codes and whole numbers as they are, numbers by their bin."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data.identifiers import is_unique
from automl.features.sampling import spread
from automl.graph import Columns, Tensor, joined
from automl.graph.columns import LARGEST_NUMBER, merged
from automl.graph.plan import Call, Plan, padded
from automl.graph.trees import intervals
from automl.storable import storable

# Below every number, so that it has a bin and a level to itself.
_MISSING = float(np.float32(-4 * LARGEST_NUMBER))
_LARGEST_LEVEL = 2.0**62
_ROWS_PER_BIN = 100


@storable("fields")
@dataclass(frozen=True)
class Fields:
    whole: Ints
    binned: Ints
    edges: tuple[Floats, ...]
    """Of each binned column. A bin includes its upper edge."""

    @classmethod
    def fit(cls, x: Floats, n_numbers: int, bins: int) -> Self:
        """A column of many whole numbers may hold codes or a quantity, so it is read both ways."""
        sample = x[spread(len(x))]
        whole, binned, edges = list(range(n_numbers, x.shape[1])), [], []
        for position in range(n_numbers if bins else 0):
            values = sample[~np.isnan(sample[:, position]), position]
            distinct = np.unique(values)
            if are_codes := (distinct % 1 == 0).all() and not is_unique(len(distinct), len(values)):
                whole.append(position)
            if len(distinct) > bins or not are_codes:
                count = min(bins, len(values) // _ROWS_PER_BIN + 1)
                inner = np.unique(np.quantile(values, np.arange(1, count) / count, method="lower"))
                binned.append(position)
                edges.append(np.r_[_MISSING / 2, inner].astype(np.float32))
        return cls(np.array(whole, np.int64), np.array(binned, np.int64), tuple(edges))

    def __len__(self) -> int:
        return len(self.whole) + len(self.binned)

    def levels(self, x: Floats) -> Ints:
        """Shape (rows, fields), int64."""
        x = np.fmax(x, np.float32(_MISSING))
        levels = np.empty((len(x), len(self)), np.int64)
        levels[:, : len(self.whole)] = x.take(self.whole, axis=1).clip(-_LARGEST_LEVEL, _LARGEST_LEVEL)
        # Counting the edges below is several times quicker than searching among so few.
        below = self._padded_edges < np.ascontiguousarray(x.take(self.binned, axis=1).T)
        count_type = np.min_scalar_type(len(below))
        levels[:, len(self.whole) :] = below.view(np.uint8).sum(axis=0, dtype=count_type).T
        return levels

    @cached_property
    def _padded_edges(self) -> Floats:
        """Shape (edges, binned columns, 1)."""
        edges = padded(self.edges, np.inf).T if self.edges else np.zeros((0, 0))
        return np.ascontiguousarray(edges)[:, :, None]

    def express(self, x: Columns) -> Columns:
        for column, edges in zip(self.binned, self.edges, strict=True):
            x[np.full(len(edges) - 1, column)].note(edges[1:])
        filled = x.each(_filled)
        bins = merged(_bins, [filled[self.binned]], self.edges, len(self.binned))
        return joined(filled[self.whole].each(_bounded), bins)


def _filled(x: Tensor) -> Tensor:
    return x.filled(_MISSING)


def _bounded(x: Tensor) -> Tensor:
    return x.clip(-_LARGEST_LEVEL, _LARGEST_LEVEL)


def _bins(plan: Plan, calls: list[Call]) -> Ints:
    edges = [part.astype(np.float64) for call in calls for part in call.state]
    x = plan.gathered(np.concatenate([call.inputs[0] for call in calls]), np.float64)
    firsts = np.cumsum([0, *(len(part) + 1 for part in edges[:-1])])
    return plan.source(intervals(x, edges) - firsts[:, None], len(edges))
