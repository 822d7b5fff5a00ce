"""What a text is made of: how many words, how long they are, and its shares of each kind of character."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.features.base import Step, Supervision, with_more_numbers
from automl.features.traits import Traits
from automl.graph import Columns, GraphTable, Tensor
from automl.graph.characters import characters, run_starts, sums_between
from automl.graph.plan import Plan
from automl.graph.tensors import concatenate
from automl.settings import Settings
from automl.storable import storable
from automl.text.memo import remembered
from automl.text.symbols import CAPITAL, DIGIT, KINDS, SIGN, SPACE, Characters

_SHARED_KINDS = [SIGN, CAPITAL, DIGIT]
_COLUMNS = 2 + len(_SHARED_KINDS)
# A kind's row says which counts it adds to: of all but spaces, then of each shared kind.
_COUNTED: Ints = np.column_stack([np.arange(KINDS) != SPACE, np.eye(KINDS)[:, _SHARED_KINDS]]).astype(
    np.int64
)


def _statistics(texts: Sequence[str]) -> list[Floats]:
    read = Characters.of(texts)
    by_kind = np.bincount(read.rows * KINDS + read.kinds, minlength=len(texts) * KINDS).reshape(-1, KINDS)
    counts, words = by_kind @ _COUNTED, np.bincount(read.rows[read.word_starts()], minlength=len(texts))
    shares = counts[:, 1:] / np.maximum(counts[:, :1], 1)
    return list(np.column_stack([words, counts[:, 0] / np.maximum(words, 1), shares]))


def _express_statistics(plan: Plan, texts: Tensor) -> Columns:
    read = characters(plan, texts)
    flags = [read.word_starts().cast(np.int64).new_axis(1), read.kinds.like(_COUNTED).take(read.kinds)]
    counts = sums_between(concatenate(flags, 1), run_starts(read.rows)).cast(np.float64).transpose(1, 0)
    ratios = counts.take(np.arange(1, _COLUMNS)) / counts.take([0, *[1] * len(_SHARED_KINDS)]).clip(1)
    return Columns.of(plan, concatenate([counts.take([0]), ratios]).cast(np.float32), _COLUMNS)


@storable("text_statistics")
@dataclass(frozen=True)
class TextStatistics(Step):
    options = ("text_statistics",)

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        return cls().applied_to(table) if recipe["text_statistics"] and table.texts.shape[1] else None

    def transform(self, table: Table) -> Table:
        blocks = (np.array(remembered(_statistics, texts)).reshape(-1, _COLUMNS) for texts in table.texts.T)
        return with_more_numbers(table, *blocks)

    def express(self, table: GraphTable) -> GraphTable:
        return table.with_more_numbers(
            *(table.plan.once(_express_statistics, texts) for texts in table.texts)
        )

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return traits.texts > 0

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return _COLUMNS * traits.texts * recipe["text_statistics"]

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        return traits.rows * (1e-6 * traits.texts + 1e-8 * traits.characters) * recipe["text_statistics"]
