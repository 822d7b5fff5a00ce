"""Stops a candidate after its first folds, its heat, if the rest would not pay."""

import math
from collections.abc import Mapping

import numpy as np

from automl.arrays import Floats
from automl.ensemble.selection import mixing_gain
from automl.problem import Problem
from automl.search.trial import Trial

# With this many rows, a heat can tell whether a candidate adds to the ensemble.
_TELLING_ROWS = 1500
_LONGEST_HEAT = 0.4
# The share of the loss that the whole budget is expected to buy: a candidate must keep that pace.
_GAIN_PER_BUDGET = 0.01
_LEAST_GAIN = 1e-4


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

    def heat(self, trial: Trial) -> int:
        """How many folds it runs before it is judged."""
        exempt = trial.number == 0 or (trial.candidate.name and not self._by_blend)
        return len(self._problem.folds.splits) if exempt else self._heat

    def lost(
        self, trial: Trial, members: Mapping[Trial, float], rival: Trial | None, budget_share: float
    ) -> float | None:
        """If it is not worth `budget_share` to finish, the loss that it would likely have reached."""
        reference = max(members, key=members.__getitem__, default=None) if self._by_blend else rival
        if reference is None:
            return None
        trial.judge(self._problem, self._heat)
        excess = trial.loss - (reference_loss := self._guide.loss(self._projection(reference)))
        if self._by_blend:
            blend = np.average([self._projection(m) for m in members], axis=0, weights=list(members.values()))
            gain = mixing_gain(self._guide, blend, self._projection(trial))
            keeps_up = gain > _LEAST_GAIN + _GAIN_PER_BUDGET * budget_share
        else:
            keeps_up = excess <= self._chance * abs(reference_loss)
        return None if keeps_up else reference.loss + excess

    def _projection(self, trial: Trial) -> Floats:
        return self._guide.project(np.concatenate(trial.predictions[: self._heat]))
