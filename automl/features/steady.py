"""Drops the numbers that mostly tell when a row happened, by which a model would memorise the past."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats
from automl.data import Table
from automl.features.base import Supervision
from automl.features.sampling import spread
from automl.features.selection import Selection
from automl.features.traits import Traits
from automl.settings import Settings
from automl.storable import storable

_COMPARED_ROWS = 2000
_LARGEST_SHIFT = 0.6


def _shift(earlier: Floats, later: Floats) -> float:
    """The Kolmogorov-Smirnov distance. Missing values sort last."""
    both = np.concatenate([earlier, later])
    first, second = (np.sort(x).searchsorted(both, "right") / len(x) for x in (earlier, later))
    return float(np.abs(first - second).max())


@storable("steady")
@dataclass(frozen=True)
class Steady(Selection):
    options = ("steady",)

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not recipe["steady"] or not supervision.splits:
            return None
        last = supervision.splits[-1]
        earlier, later = (
            table.numbers[r[spread(len(r), _COMPARED_ROWS)]].T for r in (last.train, last.valid)
        )
        is_steady = np.array(list(map(_shift, earlier, later))) <= _LARGEST_SHIFT
        return (
            cls(np.flatnonzero(is_steady)).applied_to(table)
            if is_steady.any() and not is_steady.all()
            else None
        )

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.forward

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return 5e-4 * traits.columns * recipe["steady"]
