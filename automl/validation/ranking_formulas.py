"""Ranking metrics, a value per query.

Items with equal scores count as the average over all their orders, so the order of the rows never matters.
A query without a relevant item scores zero.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from automl.arrays import Array, Floats, Ints, Prediction
from automl.validation.decision import class_probability
from automl.validation.queries import dense, places, query_means


class Lists:
    """Each query's items, highest score first. The arrays have a value per item."""

    def __init__(self, gains: Floats, scores: Floats, queries: Ints, depth: float) -> None:
        order = np.lexsort((-scores, queries))
        self.gain, self.query, self.depth = gains[order], queries[order], depth
        self.place = places(self.query)
        scores = scores[order]
        tie = np.cumsum((self.place == 0) | (scores != np.roll(scores, 1))) - 1
        self.tied, self.tied_gain = np.bincount(tie)[tie], np.bincount(tie, self.gain)[tie]
        self.tied_before = places(tie)

    @property
    def expected_gain(self) -> Floats:
        return _ratio(self.tied_gain, self.tied)

    @property
    def gain_above(self) -> Floats:
        """Of the query's items that score strictly higher."""
        return self.sums_before(self.gain)[np.arange(len(self.gain)) - self.tied_before]

    @property
    def total_gain(self) -> Floats:
        return self._sums(self.gain)

    def sums_before(self, values: Floats) -> Floats:
        """Over the query's earlier places."""
        before = np.cumsum(values) - values
        return before - before[np.arange(len(values)) - self.place]

    def top_sums(self, values: Floats) -> Floats:
        return self._sums(values * (self.place < self.depth))

    def _sums(self, values: Floats) -> Array:
        return np.bincount(self.query, values)


def _ratio(part: Array, whole: Array) -> Floats:
    return part / np.where(whole > 0, whole, 1)


def ndcg(lists: Lists) -> Floats:
    discount = 1 / np.log2(lists.place + 2)
    ideal = lists.gain[np.lexsort((-lists.gain, lists.query))]
    return _ratio(lists.top_sums(lists.expected_gain * discount), lists.top_sums(ideal * discount))


def precision(lists: Lists) -> Floats:
    return lists.top_sums(lists.expected_gain) / lists.depth


def recall(lists: Lists) -> Floats:
    return _ratio(lists.top_sums(lists.expected_gain), lists.total_gain)


def average_precision(lists: Lists) -> Floats:
    # Given that this item is relevant, the tie's other relevant items are spread over its other places.
    tied_hits = lists.tied_before * _ratio(lists.tied_gain - 1, lists.tied - 1)
    precisions = (lists.gain_above + tied_hits + 1) / (lists.place + 1)
    return _ratio(lists.top_sums(lists.expected_gain * precisions), np.minimum(lists.total_gain, lists.depth))


def reciprocal_rank(lists: Lists) -> Floats:
    left = lists.tied - lists.tied_before
    may_be_first = (lists.gain_above == 0) & (lists.tied_gain <= left)
    hit = np.where(may_be_first, lists.tied_gain / left, 0)  # given that every earlier place missed
    all_missed = np.exp(lists.sums_before(np.log1p(-np.where(hit < 1, hit, 0))))
    return lists.top_sums(all_missed * hit / (lists.place + 1))


RankFormula: TypeAlias = Callable[[Lists], Floats]
Gain: TypeAlias = Literal["linear", "exponential", "binary"]


@dataclass(frozen=True)
class RankMeasure:
    formula: RankFormula
    gain: Gain
    depth: float
    """How many places count; infinite for all."""
    table_rows: int
    """The whole table's. Without queries, a part of the table is judged to the same share of its rows."""
    positive: int | None = None
    """The relevant class, where the target is binary and predictions are probabilities."""
    queries: Ints | None = None

    def __call__(self, y: Array, prediction: Prediction, weight: Floats | None) -> float:
        scores, weights = self.by_query(y, prediction, weight)
        return float(np.average(scores, weights=weights))

    def gains(self, y: Array) -> Floats:
        if self.positive is not None:
            return (y == self.positive).astype(np.float64)
        if self.gain == "exponential":
            return np.exp2(y) - 1
        return (y > 0 if self.gain == "binary" else y).astype(np.float64)

    def scores(self, prediction: Prediction) -> Floats:
        return prediction[:, 0] if self.positive is None else class_probability(prediction, self.positive)

    def by_query(self, y: Array, prediction: Prediction, weight: Floats | None) -> tuple[Floats, Floats]:
        """Each query's score and weight, in the order of their codes."""
        gains, scores = self.gains(y), self.scores(prediction)
        if self.queries is None:
            return self.formula(self._one_list(gains, scores)), np.ones(1)
        queries = dense(self.queries)
        weights = query_means(np.ones(len(y)) if weight is None else weight, queries)
        return self.formula(Lists(gains, scores, queries, self.depth)), weights

    def _one_list(self, gains: Floats, scores: Floats) -> Lists:
        depth = max(np.rint(self.depth * len(gains) / self.table_rows), 1)
        if depth < len(gains):  # irrelevant rows below the cut need no sorting
            kept = (gains > 0) | (scores >= np.partition(scores, -int(depth))[-int(depth)])
            gains, scores = gains[kept], scores[kept]
        return Lists(gains, scores, np.zeros(len(gains), np.intp), depth)
