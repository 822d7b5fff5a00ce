"""Stops a candidate after its first folds, its heat, if the rest would not pay."""

import math

import numpy as np

from automl.arrays import Floats
from automl.ensemble.selection import forward_selection, mixing_gain
from automl.problem import Problem
from automl.search.trial import Trial

# With this many rows, a heat can tell whether a candidate adds to the ensemble.
_TELLING_ROWS = 1500
_LONGEST_HEAT = 0.4
# The share of the loss that the whole budget is expected to buy: a candidate must keep that pace.
_GAIN_PER_BUDGET = 0.01
_LEAST_GAIN = 1e-4
_EVALUATIONS = 70


class Race:
    """On large tables a candidate must improve the blend. On small ones, where that is lost in noise, it
    need only keep up with its family's best: weak but different models are what an ensemble needs."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        splits = problem.folds.splits
        telling = 1 + int(np.searchsorted(np.cumsum([len(fold.valid) for fold in splits]), _TELLING_ROWS))
        self._by_blend = telling <= _LONGEST_HEAT * len(splits)
        self._heat = telling if self._by_blend else math.ceil(len(splits) / 5)
        rows = problem.folds.rows(self._heat)
        self._guide, self._chance = problem.guide(rows), 0.005 + 0.6 * len(rows) ** -0.5
        self._members: list[Floats] = []
        self._blend: Floats | None = None
        """Of the candidates that passed, on the heat's rows."""

    def first_folds(self, trial: Trial) -> int:
        """How many folds it may start with."""
        return len(self._problem.folds.splits) if self._exempt(trial) else self._heat

    def ends_heat(self, trial: Trial, fold: int) -> bool:
        """Whether this fold's result was the last that the heat needed, with more folds to come."""
        if fold >= self._heat or len(trial.results) == len(self._problem.folds.splits):
            return False
        return all(index in trial.results for index in range(self._heat))

    def passes(self, trial: Trial, rival: Trial | None, budget_share: float) -> bool:
        """Whether it is worth `budget_share` to finish. `rival` is its family's best complete trial."""
        if self._exempt(trial) and not self._by_blend:
            return True
        trial.judge(self._problem, self._heat)
        if not self._by_blend:
            return rival is None or trial.loss <= (loss := self._loss(rival)) + self._chance * abs(loss)
        newcomer = self._projection(trial)
        if self._blend is not None and not self._exempt(trial):
            gain = mixing_gain(self._guide, self._blend, newcomer)
            if gain <= _LEAST_GAIN + _GAIN_PER_BUDGET * budget_share:
                return False
        self.enter(trial)  # The bar rises at once, without waiting for its other folds.
        return True

    def enter(self, trial: Trial) -> None:
        """Add it to the blend that newcomers must improve."""
        contenders = [*self._members, self._projection(trial)]
        weights = forward_selection(self._guide, contenders, _EVALUATIONS)
        self._blend = np.average(contenders, axis=0, weights=weights)
        self._members = [member for member, weight in zip(contenders, weights, strict=True) if weight]

    def likely_loss(self, trial: Trial, reference: Trial | None) -> float:
        """What it would have scored on all folds, going by a complete trial's record on the same heat."""
        return trial.loss + (reference.loss - self._loss(reference) if reference else 0)

    def _exempt(self, trial: Trial) -> bool:
        """The first trial must give a model soon, and the baseline is always wanted."""
        candidate = trial.candidate
        in_portfolio = bool(candidate.name) and not self._by_blend
        return trial.number == 0 or in_portfolio or not self._problem.toolkit.learns(candidate.family)

    def _projection(self, trial: Trial) -> Floats:
        return self._guide.project(np.concatenate(trial.predictions[: self._heat]))

    def _loss(self, trial: Trial) -> float:
        return self._guide.loss(self._projection(trial))
