"""Chooses a weighted average of candidates, and predicts rows that had no say in the choice."""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from automl.arrays import Ints, Prediction
from automl.ensemble.calibration import fit_calibration
from automl.ensemble.sampling import sampled
from automl.ensemble.selection import forward_selection, thrifty_selection
from automl.labels import Labels
from automl.predictor.output import Calibration
from automl.validation import Fold, Folds, Scorer
from automl.validation.structure import RowStructure

_TUNED_PER_FAMILY = 4
_PARTS = 5
_MOST_ROWS = 100_000
_RARE_ROWS, _RARE_SHARE = 10, 0.05


@dataclass(frozen=True, eq=False)
class Entry:
    """A completely validated candidate."""

    number: int
    family: str
    tuned: bool
    """Found by the search rather than listed in the portfolio."""
    prediction: Prediction
    """Out of fold, for the rows in `Folds.validated`."""


@dataclass(frozen=True)
class Blend:
    weights: dict[Entry, float]
    calibration: Calibration | None = None

    def predict(self, rows: Ints) -> Prediction:
        blend = sum(np.float32(weight) * entry.prediction[rows] for entry, weight in self.weights.items())
        assert isinstance(blend, np.ndarray)
        return self.calibration.apply(blend) if self.calibration else blend


@dataclass(frozen=True)
class CostLimit:
    """The members' costs must add up to no more than the allowance."""

    cost: Callable[[Entry], float]
    allowance: float


class _Chooser:
    """Makes every choice from one set of rows."""

    def __init__(self, labels: Labels, scorer: Scorer, rows: Ints) -> None:
        self._rows = sampled(rows, _MOST_ROWS, labels.queries)
        self._labels = labels.take(self._rows)
        self._guide = self._labels.guide(scorer)
        self._losses: WeakKeyDictionary[Entry, float] = WeakKeyDictionary()

    def loss_seconds(self, entry: Entry) -> float:
        """Processor time, which busy workers do not inflate."""
        projection = self._guide.project(self._chosen_rows(entry))
        started = time.thread_time()
        self._guide.loss(projection)
        return time.thread_time() - started

    def loss(self, entry: Entry) -> float:
        if entry not in self._losses:
            self._losses[entry] = self._guide.loss_of(self._chosen_rows(entry))
        return self._losses[entry]

    def _chosen_rows(self, entry: Entry) -> Prediction:
        return entry.prediction if len(self._rows) == len(entry.prediction) else entry.prediction[self._rows]

    def shortlist(self, entries: Sequence[Entry]) -> list[Entry]:
        """The portfolio, which is diverse by design, and each family's best tuned candidates."""
        taken: Counter[str] = Counter()
        kept = []
        for entry in sorted(entries, key=self.loss):
            taken[entry.family] += entry.tuned
            if not entry.tuned or taken[entry.family] <= _TUNED_PER_FAMILY:
                kept.append(entry)
        return kept

    def blend(self, entries: Sequence[Entry], evaluations: float, limit: CostLimit | None) -> Blend:
        entries = self.shortlist([e for e in entries if not limit or limit.cost(e) <= limit.allowance])
        if not entries:
            return Blend({})
        if self._labels.is_relevance:
            # A constant changes no order, so selection would keep adding it rather than try anything else.
            entries = [entry for entry in entries if self.loss(entry) < 0] or entries[:1]
        projections = [self._guide.project(self._chosen_rows(entry)) for entry in entries]
        if limit:
            shares = np.array([limit.cost(entry) for entry in entries]) / limit.allowance
            weights = thrifty_selection(self._guide, projections, shares, evaluations)
        else:
            weights = forward_selection(self._guide, projections, evaluations)
        chosen = {entry: float(weight) for entry, weight in zip(entries, weights, strict=True) if weight}
        return self.calibrated(Blend(chosen))

    @cached_property
    def _has_a_very_rare_class(self) -> bool:
        """The part that withholds one of its few rows would be calibrated far below the rest."""
        rows = np.bincount(self._labels.y, minlength=2)
        return self._labels.n_outputs == 1 and rows.min() < min(_RARE_ROWS, _RARE_SHARE * rows.sum())

    def calibrated(self, plain: Blend) -> Blend:
        if self._labels.is_regression or self._has_a_very_rare_class:
            return plain
        prediction = plain.predict(self._rows)
        calibration = fit_calibration(self._labels, prediction)
        helps = self._guide.loss_of(calibration.apply(prediction)) < self._guide.loss_of(prediction)
        return Blend(plain.weights, calibration) if helps else plain


class Blender:
    def __init__(self, labels: Labels, scorer: Scorer, folds: Folds, seed: int) -> None:
        self.labels = labels.take(folds.validated)
        self.scorer, self.folds, self.seed = scorer, folds, seed
        self.rows = np.arange(len(self.labels))
        self._all_rows = _Chooser(self.labels, scorer, self.rows)
        self.evaluations = math.inf
        """How often one selection may compute the loss."""
        self.limit: CostLimit | None = None
        self.weights: Mapping[int, float] | None = None
        """By entry number. If set, they take the place of selection."""

    def loss(self, entry: Entry) -> float:
        return self._all_rows.loss(entry)

    def shortlist(self, entries: Sequence[Entry]) -> list[Entry]:
        return self._all_rows.shortlist(entries)

    def blend(self, entries: Sequence[Entry]) -> Blend:
        return self._blend(self._all_rows, entries)

    def loss_seconds(self, entry: Entry) -> float:
        return self._all_rows.loss_seconds(entry)

    @cached_property
    def splits(self) -> list[Fold]:
        """Of the validated rows, under the run's groups and time: choose on one side, predict the other."""
        splits = self.folds.inner(self.folds.validated, _PARTS, self.seed + 1)
        # A holdout may be a single period or group, within which no row is later or apart.
        timeless = RowStructure(len(self.rows), groups=self.labels.queries)
        return splits or timeless.splits(_PARTS, np.random.default_rng(self.seed))

    @cached_property
    def judged(self) -> Ints:
        """The rows that some split predicts. Under time the earliest only ever choose."""
        return np.sort(np.concatenate([split.valid for split in self.splits])) if self.splits else self.rows

    @cached_property
    def _choosers(self) -> list[_Chooser]:
        return [_Chooser(self.labels, self.scorer, split.train) for split in self.splits]

    def score(self, prediction: Prediction) -> float:
        return self.labels.score(self.scorer, prediction)

    def cross_fitted(self, entries: Sequence[Entry]) -> Prediction:
        """For each judged row, the prediction of a blend chosen without it."""
        if len(self.judged) < len(self.rows) or not self.splits:
            prediction = self.blend(entries).predict(self.rows)
        else:
            prediction = np.empty_like(entries[0].prediction)
        for split, chooser in zip(self.splits, self._choosers, strict=True):
            prediction[split.valid] = self._blend(chooser, entries).predict(split.valid)
        return prediction

    def _blend(self, chooser: _Chooser, entries: Sequence[Entry]) -> Blend:
        if self.weights is None:
            return chooser.blend(entries, self.evaluations, self.limit)
        return chooser.calibrated(Blend({entry: self.weights[entry.number] for entry in entries}))
