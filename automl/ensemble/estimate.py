"""The honest score and its interval, from cross-fitted predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from automl.arrays import Array, Ints, Prediction
from automl.ensemble.blending import Blender
from automl.validation import Decision
from automl.validation.queries import dense

_MOST_RESAMPLED_ROWS = 10_000
_RESAMPLING_WORK = 1_000_000


@dataclass(frozen=True)
class Estimate:
    score: float
    interval: tuple[float, float]


def estimate(blender: Blender, prediction: Prediction, growth: float = 0.0) -> Estimate:
    """A label metric's decision rule is cross-fitted too. `growth` extends the interval's better side."""
    labels = blender.labels.take(blender.judged)
    scorer = blender.scorer.within(labels.queries)
    measure: Callable[..., float] = scorer.score
    perfect = labels.y[:, None] if labels.is_regression else labels.matrix
    answers: Array = prediction[blender.judged]
    if scorer.needs_labels:
        measure, perfect, answers = (
            scorer.score_labels,
            labels.y,
            _decided(blender, prediction)[blender.judged],
        )

    def score_of(rows: Ints) -> float:
        part = labels.take(rows)
        return measure(part.y, answers[rows], part.weight)

    units = blender.folds.units(blender.folds.validated[blender.judged])
    if blender.folds.forward and not units.any():
        units = np.arange(len(units))  # all in one period
    score = measure(labels.y, answers, labels.weight)
    if scorer.ranking and labels.queries is not None:
        # The queries' scores are drawn, not their rows: a query drawn twice must not become one long list.
        scores, weights = scorer.ranking.by_query(labels.y, answers, labels.weight)
        units = dense(units[np.unique(labels.queries, return_index=True)[1]])
        margin = _margin(lambda at: float(np.average(scores[at], weights=weights[at])), units, blender.seed)
    else:
        # A sample of a large table would hold too few of its first K rows.
        margin = _margin(
            score_of, units, blender.seed, len(units) if scorer.ranking else _MOST_RESAMPLED_ROWS
        )
    sign = 1 if scorer.greater_is_better else -1
    worst, best = score - sign * margin, score + sign * (margin + growth)
    if scorer.ranking and worst < 0:
        worst = 0.0
    limit = measure(labels.y, perfect, labels.weight)
    if sign * score <= sign * limit < sign * best:
        best = limit
    return Estimate(score, (worst, best) if scorer.greater_is_better else (best, worst))


def bootstrap_rounds(rows: float) -> int:
    return int(np.clip(_RESAMPLING_WORK / rows, 40, 300))


def _decided(blender: Blender, prediction: Prediction) -> Ints:
    codes = Decision().labels(prediction)
    for split in blender.splits:
        train = blender.labels.take(split.train)
        if decision := blender.scorer.tune(train.y, prediction[split.train], train.weight):
            codes[split.valid] = decision.labels(prediction[split.valid])
    return codes


def _margin(
    score_of: Callable[[Ints], float], units: Ints, seed: int, most_rows: int = _MOST_RESAMPLED_ROWS
) -> float:
    """Half the width of a 95% interval, by a bootstrap of whole units."""
    sizes = np.bincount(units)
    if len(sizes) < 2:
        return np.nan
    order, starts = np.argsort(units, kind="stable"), np.cumsum(sizes) - sizes
    # Drawing fewer units than there are, then rescaling, keeps large tables quick.
    draws = min(len(sizes), max(len(sizes) * most_rows // len(units), 100))
    rounds = bootstrap_rounds(draws * sizes.mean())
    rng = np.random.default_rng(seed)
    scores = np.empty(rounds)
    for index in range(rounds):
        drawn = rng.integers(len(sizes), size=draws)
        lengths = sizes[drawn]
        within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        scores[index] = score_of(order[np.repeat(starts[drawn], lengths) + within])
    scores = scores[np.isfinite(scores)]
    if len(scores) < 2:
        return np.nan
    unit = np.abs(scores).max() or 1.0  # the squares of a huge score would overflow
    error = unit * np.std(scores / unit, ddof=1) * np.sqrt(draws / (len(sizes) - 1))
    return float(_student_t(len(sizes) - 1) * error)


def _student_t(degrees: int) -> float:
    """The 97.5th percentile, by series; importing SciPy for it would take longer than the bootstrap."""
    return 1.96 + 2.372 / degrees + 2.823 / degrees**2 + 2.556 / degrees**3 + 2.99 / degrees**4
