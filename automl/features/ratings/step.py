"""Replaces the user and item columns by cross-fitted biases, popularity, factor and neighbour scores."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from automl.arrays import Floats, Ints
from automl.data import Table
from automl.data.keys import NO_KEYS, Key, key_matrix
from automl.features.base import Step, Supervision, with_categories, with_more_numbers
from automl.features.keyed import key_columns
from automl.features.ratings.attributes import Attributes
from automl.features.ratings.factors import Factors, standardised, sweep_cost
from automl.features.ratings.layout import Pairs
from automl.features.ratings.neighbours import DIRECTIONS, places, tastes
from automl.features.ratings.scores import Formulas, PairScores
from automl.features.sampling import spread
from automl.features.traits import Traits
from automl.graph import GraphTable
from automl.settings import Settings
from automl.storable import storable
from automl.validation import Fold

_COLUMNS = {"none": 0, "biases": 7, "neighbours": 13, "factors": 9, "all": 15}
_RANK, _SWEEPS = 16, 5
_FITS = 6
_SPARE_PER_ROW = 2.5  # a fit on these and one on all cost what the six on the sample would
_TREND_ROWS, _TREND_PENALTY = 50_000, 100.0
_SMOOTHING_ROWS = 10


@storable("users_and_items")
@dataclass(frozen=True)
class UsersAndItems(Step):
    """The ids themselves go: beside its id, a cross-fitted value would betray its split's targets."""

    options = ("user_item",)

    pair: tuple[Key, ...]
    attributes: Attributes
    scores: PairScores

    @classmethod
    def fit(cls, table: Table, recipe: Settings, supervision: Supervision) -> tuple[Self, Table] | None:
        method, pair, labels = recipe["user_item"], table.keys.pair, supervision.labels
        if method == "none" or not pair:
            return None
        # A sample has few ratings per user, so its scores come from the rows that it leaves out.
        if wider := supervision.widened(int(_SPARE_PER_ROW * len(table))):
            known, labels = wider
            splits = [Fold(*np.split(np.arange(len(known)), [len(known) - len(table)]))]
        else:
            known, splits = table, supervision.splits
        ids, rest = key_matrix(known, pair), _without(known, pair)
        attributes = Attributes.fit(rest)
        pairs, x = Pairs(ids), attributes.apply(rest)
        fit = partial(_fit_scores, pairs, x, labels.y, method, supervision.seed)
        # Under time the first rows have no earlier ones, and keep the zeros of a new user and item.
        values = np.zeros((len(known), _COLUMNS[method]), np.float32)
        for split in splits:
            weight = np.zeros(len(known), np.float32)
            weight[split.train] = labels.unit_weight[split.train]
            values[split.valid] = fit(weight).scores(ids[split.valid], x[split.valid])
        own = slice(len(known) - len(table), None)
        return cls(pair, attributes, fit(labels.unit_weight)), with_more_numbers(rest.take(own), values[own])

    def transform(self, table: Table) -> Table:
        rest = _without(table, self.pair)
        scores = self.scores.scores(key_matrix(table, self.pair), self.attributes.apply(rest))
        return with_more_numbers(rest, scores)

    def express(self, table: GraphTable) -> GraphTable:
        numbers, categories = _others(self.pair, len(table.numbers), len(table.code_counts))
        rest = table.with_numbers(table.numbers[numbers]).with_categories(categories)
        scores = self.scores.express(key_columns(table, self.pair), self.attributes.express(rest))
        return rest.with_more_numbers(scores.rounded())

    @classmethod
    def relevant(cls, option: str, traits: Traits) -> bool:
        return bool(traits.keys.pair)

    @classmethod
    def added_columns(cls, traits: Traits, recipe: Settings) -> int:
        return _COLUMNS[recipe["user_item"]] if traits.keys.pair else 0

    @classmethod
    def cost(cls, traits: Traits, recipe: Settings) -> float:
        method = recipe["user_item"]
        if method == "none" or not traits.keys.pair:
            return 0.0
        sweep = partial(
            sweep_cost, traits.rows, min(sum(key.distinct for key in traits.keys.pair), traits.rows)
        )
        factors = (_SWEEPS + 1) * sweep(_RANK) * (method in ("factors", "all"))
        neighbours = 4 * sweep(DIRECTIONS) * (method in ("neighbours", "all"))
        return _FITS * (5 * sweep(0) + factors + neighbours)


def _others(pair: tuple[Key, ...], n_numbers: int, n_categories: int) -> list[Ints]:
    return [
        np.delete(np.arange(count), [key.position for key in pair if key.is_category == is_category])
        for count, is_category in ((n_numbers, False), (n_categories, True))
    ]


def _without(table: Table, pair: tuple[Key, ...]) -> Table:
    numbers, categories = _others(pair, table.numbers.shape[1], len(table.code_counts))
    return with_categories(replace(table, numbers=table.numbers[:, numbers], keys=NO_KEYS), categories)


def _fit_scores(pairs: Pairs, x: Floats, y: Floats, method: str, seed: int, weight: Floats) -> PairScores:
    """From the rows that have a weight. Classes count by their order, as ratings do."""
    y, _, deviation = standardised(y, weight)
    formulas, (slopes, centre) = Formulas(pairs, x.shape[1]), _trend(x, y, weight)
    trend = formulas.term(np.r_[formulas.one, formulas.attributes], times=np.r_[-centre, slopes] * deviation)
    factors = Factors(pairs, y - (x @ slopes - centre), weight)
    residuals = factors.bias_residuals()
    scores: list[list[int]] = []
    baseline = trend
    for index, side in enumerate(pairs.sides):
        counts = factors.counts[index]
        # Counts are scaled up to the whole table, so that splits of any size agree.
        popularity = np.log1p(counts * len(y) / weight.sum())
        variety = side.totals(weight * (residuals**2 - factors.noise)) / (counts + _SMOOTHING_ROWS)
        values = np.column_stack([factors.vectors[index][:, 0] * deviation, popularity, variety])
        terms = [formulas.term(value[None]) for value in formulas.store(index, values)]
        scores, baseline = scores + terms, baseline + terms[0]
    scores.append(baseline)
    if method in ("neighbours", "all"):
        terms = _neighbour_terms(formulas, pairs, factors, x, weight, deviation, seed)
        scores += [*terms, baseline + [product for term in terms[1:] for product in term]]
    if method in ("factors", "all"):
        factors.widen(_RANK, seed)
        for _ in range(_SWEEPS):
            if factors.rank:
                factors.sweep()
        biases, interaction = formulas.factorised(factors.vectors, deviation)
        scores += [interaction, trend + biases + interaction]
    return formulas.finish(scores)


def _trend(x: Floats, y: Floats, weight: Floats) -> tuple[Floats, float]:
    """The attributes' effect on everyone, so that a rare id falls back on those that are like it."""
    rows = np.flatnonzero(weight)
    rows = rows[spread(len(rows), _TREND_ROWS)]
    mean = x[rows].mean(axis=0)
    weighted = (x[rows] - mean).T * weight[rows]
    gram = weighted @ (x[rows] - mean) + _TREND_PENALTY * np.eye(x.shape[1])
    slopes = np.linalg.solve(gram, weighted @ y[rows]).astype(np.float32)
    return slopes, float(mean @ slopes)


def _neighbour_terms(
    formulas: Formulas, pairs: Pairs, factors: Factors, x: Floats, weight: Floats, deviation: float, seed: int
) -> list[list[int]]:
    """How usual the pair is; then each side's scores by shared ratings and by similar attributes."""
    located, residuals = places(pairs, weight, seed), factors.bias_residuals()
    stored = [formulas.store(index, vectors) for index, vectors in enumerate(located)]
    terms = [formulas.term(stored[0], stored[1])]
    for own, other in ((0, 1), (1, 0)):
        met = partial(_vectors, located[other], pairs.sides[other].codes)
        for numbers, vectors in ((stored[other], met), (formulas.attributes, partial(_vectors, x, None))):
            kept, taste = tastes(pairs.sides[own], vectors, residuals, weight, factors.priors[own][0])
            terms.append(
                formulas.term(formulas.store(own, taste), np.r_[formulas.one, numbers[kept]], deviation)
            )
    return terms


def _vectors(vectors: Floats, codes: Ints | None, rows: Ints) -> Floats:
    return vectors.take(rows if codes is None else codes.take(rows), axis=0)
