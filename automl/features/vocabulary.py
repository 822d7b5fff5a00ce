"""The n-grams that a fold's training rows know, and weights on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data.sparse import Block
from automl.features.traits import Traits
from automl.graph import Columns, GraphTable, Tensor
from automl.graph.ngrams import GraphBlock
from automl.settings import Settings
from automl.storable import storable
from automl.text.memo import batches, remembered
from automl.text.tokens import BUCKETS, COUNT_BITS, MOST_COUNTED, Tokeniser

_FEWEST_ROWS = 2
_MOST_WEIGHTS = 1_000_000
_ENTRIES_AT_ONCE = 200_000
_REMEMBERED_ENTRIES = 40_000_000
# Logarithms are kept as whole twelfths, so that all sums are exact.
_STEPS = 12
_COUNTS = np.arange(MOST_COUNTED + 1)
_COUNT_VALUES = {
    "tfidf": np.rint(_STEPS * (1 + np.log(np.maximum(_COUNTS, 1)))).astype(np.int32),
    "binary": np.ones_like(_COUNTS, np.int32),
    "count": _COUNTS.astype(np.int32),
}


@storable("vocabulary")
@dataclass(frozen=True)
class Vocabulary:
    """Of one text column, under one tokeniser."""

    column: int
    tokeniser: Tokeniser
    weighting: str
    gaps: Ints
    """Between its buckets, in order: far smaller to store than the buckets."""
    rarities: Ints

    @classmethod
    def fit(cls, texts: Array, column: int, tokeniser: Tokeniser, recipe: Settings, most: int) -> Self:
        """The commonest n-grams, after any stop words."""
        found = np.concatenate(remembered(tokeniser, texts[:, column]))
        buckets, rows = np.unique(np.right_shift(found, COUNT_BITS, out=found), return_counts=True)
        buckets, rows = buckets[rows >= _FEWEST_ROWS], rows[rows >= _FEWEST_ROWS]
        skipped = recipe["stop_words"] if tokeniser.by_words else 0
        kept = np.sort(np.argsort(-rows, kind="stable")[skipped : skipped + most])
        gaps, weighting = np.diff(buckets[kept], prepend=0), recipe["ngram_weighting"]
        rarities = _STEPS * (1 + np.log((1 + len(texts)) / (1 + rows[kept])))
        rarities = np.rint(rarities) if weighting == "tfidf" else np.ones(len(kept))
        small_gaps = gaps.astype(np.min_scalar_type(gaps.max(initial=0)))
        return cls(column, tokeniser, weighting, small_gaps, rarities.astype(np.uint8))

    @property
    def buckets(self) -> Ints:
        return np.cumsum(self.gaps, dtype=np.int64)

    def block(self, texts: Array) -> Block:
        from scipy.sparse import csr_array

        column_of = np.zeros(BUCKETS, np.int32)  # counted from one
        column_of[self.buckets] = np.arange(1, len(self.gaps) + 1)
        readings = remembered(self.tokeniser, texts[:, self.column])
        sizes = np.fromiter(map(len, readings), np.int64, len(readings))
        values, columns = np.empty(sizes.sum(), np.float32), np.empty(sizes.sum(), np.int32)
        bounds, squares = np.zeros(len(texts) + 1, np.int32), np.zeros(len(texts))
        for rows in batches(sizes, _ENTRIES_AT_ONCE):
            packed = np.concatenate(readings[rows])
            found = column_of.take(packed >> COUNT_BITS)
            known = np.flatnonzero(found)
            start, ends = bounds[rows.start], np.searchsorted(known, np.cumsum(sizes[rows]))
            found = found[known] - 1
            worth = _COUNT_VALUES[self.weighting].take(packed[known] & MOST_COUNTED) * self.rarities.take(
                found
            )
            values[start : start + len(known)], columns[start : start + len(known)] = worth, found
            bounds[1:][rows] = start + ends
            squares[rows] = np.diff(np.r_[0, np.cumsum(np.square(worth, dtype=np.int64))][ends], prepend=0)
        matrix = csr_array(
            (values[: bounds[-1]], columns[: bounds[-1]], bounds), (len(texts), len(self.gaps))
        )
        return Block(matrix, np.sqrt(np.maximum(squares, 1)))

    def express(self, table: GraphTable) -> GraphBlock:
        worth = tuple(_COUNT_VALUES[self.weighting].tolist())
        return GraphBlock(
            table.plan, table.texts[self.column], self.tokeniser, worth, self.buckets, self.rarities
        )


def fit_vocabularies(
    texts: Array, recipe: Settings, outputs: int, most: int = BUCKETS
) -> tuple[Vocabulary, ...]:
    """For each column, of its words and of its characters. They shrink as a model's outputs grow."""
    tokenisers = (
        Tokeniser(True, recipe["word_ngrams"], recipe["digits"], recipe["stem"]),
        Tokeniser(False, recipe["character_ngrams"], recipe["digits"]),
    )
    most = min(most, recipe["most_ngrams"], _MOST_WEIGHTS // outputs)
    fitted = (
        Vocabulary.fit(texts, column, tokeniser, recipe, most)
        for column in range(texts.shape[1])
        for tokeniser in tokenisers
        if tokeniser.longest
    )
    return tuple(vocabulary for vocabulary in fitted if len(vocabulary.gaps))


def entries_per_row(characters: float, recipe: Settings) -> int:
    """A guess at the distinct n-grams in so many characters."""
    return round(characters * (0.15 * recipe["word_ngrams"] + 0.55 * recipe["character_ngrams"]))


def reading_cost(traits: Traits, recipe: Settings) -> float:
    """Of the vocabularies and blocks, and of tokenising as far as a worker cannot remember its results."""
    entries = traits.rows * entries_per_row(traits.characters, recipe)
    forgotten = min(entries / _REMEMBERED_ENTRIES, 1)
    return 0.01 + 4e-6 * traits.rows * traits.texts + entries * (5e-8 + 1e-7 * forgotten)


@storable("block_weights")
@dataclass(frozen=True)
class BlockWeights:
    """A matrix for each block, in 16-bit multiples of a unit for each output: small, and exact to sum."""

    matrices: tuple[Ints, ...]
    units: Floats

    @classmethod
    def of(cls, matrices: Sequence[Floats], outputs: int) -> Self:
        largest = np.max(
            [np.full(outputs, 1e-20), *(np.abs(matrix).max(axis=0) for matrix in matrices)], axis=0
        )
        units = largest / np.iinfo(np.int16).max
        return cls(tuple(np.rint(matrix / units).astype(np.int16) for matrix in matrices), units)

    def added_to(self, scores: Floats, blocks: Sequence[Block]) -> Floats:
        for block, matrix in zip(blocks, self.matrices, strict=True):
            scores = scores + block.times(matrix.astype(np.float64)) * self.units
        return scores

    def express(self, scores: Columns, blocks: Sequence[GraphBlock]) -> Columns:
        for block, matrix in zip(blocks, self.matrices, strict=True):
            scores = scores.each(_added, block.times(matrix), self.units, dtype=np.float64)
        return scores


def _added(scores: Tensor, products: Tensor, units: Tensor) -> Tensor:
    return scores + products * units
