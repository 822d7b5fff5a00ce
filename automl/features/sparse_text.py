"""Texts as sparse blocks of n-grams, for the families that take them."""

from dataclasses import dataclass, replace
from typing import Self

from automl.data import Table
from automl.features.base import Step, Supervision
from automl.features.traits import Traits
from automl.features.vocabulary import Vocabulary, entries_per_row, fit_vocabularies, reading_cost
from automl.graph import GraphTable
from automl.settings import Settings
from automl.storable import storable

# With fewer words in all, their indicators say what there is to say.
_FEWEST_WORDS = 30


def has_rich_text(traits: Traits) -> bool:
    return traits.words >= _FEWEST_WORDS


@storable("sparse_text")
@dataclass(frozen=True)
class SparseText(Step):
    """Its options, but for the first, also define the n-grams of the text projections."""

    options = (
        "sparse",
        "word_ngrams",
        "character_ngrams",
        "ngram_weighting",
        "most_ngrams",
        "stem",
        "stop_words",
        "digits",
    )

    vocabularies: tuple[Vocabulary, ...]

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not recipe["sparse"]:
            return None
        vocabularies = fit_vocabularies(table.texts, recipe, supervision.labels.n_outputs)
        return cls(vocabularies).applied_to(table) if vocabularies else None

    def transform(self, table: Table) -> Table:
        return replace(table, sparse=tuple(vocabulary.block(table.texts) for vocabulary in self.vocabularies))

    def express(self, table: GraphTable) -> GraphTable:
        return replace(table, sparse=tuple(vocabulary.express(table) for vocabulary in self.vocabularies))

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.texts > 0

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        """Time and memory follow the entries, not the columns."""
        return entries_per_row(traits.characters, recipe) if recipe["sparse"] else 0

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return reading_cost(traits, recipe) if recipe["sparse"] and traits.texts else 0.0
