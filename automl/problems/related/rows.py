"""A related table, typed and sorted, so that the rows that a main row may use are one range."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints
from automl.problems.related.coded import Coded, picked
from automl.storable import storable

Values: TypeAlias = Floats | Coded


def taken(values: Values, rows: Ints) -> Values:
    return values.take(rows) if isinstance(values, Coded) else picked(values, rows)


@storable("related_rows")
@dataclass(frozen=True, eq=False)
class Rows:
    keys: tuple[Coded, ...]
    times: Floats | None
    """Present where only earlier rows may be used."""
    order: Floats | None
    values: dict[str, Values]
    links: tuple[tuple[Coded, ...], ...]
    """The keys into each of the table's own related tables."""
    count: int

    def sorted(self) -> Self:
        """By key, time and order. Rows that lack a key or a time can never be used, and are left out."""
        usable = np.ones(self.count, bool) if self.times is None else ~np.isnan(self.times)
        for key in self.keys:
            usable &= key.codes >= 0
        by = [part for part in (self.order, self.times) if part is not None]
        rows = np.lexsort([*by, *(key.codes for key in reversed(self.keys))])
        return self.take(rows[usable[rows]])

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            keys=tuple(key.take(rows) for key in self.keys),
            times=None if self.times is None else self.times[rows],
            order=None if self.order is None else self.order[rows],
            values={name: taken(values, rows) for name, values in self.values.items()},
            links=tuple(tuple(key.take(rows) for key in link) for link in self.links),
            count=len(rows),
        )

    def groups_of(self, keys: Sequence[Coded], count: int) -> Ints:
        """The number of each other row's key here, or -1."""
        groups = np.zeros(count, np.int64)
        for theirs, own, pairs in zip(keys, self.keys, self._grouping[0], strict=True):
            codes = theirs.codes_in(own)
            groups = np.where(
                (groups < 0) | (codes < 0), -1, pairs.get_indexer(groups * len(own.values) + codes)
            )
        return groups

    def starts(self, groups: Ints) -> Ints:
        return picked(self._bounds, groups, 0)

    def stops(self, groups: Ints, before: Floats | None = None, *, inclusive: bool = False) -> Ints:
        """Where each group's rows end, or those of them that are earlier than `before`."""
        if before is None:
            return picked(self._bounds[1:], groups, 0)
        moments, ranks = self._chronology
        rank = np.where(np.isnan(before), 0, _places(before, moments, "right" if inclusive else "left"))
        return np.where(groups < 0, 0, _places(groups * (len(moments) + 1) + rank, ranks, "left"))

    @cached_property
    def repeated_key(self) -> int | None:
        """A row whose key is also the next row's."""
        return _first(np.diff(self._grouping[1]) == 0)

    @property
    def repeats_moments(self) -> bool:
        return _first(np.diff(self._chronology[1]) == 0) is not None

    @property
    def spacings(self) -> Floats:
        """The times between one key's rows."""
        assert self.times is not None
        steps = np.diff(self.times)[np.diff(self._grouping[1]) == 0]
        return steps[steps > 0]

    @cached_property
    def patience(self) -> float:
        """How long a table that is up to date may plausibly go without a new row."""
        if self.times is None or self.count < 2:
            return np.inf
        return 2 * float(np.diff(self._chronology[0]).max(initial=0))

    @cached_property
    def last_time(self) -> float:
        return np.inf if self.times is None else float(self.times.max(initial=-np.inf))

    @property
    def nbytes(self) -> int:
        return 8 * self.count * (2 + len(self.keys) + len(self.values) + sum(map(len, self.links)))

    @cached_property
    def _grouping(self) -> tuple[list[pd.Index], Ints]:
        """For each key column, the distinct pairs of it with those before it; then each row's group."""
        steps, groups = [], np.zeros(self.count, np.int64)
        for key in self.keys:
            groups, pairs = pd.factorize(groups * len(key.values) + key.codes)
            steps.append(pd.Index(pairs))
        return steps, groups

    @cached_property
    def _bounds(self) -> Ints:
        return np.append(0, np.bincount(self._grouping[1], minlength=1).cumsum())

    @cached_property
    def _chronology(self) -> tuple[Floats, Ints]:
        """The distinct times, and one ascending integer for each row's group and time."""
        assert self.times is not None
        moments, ranks = np.unique(self.times, return_inverse=True)
        return moments, self._grouping[1] * (len(moments) + 1) + ranks


def _places(values: Array, among: Array, side: Literal["left", "right"]) -> Ints:
    """Searching in order keeps to the processor's cache, which is several times quicker in a large table."""
    order, places = values.argsort(), np.empty(len(values), np.int64)
    places[order] = among.searchsorted(values[order], side)
    return places


def _first(mask: Array) -> int | None:
    return int(mask.argmax()) if mask.any() else None
