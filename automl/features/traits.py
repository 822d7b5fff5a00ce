"""Broad facts about a table: all that the search may know when it plans."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.data.keys import NO_KEYS, Keys
from automl.features.codes import MANY_LEVELS, count_codes
from automl.features.sampling import spread
from automl.labels import Labels
from automl.text.sizes import characters_per_row, distinct_words


@dataclass(frozen=True)
class Traits:
    rows: int
    outputs: int
    is_regression: bool
    numbers: int
    integers: int
    """How many of the numbers could be category codes."""
    incomplete: int
    """How many columns have missing values."""
    levels: tuple[int, ...]
    """The number of levels in each category."""
    times: int
    texts: int
    nonnegative_target: bool
    codes: int = 0
    """How many integer columns have many values that act on the target as a category's levels do."""
    characters: float = 0
    """Of text, in the mean row."""
    words: int = 0
    """How many different ones a sample of the texts has."""
    forward: bool = False
    """Whether the rows have times, and so are validated forward."""
    queries: int = 0
    """How many groups the metric ranks within."""
    streamed_rows: int = 0
    """The rows of the whole file, where the table is a sample of it."""
    keys: Keys = NO_KEYS

    @classmethod
    def of(cls, table: Table, labels: Labels) -> Self:
        rows = spread(len(table))
        sample, sampled_labels = table.take(rows), labels.take(rows)
        integers = _integer_counts(sample.numbers)
        return cls(
            rows=len(table),
            keys=table.keys,
            outputs=labels.n_outputs,
            is_regression=labels.is_regression,
            numbers=table.numbers.shape[1],
            integers=len(integers),
            incomplete=sum(int(np.isnan(b).any(axis=0).sum()) for b in (sample.numbers, sample.times)),
            levels=tuple(max(int(count) - 2, 1) for count in table.code_counts),
            times=table.times.shape[1],
            texts=table.texts.shape[1],
            characters=characters_per_row(sample.texts),
            words=distinct_words(sample.texts),
            nonnegative_target=labels.is_regression and bool(labels.y.min() >= 0),
            codes=count_codes(sample.numbers, integers, sampled_labels),
        )

    @property
    def segmented(self) -> int:
        """1 if the user named a segment column."""
        return int(self.keys.segment_is_named)

    @property
    def ratings(self) -> int:
        """1 if a row is mainly a user's meeting with an item."""
        return int(bool(self.keys.pair) and not self.keys.pair_is_among_others)

    @property
    def many_levels(self) -> int:
        """How many columns, of categories or integer codes, have too many levels for a booster."""
        return self.codes + sum(levels > MANY_LEVELS for levels in self.levels)

    @property
    def wordy(self) -> int:
        """1 unless the texts are a small part of a row, such as a name among many other columns."""
        return int(self.texts > 0 and self.characters >= min(5 * self.others, 50))

    @property
    def others(self) -> int:
        """The columns that are not text."""
        return self.columns - self.texts

    @property
    def categories(self) -> int:
        return len(self.levels)

    @property
    def columns(self) -> int:
        return self.numbers + self.categories + self.times + self.texts


def integer_columns(numbers: Floats) -> Ints:
    """Columns of whole numbers that repeat enough to be category codes."""
    return np.array(list(_integer_counts(numbers)), np.int64)


def _integer_counts(numbers: Floats) -> dict[int, int]:
    sample = numbers[spread(len(numbers))]
    whole = np.flatnonzero(((sample == np.rint(sample)) | np.isnan(sample)).all(axis=0))
    counts = {int(j): len(np.unique(sample[:, j])) for j in whole}
    return {j: count for j, count in counts.items() if 2 <= count <= len(sample) / 2}
