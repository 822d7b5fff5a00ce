"""Measures how much the delivered model may gain from the rows that each fold withholds.

Cross-validation judges models trained on part of the table, while the delivered one has learned
from all of it. Where the learning curve is still steep, that gap is wider than the sampling error.
"""

import math
import warnings
from functools import partial

import numpy as np

from automl.arrays import Prediction
from automl.errors import AutoMLWarning
from automl.problem import Problem
from automl.search.dispatch import Order
from automl.search.evaluation import FoldJob
from automl.search.standings import Standings
from automl.search.trial import Trial
from automl.workers import Outcome

_ENOUGH_ROWS = 3000
_MOST_FOLDS = 5
_FEWEST_TRAINING_ROWS = 200


class GrowthProbe:
    def __init__(self, problem: Problem, standings: Standings) -> None:
        self._problem, self._standings = problem, standings
        self.started = False
        self.gain = 0.0
        """In the metric's unit, and never negative."""

    def start(self, seconds: float) -> list[Order]:
        """Fit the heaviest member again on half the rows, on as many folds as fit in `seconds`."""
        self.started = True
        members, splits = self._standings.members(), self._problem.folds.splits
        member = max(members, key=members.__getitem__, default=None)
        if member is None or member.plan.sampled or len(splits[0].train) < _FEWEST_TRAINING_ROWS:
            return []
        if (
            self._problem.toolkit.layer
        ):  # its rows are made from the data, and half of them is not half of that
            return []
        cost = 0.6 * member.seconds / len(splits)
        wanted = min(math.ceil(_ENOUGH_ROWS / len(splits[0].valid)), _MOST_FOLDS, len(splits))
        n_folds = int(min(wanted, seconds / cost))
        halved, whole = Trial(member.number, member.plan), member.predictions[:n_folds]
        return [
            Order(
                FoldJob(member.candidate, member.number, fold, most_rows=len(splits[fold].train) // 2),
                cost,
                partial(self._on_fold, halved, whole, fold),
            )
            for fold in range(n_folds)
        ]

    def _on_fold(self, halved: Trial, whole: list[Prediction], fold: int, outcome: Outcome) -> None:
        if outcome.error:
            message = f"cv_interval_ may be too narrow: a fit on half the rows failed. {outcome.error}"
            warnings.warn(message, AutoMLWarning, stacklevel=1)
            return
        halved.results[fold] = outcome.value
        if len(halved.results) < len(whole):
            return
        problem, scorer = self._problem, self._problem.scorer
        halved.judge(problem, len(whole))
        labels = problem.labels.take(problem.folds.rows(len(whole)))
        on_half, on_whole = (labels.score(scorer, np.concatenate(p)) for p in (halved.predictions, whole))
        per_doubling = (on_whole - on_half) * (1 if scorer.greater_is_better else -1)
        doublings = math.log2(len(problem.table) / np.mean([len(f.train) for f in problem.folds.splits]))
        self.gain = per_doubling * min(doublings, 1) if per_doubling > 0 else 0.0
