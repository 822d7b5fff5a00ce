"""One candidate's way through the folds."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from automl.arrays import Prediction
from automl.ensemble.blending import Entry
from automl.ensemble.calibration import fit_calibration
from automl.families import FAMILIES
from automl.families.watches import best_position
from automl.predictor.members import Fitted, Member
from automl.predictor.output import Calibration
from automl.problem import Problem
from automl.search.candidate import Candidate
from automl.search.evaluation import FoldResult
from automl.search.planning import Plan


class Status(StrEnum):
    RUNNING = "unfinished"
    COMPLETE = "complete"
    PRUNED = "pruned"
    FAILED = "failed"
    STACKED = "stacked"
    """A stacker that won, and now corrects the blend."""


@dataclass(eq=False)
class Trial:
    number: int
    plan: Plan
    status: Status = Status.RUNNING
    results: dict[int, FoldResult] = field(default_factory=dict)
    seconds: float = 0.0
    finished_at: float = math.nan
    error: str = ""

    position: int = 0
    calibration: Calibration | None = None
    predictions: list[Prediction] = field(default_factory=list)
    """By fold, at `position`."""
    loss: float = math.inf
    score: float = math.nan
    entry: Entry | None = None
    fits: tuple[Fitted, ...] = ()
    """Empty until a refit arrives, and again once the candidate is outclassed."""
    fold_fits: dict[int, Fitted] = field(default_factory=dict)
    """By fold. The same models as `fits`, unless those are a refit."""

    @property
    def candidate(self) -> Candidate:
        return self.plan.candidate

    @property
    def name(self) -> str:
        return self.candidate.name or f"{self.candidate.family}_{self.number}"

    def member(self) -> Member:
        return Member(self.name, self.fits, self.calibration)

    def judge(self, problem: Problem, n_folds: int) -> None:
        """Choose the position and calibration that the first `n_folds` folds share."""
        curves = [self.results[fold].curve for fold in range(n_folds)]
        rows = problem.folds.rows(n_folds)
        labels, guide = problem.labels.take(rows), problem.guide(rows)
        calibrates = not labels.is_regression and FAMILIES[self.candidate.family].learns

        def loss(prediction: Prediction) -> float:
            self.calibration = fit_calibration(labels, prediction) if calibrates else None
            return guide.loss_of(self._calibrated(prediction))

        self.position = best_position(curves, loss)
        self.loss = loss(np.concatenate([curve.at(self.position) for curve in curves]))
        self.predictions = [self._calibrated(curve.at(self.position)) for curve in curves]

    def complete(self, problem: Problem) -> Entry:
        self.judge(problem, len(problem.folds.splits))
        prediction = problem.folds.pool(self.predictions)
        paths = {fold: result.fitted for fold, result in sorted(self.results.items())}
        self.fold_fits = {fold: path.at(self.position) for fold, path in paths.items() if path}
        self.fits = () if problem.folds.refit else tuple(self.fold_fits.values())
        self.entry = Entry(self.number, self.candidate.family, not self.candidate.name, prediction)
        return self.entry

    def _calibrated(self, prediction: Prediction) -> Prediction:
        return self.calibration.apply(prediction) if self.calibration else prediction
