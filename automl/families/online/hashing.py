"""Gives each level, and each chosen pair of levels, a row in a table of weights. It needs no vocabulary."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.families.online.fields import Fields
from automl.features.sampling import spread
from automl.graph import Columns, Tensor, joined
from automl.storable import storable

_MIXER = 0x2545F4914F6CDD1D
_SLOTS_PER_KEY = 4
# Among few keys each has many rows, so a collision costs more, and room is cheap.
_AMPLE_SLOTS_PER_KEY, _CHEAP_SLOTS = 64, 2**16 - 1
_FEWEST_BITS = 8
_COUNTED_CELLS = 500_000


@storable("hashing")
@dataclass(frozen=True)
class Hashing:
    """Multiply, add and shift: a key is a wrapping 64-bit product, and its slot is the upper bits."""

    fields: Fields
    multipliers: Ints
    addends: Ints
    pairs: Ints
    """Shape (pairs, 2): positions among the fields."""

    @classmethod
    def of(cls, fields: Fields, seed: int) -> Self:
        drawn = np.random.default_rng(seed).integers(2**64, size=(2, len(fields)), dtype=np.uint64)
        multipliers, addends = drawn.view(np.int64)
        return cls(fields, multipliers | 1, addends, np.zeros((0, 2), np.int64))

    def __len__(self) -> int:
        return len(self.fields) + len(self.pairs)

    def keys(self, x: Floats) -> Ints:
        """A column per field, then one per pair."""
        keys = self.fields.levels(x)
        keys *= self.multipliers
        keys += self.addends
        if not len(self.pairs):
            return keys
        return np.hstack([keys, paired(*(keys.take(side, axis=1) for side in self.pairs.T))])

    def express(self, x: Columns) -> Columns:
        keys = self.fields.express(x).each(_key, self.multipliers, self.addends, dtype=np.int64)
        return joined(keys, keys[self.pairs[:, 0]].each(_paired, keys[self.pairs[:, 1]], dtype=np.int64))

    def bits_for(self, x: Floats, rows: int, width: int, most_bits: int) -> int:
        """Enough for `rows` rows like these, if slots of `width` weights then fit in 2**`most_bits`."""
        sample = x[spread(len(x), _COUNTED_CELLS // max(len(self), 1) + 1)]
        counts = np.unique(self.keys(sample), return_counts=True)[1]
        # Good and Turing: new keys keep coming at the rate of those that were seen once.
        expected = len(counts) + int((counts == 1).sum() * max(rows / len(sample) - 1, 0))
        affordable = most_bits - (width - 1).bit_length()
        wanted = max(_SLOTS_PER_KEY * expected, min(_AMPLE_SLOTS_PER_KEY * expected, _CHEAP_SLOTS // width))
        return max(min(wanted.bit_length(), affordable), _FEWEST_BITS)


def paired(left: Ints, right: Ints) -> Ints:
    return left * _MIXER + right


def slots(keys: Ints, table_rows: int) -> Ints:
    """Rows of a table whose length is a power of two."""
    return (keys.view(np.uint64) >> np.uint64(_shift(table_rows))).astype(np.int32, order="C")


def express_slots(keys: Columns, table_rows: int) -> Columns:
    return keys.each(_slot, _shift(table_rows), dtype=np.int64)


def _shift(table_rows: int) -> int:
    return 65 - table_rows.bit_length()


def _key(level: Tensor, multiplier: Tensor, addend: Tensor) -> Tensor:
    return level * multiplier + addend


def _paired(left: Tensor, right: Tensor) -> Tensor:
    return left * _MIXER + right


def _slot(key: Tensor, shift: Tensor) -> Tensor:
    return key.cast(np.uint64).op("BitShift", shift.cast(np.uint64), direction="RIGHT").cast(np.int64)
