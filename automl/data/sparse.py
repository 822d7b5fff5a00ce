"""Columns that are nearly all zero."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from automl.arrays import Floats, Ints


@dataclass(frozen=True)
class Block:
    """A matrix whose rows are divided by their lengths."""

    values: Any
    """A float32 CSR array of whole numbers, so that a sum in float64 is exact in any order."""
    lengths: Floats

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def nbytes(self) -> int:
        return self.values.data.nbytes + self.values.indices.nbytes + self.lengths.nbytes

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, values=self.values[rows], lengths=self.lengths[rows])

    def times(self, matrix: Floats) -> Floats:
        """In the precision of `matrix`."""
        return self.values @ matrix / self.lengths.astype(matrix.dtype)[:, None]

    def transposed_times(self, matrix: Floats) -> Floats:
        return self.values.T @ (matrix / self.lengths[:, None]).astype(np.float32)


@dataclass(frozen=True)
class SparseRows:
    """What a family that takes sparse input gets in place of a matrix, if the table has sparse columns."""

    dense: Floats
    blocks: tuple[Block, ...]

    @classmethod
    def of(cls, x: "Floats | SparseRows") -> "SparseRows":
        return x if isinstance(x, SparseRows) else cls(x, ())

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def nbytes(self) -> int:
        return self.dense.nbytes + sum(block.nbytes for block in self.blocks)
