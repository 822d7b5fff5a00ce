"""The ranking metrics: their names, and what they ask of a target."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from automl.arrays import Floats
from automl.data.task import Task
from automl.errors import InputError
from automl.validation import ranking_formulas as formulas
from automl.validation.definition import Binding, Definition, MetricTask
from automl.validation.guide import SquaredError
from automl.validation.objective import Objective
from automl.validation.queries import centred
from automl.validation.ranking_formulas import Gain, RankFormula, RankMeasure
from automl.validation.scorer import Scorer

DEFAULT_DEPTH = 10
_HIGHEST_EXPONENT = 60
_MOST_DIGITS = 12


@dataclass(frozen=True)
class RankingMetric(Definition):
    formula: RankFormula
    gain: Gain = "binary"
    depth: float = math.inf

    @property
    def task(self) -> MetricTask:
        return "ranking"

    def scorer(self, name: str, binding: Binding) -> Scorer:
        positive = binding.positive if binding.target.task is Task.BINARY else None
        measure = RankMeasure(self.formula, self.gain, self.depth, len(binding.y), positive)
        self._check(name, binding)
        notes = tuple(_notes(name, binding, measure.gains(binding.y)))
        if positive is not None:
            return Scorer(name, True, measure, notes=(binding.positive_note(positive), *notes))
        return Scorer(name, True, measure, Objective("squared"), SquaredError, notes=notes)

    def _check(self, name: str, binding: Binding) -> None:
        y, column = binding.y, binding.target.name
        if (y < 0).any():
            raise InputError(
                f"Metric {name!r} needs a relevance of zero or more, and {column!r} is negative in "
                f"{(y < 0).sum():,} rows, down to {y.min():g}. Make 0 stand for an irrelevant item."
            )
        if self.gain == "exponential" and y.max() > _HIGHEST_EXPONENT:
            raise InputError(
                f"Metric {name!r} raises 2 to the relevance, whose limit is {_HIGHEST_EXPONENT}, but "
                f"{column!r} reaches {y.max():g}. Use metric='ndcg@10', whose gain is linear."
            )
        if binding.groups is None and binding.weight is not None:
            raise InputError(
                f"Without group=, metric {name!r} counts the first rows of the whole table, which weights "
                "cannot change. Leave them out, or make the relevance say how much a row is worth."
            )


def _notes(name: str, binding: Binding, gains: Floats) -> Iterator[str]:
    """Raises where there is nothing to put in order."""
    queries, target = binding.groups, binding.target
    if target.grades:
        hint = " Pass positive_label= to reverse that." if len(target.grades) == 2 else ""
        yield f"Relevance rises in the order {' < '.join(map(repr, target.grades))}.{hint}"
    if queries is None:
        yield f"With no group=, {name} ranks all {len(gains):,} rows as one list."
        return
    if not centred(gains, queries).any():
        raise InputError(
            f"No query has items that differ in {target.name!r} as {name!r} sees it, so there is no order to "
            "learn. group= must name the query that several rows share, and 0 must mean irrelevant."
        )
    totals = np.bincount(queries, gains)
    yield f"Ranking within {len(totals):,} queries: predict gives scores, and rank the ordered items."
    if empty := int((totals == 0).sum()):
        yield f"Queries without a relevant item score 0 in any order: {empty:,} of {len(totals):,}."


_METRICS = {
    "ndcg": RankingMetric(formulas.ndcg, "linear"),
    "ndcg_exp": RankingMetric(formulas.ndcg, "exponential"),
    "map": RankingMetric(formulas.average_precision),
    "mrr": RankingMetric(formulas.reciprocal_rank),
    "precision": RankingMetric(formulas.precision),
    "recall": RankingMetric(formulas.recall),
}
_OTHER_NAMES = {
    "ndcg_linear": "ndcg",
    "ndcg_exponential": "ndcg_exp",
    "exp_ndcg": "ndcg_exp",
    "mean_average_precision": "map",
    "mean_reciprocal_rank": "mrr",
}
# Without a depth these are metrics of classification, or nothing.
_ONLY_WITH_DEPTH = {
    "precision": "precision",
    "p": "precision",
    "recall": "recall",
    "average_precision": "map",
    "ap": "map",
}
EXAMPLE_NAMES = ("ndcg@10", "ndcg_exp@10", "map@10", "precision@10", "recall@10", "mrr")


def find_ranking(stem: str, depth: str | None) -> tuple[str, RankingMetric] | None:
    """From the parts of a name before and after its "@"."""
    if stem in _ONLY_WITH_DEPTH and (depth is None or depth.startswith(("precision", "recall"))):
        return None
    name = _ONLY_WITH_DEPTH.get(stem) or _OTHER_NAMES.get(stem, stem)
    if name not in _METRICS:
        return None
    if depth is None:
        return name, _METRICS[name]
    if not (depth.isdecimal() and len(depth) <= _MOST_DIGITS and int(depth)):
        raise InputError(
            f"Metric '{stem}@{depth}' must end in the number of places that count, as in '{name}@10'."
        )
    return f"{name}@{int(depth)}", replace(_METRICS[name], depth=int(depth))
