"""Summarises a table's columns, in a time that does not grow with its rows."""

from typing import Literal

import numpy as np

from automl.arrays import Array, Floats
from automl.data import Table
from automl.features.sampling import spread
from automl.predictor.evidence import Profile, Quantiles

LEVELS = (np.arange(25) + 0.5) / 25
"""Of the quantiles. The middle one is the median, and none is an extreme."""
_CELLS = 1_000_000
_FEWEST_ROWS, _MOST_ROWS = 200, 20_000


def width(table: Table) -> int:
    return sum(block.shape[1] for block in (table.numbers, table.categories, table.times, table.texts))


def profile(table: Table) -> Profile:
    sample = table.take(spread(len(table), min(max(_CELLS // width(table), _FEWEST_ROWS), _MOST_ROWS)))
    positions = np.arange(sample.categories.shape[1], dtype=np.int64)
    keys, counts = np.unique(sample.categories + (positions << 32), return_counts=True)
    numbers, times, lengths = map(_quantiles, (sample.numbers, sample.times, text_lengths(sample.texts)))
    return Profile(len(sample), numbers, times, lengths, keys, counts.astype(np.int32))


def text_lengths(texts: Array) -> Floats:
    """NaN where the text is missing."""
    lengths = np.fromiter(map(len, texts.ravel()), np.float32, texts.size).reshape(texts.shape)
    return np.where(lengths > 0, lengths, np.nan)


def _quantiles(block: Floats) -> Quantiles:
    ordered = np.array(block.T, order="C")
    ordered.sort(axis=1)  # NaN goes last
    present = np.count_nonzero(~np.isnan(ordered), axis=1)
    edges = np.take_along_axis(ordered, (present[:, None] * LEVELS).astype(np.intp), axis=1)

    def shares(side: Literal["left", "right"]) -> Floats:
        counts = [column.searchsorted(own, side) for column, own in zip(ordered, edges, strict=True)]
        return np.minimum(np.reshape(counts, edges.shape).T, present).astype(np.float32) / len(block)

    return Quantiles(edges.T, shares("left"), shares("right"), 1 - present / len(block))
