"""One candidate's way through the folds."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from automl.arrays import Prediction
from automl.ensemble.blending import Entry
from automl.ensemble.calibration import fit_calibration
from automl.families.watches import best_position
from automl.predictor.members import Fitted, Member
from automl.predictor.output import Calibration
from automl.problem import Problem
from automl.search.candidate import Candidate
from automl.search.evaluation import FoldJob, FoldResult
from automl.search.planning import Plan
from automl.validation import Folds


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
    budget: float = math.inf
    """The time budget under which it was planned."""
    features: str = ""
    """Its recipe in words, once they have been asked for."""

    position: int = 0
    calibration: Calibration | None = None
    predictions: list[Prediction] = field(default_factory=list)
    """By fold, at `position`."""
    loss: float = math.inf
    """Of a pruned trial, an estimate of what it would have been."""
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

    def job(self, fold: int | None) -> FoldJob:
        plan = self.plan
        return FoldJob(plan.candidate, self.number, fold, self.position, plan.rows if plan.sampled else None)

    def needs_refit(self, folds: Folds) -> bool:
        """A refit on another sample of the same size would gain nothing, unless its rows are later."""
        return folds.refit and (folds.forward or not self.plan.sampled)

    def free(self) -> None:
        self.fits, self.fold_fits, self.predictions = (), {}, []

    def take_fold(self, fold: int, result: FoldResult) -> None:
        self.seconds += result.feature_seconds + result.training_seconds
        self.results[fold] = result

    def take_refit(self, result: FoldResult) -> None:
        assert result.fitted
        self.seconds += result.feature_seconds + result.training_seconds
        self.fits = (result.fitted.at(self.position),)

    def judge(self, problem: Problem, n_folds: int) -> None:
        """Choose the position and calibration that the first `n_folds` folds share."""
        curves = [self.results[fold].curve for fold in range(n_folds)]
        rows = problem.folds.rows(n_folds)
        labels, guide = problem.labels.take(rows), problem.guide(rows)
        calibrates = labels.needs_calibration and problem.toolkit.learns(self.candidate.family)

        def loss(prediction: Prediction) -> float:
            self.calibration = fit_calibration(labels, prediction) if calibrates else None
            return guide.loss_of(self._calibrated(prediction))

        self.position = best_position(curves, loss)
        self.loss = loss(np.concatenate([curve.at(self.position) for curve in curves]))
        self.predictions = [self._calibrated(curve.at(self.position)) for curve in curves]

    def complete(self, problem: Problem) -> Entry:
        self.judge(problem, len(problem.folds.splits))
        paths = {fold: result.fitted for fold, result in sorted(self.results.items())}
        self.fold_fits = {fold: path.at(self.position) for fold, path in paths.items() if path}
        self.fits = () if self.needs_refit(problem.folds) else tuple(self.fold_fits.values())
        return self.pool(problem)

    def pool(self, problem: Problem) -> Entry:
        prediction = problem.folds.pool(self.predictions)
        self.entry = Entry(self.number, self.candidate.family, not self.candidate.name, prediction)
        return self.entry

    def _calibrated(self, prediction: Prediction) -> Prediction:
        return self.calibration.apply(prediction) if self.calibration else prediction
