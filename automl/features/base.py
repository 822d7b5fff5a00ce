"""The contract of a feature step."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from automl.arrays import Array, Ints
from automl.data import Table
from automl.features.traits import Traits
from automl.graph import GraphTable
from automl.graph.columns import LARGEST_NUMBER
from automl.labels import Labels
from automl.settings import Settings
from automl.validation import Fold


@dataclass(frozen=True)
class Supervision:
    """What a step may know about its training rows besides their features."""

    labels: Labels
    seed: int
    make_splits: Callable[[], list[Fold]]
    widened: Callable[[int], tuple[Table, Labels] | None] = lambda _: None
    """Where the rows are a small sample: up to so many other training rows, followed by these, as typed.

    The others may inform these as a split's training rows do. All have the target on its first scale.
    """

    @cached_property
    def splits(self) -> list[Fold]:
        """Splits of the training rows that respect the run's groups and time.

        A feature built from the target must take each row's value from the split that validates it.
        """
        return self.make_splits()


class Step(ABC):
    """A fitted step is a storable dataclass; the class itself is the plug-in."""

    options: ClassVar[tuple[str, ...]]
    """The recipe keys that it reads. Their legal values are in `search_spaces/features.toml`."""

    @classmethod
    @abstractmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        """The fitted step and the transformed training rows, or None if there is nothing to do."""

    @abstractmethod
    def transform(self, table: Table) -> Table:
        """Transform new rows, each independently of the others."""

    def express(self, table: GraphTable) -> GraphTable:
        """`transform` in an ONNX graph. Optional: a step without it runs in Python and cannot be exported.

        Trees split on the last bit, so give the very same float32: repeat `transform`'s operations in its
        own precision, or work in float64 in both and round once.
        """
        raise NotImplementedError

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        """Whether the option can change anything on such a table. If not, it is not searched."""
        return True

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        """A guess, for planning time and memory."""
        return 0

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        """A guess at the seconds that fitting takes on one core."""
        return 2e-8 * traits.rows * max(cls.added_columns(traits, recipe), 0)

    def applied_to(self, table: Table) -> tuple[Self, Table]:
        return self, self.transform(table)


def _bounded(values: Array) -> Array:
    return np.clip(values, -LARGEST_NUMBER, LARGEST_NUMBER).astype(np.float32, copy=False)


def with_numbers(table: Table, numbers: Array) -> Table:
    return replace(table, numbers=_bounded(numbers))


def with_more_numbers(table: Table, *blocks: Array) -> Table:
    blocks = tuple(_bounded(block) if block.dtype.kind == "f" else block for block in blocks)
    return replace(table, numbers=np.concatenate([table.numbers, *blocks], axis=1, dtype=np.float32))


def with_categories(table: Table, columns: Ints) -> Table:
    """Keep only these category columns."""
    return replace(table, categories=table.categories[:, columns], code_counts=table.code_counts[columns])


def code_offsets(code_counts: Ints) -> Ints:
    """Added to a block of codes, these give every level of every column its own number."""
    return np.cumsum(code_counts) - code_counts


def level_rows(table: Table) -> Ints:
    """How many rows hold each level, numbered as by `code_offsets`."""
    numbered = table.categories + code_offsets(table.code_counts)
    return np.bincount(numbered.ravel(), minlength=int(table.code_counts.sum()))
