"""Keys and categories as codes, and how one table's keys find another's."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from automl.arrays import Array, Ints
from automl.data.frames import Cells, factorize, objects
from automl.data.levels import level_name
from automl.data.numbers import parse_number
from automl.storable import storable


@storable("coded")
@dataclass(frozen=True, eq=False)
class Coded:
    values: Array
    """Distinct numbers or strings."""
    codes: Ints
    """-1 is missing."""

    @classmethod
    def key(cls, cells: Cells) -> Self:
        """Numbers stay numbers, in whatever dtype they come."""
        codes, values = factorize(cells)
        if cells.dtype.kind in "iuf" or all(isinstance(value, Real) for value in values):
            numbers = np.array(values) + 0  # booleans become integers
            if numbers.dtype != object:  # else they are too long for 64 bits
                return cls(numbers, codes)
        return cls._named(codes, values)

    @classmethod
    def names(cls, cells: Cells) -> Self:
        return cls._named(*factorize(cells))

    @classmethod
    def _named(cls, codes: Ints, values: list[Any]) -> Self:
        """Sorted, so that a tie between two is settled alike in every table."""
        merged, names = pd.factorize(
            objects([*(level_name(v).strip() or None for v in values), None]), sort=True
        )
        return cls(names, merged[codes].astype(np.int32))

    def parsed(self) -> Self:
        """As numbers, if all its strings are numbers or stand for missing ones."""
        if not self._is_text or None in (numbers := list(map(parse_number, self.values))):
            return self
        return self.key(objects(numbers)).take(self.codes)

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints) -> Self:
        """A row of -1 is missing."""
        return replace(self, codes=picked(self.codes, rows, -1))

    def cells(self) -> Cells:
        used = self._trimmed()
        return pd.Categorical.from_codes(used.codes, pd.Index(used.values, dtype=object))

    def code_of(self, value: str) -> int:
        """-1 if it is absent. Another version of a table may write 7 as 7.0."""
        code = int(self._index.get_indexer(pd.Index([value], dtype=object))[0])
        return code if code >= 0 or not value.isdigit() else int(self._find(np.array([int(value)]))[0])

    def codes_in(self, other: "Coded") -> Ints:
        """Each row's code among the other's values, or -1. Against numbers, "007" is 7."""
        own = self._trimmed()
        if own._is_text and other._is_text:
            found = other._index.get_indexer(own._index)
        else:
            numbers, codes = own._numbers
            found = np.full(len(own.values), -1)
            found[codes] = other._find(numbers.to_numpy())
        return picked(found, own.codes, -1)

    def _find(self, numbers: Array) -> Ints:
        known, codes = self._numbers
        # In another dtype, pandas would convert and hash every known number again.
        with np.errstate(invalid="ignore"):
            alike = numbers.astype(known.to_numpy().dtype) if numbers.dtype != object else numbers
        return np.where(alike == numbers, picked(codes, known.get_indexer(alike), -1), -1)

    def _trimmed(self) -> Self:
        """So that the work on a few rows does not grow with their table."""
        if len(self.codes) >= len(self.values):
            return self
        used = np.unique(self.codes[self.codes >= 0])
        return type(self)(self.values[used], np.where(self.codes < 0, -1, used.searchsorted(self.codes)))

    @property
    def _is_text(self) -> bool:
        return self.values.dtype == object

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.values, dtype=self.values.dtype)

    @cached_property
    def _numbers(self) -> tuple[pd.Index, Ints]:
        """The values that are numbers, and their codes."""
        if not self._is_text:
            return self._index, np.arange(len(self.values))
        parsed = {
            number: code
            for code, value in enumerate(self.values)
            if _is_number(number := parse_number(value))
        }
        return pd.Index(np.array(list(parsed))), np.array(list(parsed.values()), np.int64)


def _is_number(parsed: float | None) -> bool:
    return parsed is not None and parsed == parsed


def picked(values: Array, rows: Ints, absent: float = np.nan) -> Array:
    """`values[rows]`, with `absent` where a row is -1."""
    return np.where(rows < 0, absent, values[rows]) if len(values) else np.full(rows.shape, absent)
