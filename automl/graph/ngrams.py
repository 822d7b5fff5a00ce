"""Products of weights with a text's n-grams. All the models that share a tokeniser read the text once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from automl.arrays import Array, Ints
from automl.graph.characters import (
    GraphCharacters,
    characters,
    part,
    positions,
    run_starts,
    running_totals,
    sums_between,
    where,
)
from automl.graph.columns import Columns, merged
from automl.graph.lookups import mapped
from automl.graph.plan import Call, Plan
from automl.graph.tensors import Tensor, concatenate
from automl.text.tokens import BUCKET_BITS, BUCKETS, MOST_COUNTED, MULTIPLIER, Tokeniser


@dataclass(frozen=True)
class GraphBlock:
    """Mirrors a `Block` of n-grams, which is never made: only its products are."""

    plan: Plan
    texts: Tensor
    tokeniser: Tokeniser
    count_values: tuple[int, ...]
    """What each count is worth."""
    buckets: Ints
    rarities: Ints

    def times(self, matrix: Ints) -> Columns:
        key = (self.texts, self.tokeniser, self.count_values, matrix.shape[1])
        return merged(_products, [Columns.zero(self.plan)], (self, matrix), matrix.shape[1], key)


@dataclass(frozen=True, eq=False)
class SparseColumns(Columns):
    """Mirrors `SparseRows`."""

    blocks: tuple[GraphBlock, ...]


def _products(
    plan: Plan, calls: list[Call], texts: Tensor, tokeniser: Tokeniser, worth: tuple[int, ...], width: int
) -> Ints:
    known = np.unique(np.concatenate([call.state[0].buckets for call in calls]))
    # The last row is for unknown n-grams.
    rarities = np.zeros((len(known) + 1, len(calls), 1), np.uint8)
    weights = np.zeros((len(known) + 1, len(calls), width), np.int16)
    for index, (block, matrix) in enumerate(call.state for call in calls):
        places = np.searchsorted(known, block.buckets)
        rarities[places, index, 0], weights[places, index] = block.rarities, matrix

    buckets, counts, starts = plan.once(_counted, texts, tokeniser)
    rows = mapped(buckets, known, np.arange(len(known), dtype=np.int64), len(known))

    def looked_up(table: Array) -> Tensor:
        return plan.graph.constant(table).take(rows).cast(np.int64)

    plan.reserve_per_character(weights[0].size * (1 if tokeniser.by_words else tokeniser.longest))
    values = looked_up(rarities) * counts.like(worth).take(counts).reshape(-1, 1, 1)
    lengths = sums_between(values * values, starts).cast(np.float64).clip(1).op("Sqrt")
    products = sums_between(values * looked_up(weights), starts).cast(np.float64) / lengths
    total = len(calls) * width
    return plan.source(products.transpose(1, 2, 0).reshape(total, -1), total)


def _counted(plan: Plan, texts: Tensor, tokeniser: Tokeniser) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's distinct buckets and their counts, end to end, and where each row starts."""
    read, stride = characters(plan, texts, tokeniser.digits), [2 * BUCKETS]
    grams = (_word_grams if tokeniser.by_words else _character_grams)(read, tokeniser)
    keys = [where(kept, rows * stride + _buckets(hashes)) for hashes, rows, kept in grams]
    # Every row gets one entry that no vocabulary has.
    keys.append(read.rows.take(run_starts(read.rows)) * stride + [BUCKETS])
    # Sorting is five times quicker than the runtime's Unique.
    together = concatenate(keys)
    ordered, _ = together.smallest(total := together.op("Shape"))
    firsts = run_starts(ordered)
    found, counts = ordered.take(firsts), concatenate([part(firsts, 1), total]) - firsts
    return found.op("Mod", stride), counts.clip(0, MOST_COUNTED), run_starts(found / stride)


def _character_grams(read: GraphCharacters, tokeniser: Tokeniser) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    rows = read.rows
    kept = inside = read.inside()
    for skipped, hashes in enumerate(_hashes(read.codes, tokeniser.longest)):
        if skipped:
            rows, kept = part(rows, 0, -1), part(kept, 0, -1)
            is_pair = skipped == 1
            kept = (
                kept.op("Or", part(inside, 1)) if is_pair else kept.op("And", part(inside, skipped - 1, -1))
            )
        yield hashes, rows, kept


def _word_grams(read: GraphCharacters, tokeniser: Tokeniser) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    codes, is_start, rows = (where(read.inside(), x) for x in (read.codes, read.word_starts(), read.rows))
    starts, flags, factors = positions(is_start), is_start.cast(np.int64), tokeniser.letter_factors()
    places = running_totals(flags * [0] + [1]) - starts.take(running_totals(flags) + flags - [1])
    # This loses the last word, which is the filler's.
    words = sums_between(codes * codes.like(factors).take(places.clip(0, len(factors) - 1)), starts)
    firsts = lasts = rows.take(part(starts, 0, -1))
    for hashes in _hashes(words, tokeniser.longest):
        yield hashes, firsts, firsts.equals(lasts)
        firsts, lasts = part(firsts, 0, -1), part(lasts, 1)


def _hashes(units: Tensor, longest: int) -> Iterator[Tensor]:
    hashes = units * [MULTIPLIER]
    yield hashes
    for skipped in range(1, longest):
        hashes = (part(hashes, 0, -1) + part(units, skipped)) * [MULTIPLIER]
        yield hashes


def _buckets(hashes: Tensor) -> Tensor:
    return hashes.cast(np.uint64).op("BitShift", [64 - BUCKET_BITS], direction="RIGHT").cast(np.int64)
