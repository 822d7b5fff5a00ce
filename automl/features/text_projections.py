"""A text's n-grams as a few numbers, for dense families: singular vectors, and a linear model's scores."""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data import Table
from automl.data.sparse import Block
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.level_statistics import MOST_CLASSES, commonest_classes
from automl.features.sampling import spread
from automl.features.sparse_text import has_rich_text
from automl.features.traits import Traits
from automl.features.vocabulary import (
    BlockWeights,
    Vocabulary,
    entries_per_row,
    fit_vocabularies,
    reading_cost,
)
from automl.graph import GraphTable
from automl.labels import Labels
from automl.settings import Settings
from automl.storable import storable
from automl.text.bayes import column_scales
from automl.text.descent import descend
from automl.text.memo import batches, lengths
from automl.text.sizes import characters_per_row

_CHARACTERS_AT_ONCE = 2_000_000
_SVD_NGRAMS, _SVD_ENTRIES, _SVD_PASSES = 3000, 3_000_000, 2
_SCORED_ENTRIES = 20_000_000
_PENALTY, _BAYES, _BY_SIZE = 0.1, 0.5, 0.25


@dataclass(frozen=True)
class _TextProjection(Step):
    vocabularies: tuple[Vocabulary, ...]
    weights: BlockWeights

    def values(self, texts: Array) -> Floats:
        values = np.zeros((len(texts), len(self.weights.units)))
        sizes = lengths(texts.ravel()).reshape(texts.shape).sum(axis=1)
        for rows in batches(sizes, _CHARACTERS_AT_ONCE):
            blocks = [vocabulary.block(texts[rows]) for vocabulary in self.vocabularies]
            values[rows] = self.weights.added_to(values[rows], blocks)
        return values

    def transform(self, table: Table) -> Table:
        return with_more_numbers(table, self.values(table.texts))

    def express(self, table: GraphTable) -> GraphTable:
        zeros = table.numbers.constants(np.zeros(len(self.weights.units)))
        blocks = [vocabulary.express(table) for vocabulary in self.vocabularies]
        return table.with_more_numbers(self.weights.express(zeros, blocks).rounded())

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return has_rich_text(traits)


def _sample(texts: Array, recipe: Settings, entries: int) -> Ints:
    """Rows that hold about so many n-grams, or all."""
    return spread(len(texts), max(entries // (1 + entries_per_row(characters_per_row(texts), recipe)), 2))


@storable("text_svd")
@dataclass(frozen=True)
class TextSvd(_TextProjection):
    """Of the commonest n-grams of all text columns together."""

    options = ("text_svd",)

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not (count := recipe["text_svd"]):
            return None
        from scipy.sparse import hstack
        from sklearn.utils.extmath import randomized_svd

        texts = table.texts[_sample(table.texts, recipe, _SVD_ENTRIES)]
        if not (vocabularies := fit_vocabularies(texts, recipe, count, _SVD_NGRAMS)):
            return None
        blocks = [vocabulary.block(texts) for vocabulary in vocabularies]
        matrix = hstack([b.values / b.lengths.astype(np.float32)[:, None] for b in blocks], format="csr")
        count = min(count, *matrix.shape)
        _, _, vectors = randomized_svd(matrix, count, n_iter=_SVD_PASSES, random_state=supervision.seed)
        matrices = np.split(vectors.T, np.cumsum([block.width for block in blocks])[:-1])
        return cls(vocabularies, BlockWeights.of(matrices, count)).applied_to(table)

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return recipe["text_svd"] if traits.texts else 0

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        if not (count := cls.added_columns(traits, recipe)):
            return 0.0
        entries = traits.rows * entries_per_row(traits.characters, recipe)
        entries += 2 * (_SVD_PASSES + 1) * min(entries, _SVD_ENTRIES)
        return reading_cost(traits, recipe) + count * (1e-3 + 3e-10 * entries)


@storable("text_scores")
@dataclass(frozen=True)
class TextScores(_TextProjection):
    """Of a logistic model for each of the commonest classes, or a least-squares one for a value."""

    options = ("text_scores",)

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        if not recipe["text_scores"] or not supervision.splits:
            return None
        sample, classes = _sample(table.texts, recipe, _SCORED_ENTRIES), commonest_classes(supervision.labels)
        texts, labels = table.texts[sample], supervision.labels.take(sample)
        if not (vocabularies := fit_vocabularies(texts, recipe, len(classes))):
            return None
        blocks = [vocabulary.block(texts) for vocabulary in vocabularies]

        def fitted(*parts: Array) -> BlockWeights:
            """With the scores of one model after another, each trained where its part is true."""
            models = [_coefficients(blocks, labels, classes, part) for part in parts]
            matrices = [np.hstack(of_block) for of_block in zip(*models, strict=True)]
            return BlockWeights.of(matrices, len(parts) * len(classes))

        splits = supervision.splits
        inner = cls(vocabularies, fitted(*(np.isin(sample, split.train) for split in splits)))
        by_split = inner.values(table.texts)
        values = np.full((len(table), len(classes)), np.nan)
        for split, scores in zip(splits, np.hsplit(by_split, len(splits)), strict=True):
            values[split.valid] = scores[split.valid]
        return cls(vocabularies, fitted(np.ones(len(sample), bool))), with_more_numbers(table, values)

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return min(traits.outputs, MOST_CLASSES) if recipe["text_scores"] and traits.texts else 0

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        if not (count := cls.added_columns(traits, recipe)):
            return 0.0
        entries = min(traits.rows * entries_per_row(traits.characters, recipe), _SCORED_ENTRIES)
        step = 4e-4 + (2e-9 + 1e-9 * count) * entries
        return 1.5 * reading_cost(traits, recipe) + 6 * _steps(traits.rows) * step


def _steps(rows: int) -> int:
    """The more rows, the further a fit goes before it overfits."""
    return round(min(max(rows**0.5 / 9, 8), 25))


def _coefficients(blocks: list[Block], labels: Labels, classes: Ints, is_training: Array) -> list[Floats]:
    """The other rows get no weight, which spares copying the blocks without them."""
    from scipy.special import expit, logit

    targets, weight = labels.matrix[:, classes], labels.unit_weight * is_training
    if not is_training.any():
        return [np.zeros((block.width, len(classes))) for block in blocks]
    mean = labels.take(np.flatnonzero(is_training)).mean[classes]
    start = np.tile(mean if labels.is_regression else logit(mean), (len(labels), 1))

    def slopes(scores: Floats) -> Floats:
        # Squares curve several times as much as the log loss, so this keeps the penalty's worth.
        errors = (scores - targets) / 8 if labels.is_regression else expit(scores) - targets
        return errors * weight[:, None]

    scales = column_scales(blocks, targets, weight, _BAYES, _BY_SIZE)
    return next(islice(descend(blocks, scales, slopes, start, _PENALTY), _steps(len(labels)) - 1, None))
