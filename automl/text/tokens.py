"""Counts the hashed word or character n-grams of many texts at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from automl.arrays import Array, Ints
from automl.storable import storable
from automl.text.symbols import SPACE, Characters

# These constants define the hashes, and so are part of the file format.
BUCKET_BITS, COUNT_BITS = 22, 8
BUCKETS, MOST_COUNTED = 2**BUCKET_BITS, 2**COUNT_BITS - 1
MULTIPLIER = 0x5851F42D4C957F2D
_LETTER_MULTIPLIER = 0x9E3779B97F4A7C15
_LONGEST_WORD = 40


@storable("tokeniser")
@dataclass(frozen=True)
class Tokeniser:
    """Character n-grams stay within a run of non-spaces, and may include the space on either side."""

    by_words: bool
    longest: int
    digits: str = "keep"
    stem: int = 0
    """How many first letters of a word count. Zero means all."""

    def __call__(self, texts: Sequence[str]) -> list[Ints]:
        """For each text, its n-grams' buckets in order, with their counts in the low bits."""
        characters = Characters.of(texts, self.digits)
        grams = self._word_grams(characters) if self.by_words else self._character_grams(characters)
        keys = [rows[kept] << BUCKET_BITS | _buckets(hashes[kept]) for hashes, rows, kept in grams]
        found, counts = np.unique(np.concatenate(keys), return_counts=True)
        packed = ((found & BUCKETS - 1) << COUNT_BITS | np.minimum(counts, MOST_COUNTED)).astype(np.int32)
        bounds = np.searchsorted(found, np.arange(len(texts) + 1) << BUCKET_BITS)
        return [packed[start:end] for start, end in pairwise(bounds.tolist())]

    def letter_factors(self) -> Ints:
        """A word's hash is the wrapping sum of its letters times these. Later letters get the last: zero."""
        powers = [pow(_LETTER_MULTIPLIER, place + 1, 2**64) for place in range(self.stem or _LONGEST_WORD)]
        return np.array([*powers, 0], np.uint64).view(np.int64)

    def _character_grams(self, characters: Characters) -> Iterator[tuple[Ints, Ints, Array]]:
        kept = inside = characters.kinds != SPACE
        for skipped, hashes in enumerate(self._hashes(characters.codes)):
            if skipped:
                kept = inside[:-1] | inside[1:] if skipped == 1 else kept[:-1] & inside[skipped - 1 : -1]
            yield hashes, characters.rows[: len(hashes)], kept

    def _word_grams(self, characters: Characters) -> Iterator[tuple[Ints, Ints, Array]]:
        inside = characters.kinds != SPACE
        codes, is_start = characters.codes[inside], characters.word_starts()[inside]
        starts = np.flatnonzero(is_start)
        places = np.arange(len(codes)) - starts[np.cumsum(is_start) - 1]
        words = np.add.reduceat(codes * self.letter_factors().take(places, mode="clip"), starts)
        rows = characters.rows[inside][starts]
        for skipped, hashes in enumerate(self._hashes(words)):
            yield hashes, rows[skipped:], rows[: len(hashes)] == rows[skipped:]

    def _hashes(self, units: Ints) -> Iterator[Ints]:
        """Of the runs of one unit, then of two, and so on."""
        hashes = units * MULTIPLIER
        yield hashes
        for skipped in range(1, self.longest):
            hashes = (hashes[:-1] + units[skipped:]) * MULTIPLIER
            yield hashes


def _buckets(hashes: Ints) -> Ints:
    """The top bits, which depend on all the others."""
    return hashes >> 64 - BUCKET_BITS & BUCKETS - 1
