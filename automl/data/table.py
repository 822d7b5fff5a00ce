"""The typed table: a frame's columns as positional blocks."""

from dataclasses import dataclass, field, replace
from typing import Self

from automl.arrays import Array, Floats, Ints
from automl.data.keys import NO_KEYS, Keys
from automl.data.sparse import Block
from automl.storable import storable

MISSING_CODE = 0


@storable("table")
@dataclass(frozen=True)
class Table:
    """Row-major blocks of shape (rows, columns). Any of them may have no columns."""

    numbers: Floats
    """float32. NaN is missing, and nothing is infinite."""
    categories: Ints
    """int32. In column j, 0 is missing, `code_counts[j] - 1` is unseen, and the levels lie between."""
    code_counts: Ints
    times: Floats
    """float64 seconds since 1970, UTC. NaN is missing."""
    texts: Array
    """Python strings. The empty string is missing."""
    keys: Keys = field(default=NO_KEYS, kw_only=True)
    sparse: tuple[Block, ...] = ()
    """Made by feature steps, for the families that take them."""

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Ints | slice) -> Self:
        return replace(
            self,
            numbers=self.numbers[rows],
            categories=self.categories[rows],
            times=self.times[rows],
            texts=self.texts[rows],
            sparse=tuple(block.take(rows) for block in self.sparse),
        )
