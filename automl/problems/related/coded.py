"""Keys and categories as codes, and how one table's keys find another's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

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
        if cells.dtype.kind not in "iuf":
            return cls.names(cells)
        codes, values = pd.factorize(cells)
        return cls(np.array(values.tolist()), codes)

    @classmethod
    def names(cls, cells: Cells) -> Self:
        """Sorted, so that a tie between two is settled alike in every table."""
        codes, values = factorize(cells)
        merged, names = pd.factorize(
            objects([*(level_name(v).strip() or None for v in values), None]), sort=True
        )
        return cls(names, merged[codes].astype(np.int32))

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints) -> Self:
        """A row of -1 is missing."""
        return replace(self, codes=picked(self.codes, rows, -1))

    def cells(self) -> Cells:
        used = self._trimmed()
        return pd.Categorical.from_codes(used.codes, pd.Index(used.values, dtype=object))

    def code_of(self, value: str) -> int:
        """-1 if it is absent."""
        return int(self._index.get_indexer([value])[0])

    def codes_in(self, other: "Coded") -> Ints:
        """Each row's code among the other's values, or -1. Against numbers, "007" is 7."""
        own = self._trimmed()
        if own._is_text == other._is_text:
            found = other._index.get_indexer(pd.Index(own.values, dtype=own.values.dtype))
        else:
            (numbers, codes), (known, known_codes) = own._as_numbers, other._as_numbers
            found = np.full(len(own.values), -1)
            found[codes] = picked(known_codes, pd.Index(known).get_indexer(numbers), -1)
        return picked(found, own.codes, -1)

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
    def _as_numbers(self) -> tuple[Array, Ints]:
        """The values that are numbers, and their codes."""
        if not self._is_text:
            return self.values, np.arange(len(self.values))
        parsed = {
            number: code
            for code, value in enumerate(self.values)
            if _is_number(number := parse_number(value))
        }
        return np.array(list(parsed)), np.array(list(parsed.values()), np.int64)


def _is_number(parsed: float | None) -> bool:
    return parsed is not None and parsed == parsed


def picked(values: Array, rows: Ints, absent: float = np.nan) -> Array:
    """`values[rows]`, with `absent` where a row is -1."""
    return np.where(rows < 0, absent, values[rows]) if len(values) else np.full(rows.shape, absent)
