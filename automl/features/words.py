"""Text as numbers: its length, and which of the commonest words it holds."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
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

_WORD = re.compile(r"\w+")
_FEWEST_ROWS = 10


def _folded(word: str) -> str:
    """Without case, letter for letter, as a regular expression compares: "ß" does not become "ss"."""
    folded = word.casefold()
    if len(folded) == len(word):
        return folded
    return "".join(next(f for f in (c.casefold(), c.lower(), c) if len(f) == 1) for c in word)


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(map(_folded, _WORD.findall(text))))


@storable("words")
@dataclass(frozen=True)
class Words(Step):
    options = ("words",)

    vocabularies: tuple[tuple[str, ...], ...]

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        vocabularies = []
        for texts in table.texts[spread(len(table))].T:
            common = Counter(word for text in texts for word in _words(text)).most_common(recipe["words"])
            vocabularies.append(tuple(word for word, rows in common if rows >= _FEWEST_ROWS))
        return cls(tuple(vocabularies)).applied_to(table) if vocabularies else None

    @cached_property
    def _positions(self) -> list[dict[str, int]]:
        return [{word: i for i, word in enumerate(words)} for words in self.vocabularies]

    def transform(self, table: Table) -> Table:
        blocks = []
        for texts, positions in zip(table.texts.T, self._positions, strict=True):
            block = np.zeros((len(table), len(positions) + 1), np.float32)
            for row, text in zip(block, texts, strict=True):
                row[[positions[word] for word in _words(text) if word in positions]] = 1
                row[-1] = len(text)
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
        return 2e-5 * traits.rows * traits.texts
