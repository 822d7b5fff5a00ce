"""Importance and effects for a fixed amount of work, computed once and kept when a model is saved."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats
from automl.predictor.evidence import Insights, Withheld
from automl.predictor.profile import text_lengths
from automl.predictor.result import Result
from automl.report.effects import MOST_EFFECTS, MOST_VALUES, measure_effects
from automl.report.evaluation import judging_scorer, predicted
from automl.report.features import Feature, features_of, stacked
from automl.report.permutation import FEWEST_ROWS, measure_importance, row_total, telling_rows, thinned
from automl.validation import Scorer

# The work is counted in predictions rather than seconds, so that the numbers repeat.
_MODEL_PREDICTIONS = 100_000
_FEWEST_PREDICTIONS, _MOST_PREDICTIONS = 8_000, 30_000
_CELLS = 10_000_000
_FEWEST_COLUMNS = 10
_EFFECT_SHARE, _MOST_EFFECT_ROWS = 0.25, 60
_BINS = 8


def for_saving(result: Result, scorer: Scorer | None = None) -> Result:
    """Without the withheld training rows, but with what they show."""
    return replace(result, evidence=replace(result.evidence, withheld=(), insights=insights(result, scorer)))


def insights(result: Result, scorer: Scorer | None = None) -> Insights | None:
    """From the withheld rows, or as saved. None where there were too few."""
    evidence = result.evidence
    if evidence.insights or row_total(evidence.withheld) < FEWEST_ROWS:
        return evidence.insights
    scorer = judging_scorer(result, evidence.withheld[0].y, scorer)
    if scorer.name not in evidence.computed:
        evidence.computed[scorer.name] = measure_insights(result, evidence.withheld, scorer)
    return evidence.computed[scorer.name]


def measure_insights(result: Result, parts: Sequence[Withheld], scorer: Scorer) -> Insights:
    """Of a wide table, only the columns that go most with the predictions are shuffled."""
    features = features_of(result.predictor.schema)
    models = sum(len(member.fits) for member in parts[0].ensemble.members)
    budget = min(max(_MODEL_PREDICTIONS // models, _FEWEST_PREDICTIONS), _MOST_PREDICTIONS)
    budget = min(budget, _CELLS // (len(features) + result.predictor.target.n_outputs))
    most_columns = max(budget // min(telling_rows(parts), row_total(parts)), _FEWEST_COLUMNS)
    if len(features) > most_columns:
        features = _likeliest(result, thinned(parts, max(budget // 5, FEWEST_ROWS)), features)[:most_columns]
    rows_each = max(budget // len(features), FEWEST_ROWS)
    importance = measure_importance(result, parts, features, scorer, rows_each)
    by_name = {feature.column.name: feature for feature in features}
    helpful = [by_name[n] for n, loss in zip(importance.columns, importance.losses, strict=True) if loss > 0]
    effect_rows = min(int(_EFFECT_SHARE * budget / (MOST_EFFECTS * MOST_VALUES)), _MOST_EFFECT_ROWS)
    return Insights(importance, measure_effects(result, thinned(parts, effect_rows), helpful))


def _likeliest(result: Result, parts: Sequence[Withheld], features: Sequence[Feature]) -> list[Feature]:
    """Ordered by how much of the predictions' variance each column accounts for alone."""
    pool = stacked([part.table for part in parts])
    prediction = np.concatenate([predicted(result, part) for part in parts])
    varied = np.argsort(-np.ptp(prediction, axis=0), kind="stable")[:_BINS]
    ranks = pd.DataFrame(prediction[:, varied]).rank(pct=True).to_numpy()
    centred = ranks - ranks.mean(axis=0)
    return sorted(features, key=lambda feature: -_explained(_bins(feature, feature.values(pool)), centred))


def _bins(feature: Feature, values: Array) -> Array:
    if feature.column.kind == "category":
        return pd.factorize(values)[0]
    values = text_lengths(values) if feature.column.kind == "text" else values
    return np.sort(values).searchsorted(values, "right") * _BINS // len(values)


def _explained(bins: Array, centred: Floats) -> float:
    """The sum of squares between bins, less what chance gives that many bins."""
    sizes = np.bincount(bins)
    between = sum((np.bincount(bins, output) ** 2 / np.maximum(sizes, 1)).sum() for output in centred.T)
    return float(between - (np.count_nonzero(sizes) - 1) * (centred**2).sum() / len(centred))
