"""The search for the decision rule that suits a label metric."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from automl.arrays import Floats, Ints, Prediction
from automl.validation.confusion import Formula
from automl.validation.decision import Decision, class_probability, expected_rank
from automl.validation.scorer import Measure

Search: TypeAlias = Literal["none", "prior", "multipliers", "cuts"]
"""How far the search goes with more than two classes. With two, all but "none" tune the threshold."""

NOISE_BLOCKS = 10
PRIOR_POWERS = (0.0, 0.5, 1.0)
MULTIPLIER_STEPS = (0.5, 0.75, 1.33, 2.0)
MOST_CLASSES_TUNED_SINGLY = 15
CUT_CANDIDATES = 200
# A metric without a formula costs a pass over the rows for every rule tried.
GRID_ROWS = 20_000
GRID_POINTS = 12


@dataclass(frozen=True)
class DecisionTuner:
    merit: Measure
    """The score of class codes, greater being better."""
    formula: Formula | None
    """The same as a function of confusion matrices, where that is known."""
    search: Search
    positive: int
    ranks: tuple[int, ...]
    evidence: float = 1.0
    """The standard errors by which a tuned rule must beat the natural one."""

    def __call__(self, y: Ints, prediction: Prediction, weight: Floats | None) -> Decision:
        binary = prediction.shape[1] == 1
        natural = Decision(0.5, self.positive) if binary else Decision()
        if self.search == "none" or np.count_nonzero(np.bincount(y, weight)) < 2:
            return natural
        if self.formula is None and len(y) > GRID_ROWS:
            rows = np.random.default_rng(0).choice(len(y), GRID_ROWS, replace=False)
            y, prediction, weight = y[rows], prediction[rows], _take(weight, rows)
        if binary:
            tuned = self._threshold(y, class_probability(prediction, self.positive), weight)
        elif self.search == "cuts" and self.formula is not None:
            tuned = _best_cuts(self.formula, self.ranks, y, prediction, weight)
        else:
            tuned = self._multipliers(y, prediction, weight)
        wins = self._beats_noise(y, tuned.labels(prediction), natural.labels(prediction), weight)
        return tuned if wins else natural

    def _threshold(self, y: Ints, probability: Floats, weight: Floats | None) -> Decision:
        thresholds, below = _mass_below(y, probability, weight, n_classes=2, top=1.0)
        above = below[:, -1:] - below
        if self.formula is not None:
            matrices = np.stack([below, above] if self.positive == 1 else [above, below], axis=1)
            return Decision(float(thresholds[_best(self.formula(matrices))]), self.positive)

        def best_of(grid: Floats) -> int:
            rules = (np.where(probability >= value, self.positive, 1 - self.positive) for value in grid)
            return _best(np.array([self.merit(y, labels, weight) for labels in rules]))

        # Steps through each class's rows, so that a rare class is resolved as finely as a common one.
        progress = (below / below[:, -1:]).mean(axis=0)
        coarse = np.unique(np.searchsorted(progress, np.linspace(0, 1, GRID_POINTS)))
        at = best_of(thresholds[coarse])
        span = np.linspace(coarse[max(at - 1, 0)], coarse[min(at + 1, len(coarse) - 1)], GRID_POINTS)
        fine = thresholds[np.union1d(span.astype(np.intp), coarse[at])]
        return Decision(float(fine[best_of(fine)]), self.positive)

    def _multipliers(self, y: Ints, prediction: Prediction, weight: Floats | None) -> Decision:
        n_classes = prediction.shape[1]
        prior = np.bincount(y, weight, n_classes)
        prior = np.maximum(prior, prior[prior > 0].min()) / prior.max()
        # Less than the full correction suits models that were trained with class weights.
        starts = [prior**-power for power in PRIOR_POWERS]
        merits = np.array([self.merit(y, (prediction * start).argmax(axis=1), weight) for start in starts])
        multipliers = starts[_best(merits)]
        if self.search == "multipliers" and n_classes <= MOST_CLASSES_TUNED_SINGLY:
            multipliers = multipliers * self._adjustments(y, prediction * multipliers, weight)
        return Decision(multipliers=tuple(multipliers.tolist()))

    def _adjustments(self, y: Ints, scaled: Floats, weight: Floats | None) -> Floats:
        """One round of coordinate search. Steps are small, so only a row's top two classes compete."""
        rows = np.arange(len(y))
        first = scaled.argmax(axis=1)
        top = scaled[rows, first]
        scaled[rows, first] = -1
        second = scaled.argmax(axis=1)
        closeness = scaled[rows, second] / top

        def merit_of(factors: Floats) -> float:
            overtaken = closeness * factors[second] > factors[first]
            return self.merit(y, first + overtaken * (second - first), weight)

        factors = np.ones(scaled.shape[1])
        best = merit_of(factors)
        for code in range(len(factors)):
            for step in MULTIPLIER_STEPS:
                trial = factors.copy()
                trial[code] = step
                if (merit := merit_of(trial)) > best:
                    factors, best = trial, merit
        return factors

    def _beats_noise(self, y: Ints, tuned: Ints, natural: Ints, weight: Floats | None) -> bool:
        """A paired test over blocks of rows that each hold their share of every class."""
        if not self.merit(y, tuned, weight) > np.nan_to_num(self.merit(y, natural, weight), nan=-np.inf):
            return False
        if self.evidence == 0:
            return True
        by_class = np.argsort(y, kind="stable")
        gains = []
        for block in range(min(NOISE_BLOCKS, len(y))):
            rows = by_class[block::NOISE_BLOCKS]
            truth, mass = y[rows], _take(weight, rows)
            gains.append(self.merit(truth, tuned[rows], mass) - self.merit(truth, natural[rows], mass))
        known = np.array(gains)[np.isfinite(gains)]
        if len(known) < 2:
            return True
        return bool(known.mean() > self.evidence * known.std(ddof=1) / np.sqrt(len(known)))


def _take(weight: Floats | None, rows: Ints) -> Floats | None:
    return None if weight is None else weight[rows]


def _best(merits: Floats) -> int:
    """The position of the maximum; among equals, the middle one, which is the farthest from trouble."""
    merits = np.nan_to_num(merits, nan=-np.inf)
    ties = np.flatnonzero(merits == merits.max())
    return int(ties[(len(ties) - 1) // 2])


def _mass_below(
    y: Ints, score: Floats, weight: Floats | None, n_classes: int, top: float
) -> tuple[Floats, Floats]:
    """Cuts below, between and above the distinct scores, and each class's weight under each cut."""
    values, position = np.unique(score, return_inverse=True)
    above_all = max((values[-1] + top) / 2, np.nextafter(values[-1], np.inf))
    between = np.maximum((values[:-1] + values[1:]) / 2, np.nextafter(values[:-1], np.inf))
    cuts = np.concatenate([[values[0] / 2], between, [above_all]])
    mass = np.bincount(y.astype(np.intp) * len(cuts) + position + 1, weight, n_classes * len(cuts))
    return cuts, mass.reshape(n_classes, -1).cumsum(axis=1, dtype=np.float64)


def _best_cuts(
    formula: Formula, ranks: tuple[int, ...], y: Ints, prediction: Prediction, weight: Floats | None
) -> Decision:
    """Coordinate search over cuts on the expected rank, from those that match the class frequencies."""
    cuts, below = _mass_below(y, expected_rank(prediction, ranks), weight, len(ranks), top=max(ranks))
    by_rank = np.argsort(ranks)
    level_of_class = np.argsort(by_rank)
    matched = np.searchsorted(below.sum(axis=0), below[by_rank, -1].cumsum()[:-1]).clip(max=len(cuts) - 1)
    edges = np.concatenate([[0], matched, [len(cuts) - 1]])
    stride = max(len(cuts) // CUT_CANDIDATES, 1)
    for edge in [*range(1, len(ranks))] * 2:
        options = np.union1d(np.arange(edges[edge - 1], edges[edge + 1] + 1, stride), edges[edge])
        trials = np.repeat(edges[:, None], len(options), axis=1)
        trials[edge] = options
        edges[edge] = options[_best(formula(np.diff(below[:, trials], axis=1)[:, level_of_class]))]
    return Decision(cuts=tuple(cuts[edges[1:-1]].tolist()), ranks=ranks)
