"""Text as numbers: its length, and which of the commonest words it holds."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, chain, pairwise, repeat
from typing import Self

import numpy as np

from automl.data import Table
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.sampling import spread
from automl.features.traits import Traits
from automl.graph import GraphTable
from automl.graph.text import word_features
from automl.settings import Settings
from automl.storable import storable
from automl.text.memo import batches, lengths, remembered
from automl.text.symbols import code_points

_WORD = re.compile(r"\w")
_FEWEST_ROWS = 10
_CHARACTERS_AT_ONCE = 2_000_000


@cache
def _folded(code: int) -> int:
    """A space, or a word's letter without case, as a regular expression compares: "ß" stays."""
    letter = chr(code)
    forms = (letter.casefold(), letter.lower(), letter) if _WORD.match(letter) else " "
    return ord(next(form for form in forms if len(form) == 1))


def _words(texts: Sequence[str]) -> list[tuple[str, ...]]:
    """The distinct words of each text. Interned, so that remembering them takes little memory."""
    points, table = code_points("".join(texts), _folded)
    plain = table.astype("<u4")[points].tobytes().decode("utf-32-le")
    bounds = pairwise(accumulate(map(len, texts), initial=0))
    return [tuple(map(sys.intern, dict.fromkeys(plain[start:end].split()))) for start, end in bounds]


@storable("words")
@dataclass(frozen=True)
class Words(Step):
    options = ("words",)

    vocabularies: tuple[tuple[str, ...], ...]

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        vocabularies = []
        for texts in table.texts[spread(len(table))].T:
            found = remembered(_words, texts) if recipe["words"] else []
            common = Counter(chain.from_iterable(found)).most_common(recipe["words"])
            vocabularies.append(tuple(word for word, rows in common if rows >= _FEWEST_ROWS))
        return cls(tuple(vocabularies)).applied_to(table) if vocabularies else None

    @cached_property
    def _positions(self) -> list[dict[str, int]]:
        return [{word: i for i, word in enumerate(words)} for words in self.vocabularies]

    def transform(self, table: Table) -> Table:
        blocks = []
        for texts, positions in zip(table.texts.T, self._positions, strict=True):
            block = np.zeros((len(table), len(positions) + 1), np.float32)
            for rows in batches(lengths(texts), _CHARACTERS_AT_ONCE) if positions else ():
                found = remembered(_words, texts[rows])
                # Other words go to the last column, which is then overwritten.
                columns = np.fromiter(map(positions.get, chain.from_iterable(found), repeat(-1)), np.int64)
                block[rows][np.repeat(np.arange(len(found)), list(map(len, found))), columns] = 1
            block[:, -1] = list(map(len, texts))
            blocks.append(block)
        return replace(with_more_numbers(table, *blocks), texts=table.texts[:, :0])

    def express(self, table: GraphTable) -> GraphTable:
        pairs = zip(table.texts, self.vocabularies, strict=True)
        blocks = (word_features(table.plan, texts, words) for texts, words in pairs)
        return replace(table.with_more_numbers(*blocks), texts=())

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.texts > 0

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return traits.texts * min(recipe["words"], traits.rows // 30)

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return traits.rows * (2e-6 * traits.texts + 5e-8 * traits.characters * (recipe["words"] > 0))
