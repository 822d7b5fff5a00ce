"""The trials so far, and the ensemble that they make."""

import math
import time

from automl.arrays import Prediction
from automl.ensemble.blending import Blend, Blender, Entry
from automl.families import FAMILIES
from automl.predictor.members import Ensemble
from automl.problem import Problem
from automl.search.trial import Status, Trial

_FAILURES_TO_GIVE_UP = 20


class Standings:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.blender = Blender(problem.labels, problem.scorer, problem.folds, problem.seed)
        self.trials: list[Trial] = []
        self.entries: list[Entry] = []
        self.failed: list[Trial] = []
        self.score = math.nan
        """The current blend's, on the rows that chose it."""
        self._best: dict[str, Trial] = {}
        self._shortlist: list[Entry] = []
        self._blend = Blend({})
        self._stale = False
        self._refreshed_at = self._refresh_seconds = 0.0

    @property
    def has_model(self) -> bool:
        """Whether there is something to return. A constant counts only if nothing else was tried."""
        if any(self._learns(self.trials[entry.number]) for entry in self._usable()):
            return True
        return bool(self._usable()) and not any(map(self._learns, self.trials))

    @property
    def has_prospect(self) -> bool:
        return any(self._learns(t) and t.status in (Status.RUNNING, Status.COMPLETE) for t in self.trials)

    @property
    def hopeless(self) -> bool:
        return len(self.failed) >= _FAILURES_TO_GIVE_UP and not self.has_model

    def complete(self, trial: Trial) -> None:
        entry = trial.complete(self._problem)
        trial.status, trial.score = Status.COMPLETE, self.blender.score(entry.prediction)
        self.entries.append(entry)
        if entry.family not in self._best or trial.loss < self._best[entry.family].loss:
            self._best[entry.family] = trial
        contenders = [*self._shortlist, entry]
        self._shortlist = self.blender.shortlist(contenders)
        for outclassed in set(contenders).difference(self._shortlist):
            if (loser := self.trials[outclassed.number]) is not self._best[outclassed.family]:
                loser.fits, loser.predictions = (), []
        self._stale = True

    def race(self, trial: Trial) -> float | None:
        """Prune a candidate whose first folds lag well behind its family's best, giving its likely loss."""
        rival = self._best.get(trial.candidate.family)
        if rival is None:
            return None
        trial.judge(self._problem, len(trial.results))
        excess, chance = trial.excess_over(rival, self._problem)
        if excess <= chance:
            return None
        trial.status, trial.predictions = Status.PRUNED, []
        return rival.loss + excess

    def fail(self, trial: Trial, error: str) -> None:
        trial.status, trial.error, trial.score = Status.FAILED, error, math.nan
        self.failed.append(trial)
        if trial.entry in self.entries:
            self.entries.remove(trial.entry)
            self._shortlist = [entry for entry in self._shortlist if entry is not trial.entry]
            self._stale = True

    def refresh(self, *, patient: bool) -> bool:
        """Select again if a trial has completed, unless `patient` and the last time was too recent."""
        started = time.monotonic()
        too_soon = patient and started < self._refreshed_at + 20 * self._refresh_seconds
        if not self._stale or not self._shortlist or too_soon:
            return False
        self._blend, self._stale = self.blender.blend(self._shortlist), False
        self.score = self.blender.score(self._blend.predict(self.blender.rows))
        self._refreshed_at = time.monotonic()
        self._refresh_seconds = self._refreshed_at - started
        return True

    def concluding_seconds(self) -> float:
        """A guess, from the last selection: there is one more per part, and then the bootstrap."""
        return 0.2 + 6 * self._refresh_seconds + 3e-6 * len(self.blender.rows)

    def members(self) -> list[Trial]:
        return [self.trials[entry.number] for entry in self._blend.weights]

    def family_weights(self) -> dict[str, float]:
        weights = dict.fromkeys(FAMILIES, 0.0)
        for entry, weight in self._blend.weights.items():
            weights[entry.family] += weight
        return weights

    def ensemble(self, blend: Blend) -> Ensemble:
        members = tuple(self.trials[entry.number].member() for entry in blend.weights)
        return Ensemble(members, tuple(blend.weights.values()), blend.calibration, None)

    def final_blend(self) -> tuple[Blend, Prediction]:
        """The blend of the candidates that have models, and the cross-fitted predictions that judge it."""
        usable = self._usable()
        # Judging only those would be flattering, since it was all the rows that earned them a refit.
        return self.blender.blend(usable), self.blender.cross_fitted(self.entries)

    def _usable(self) -> list[Entry]:
        return [entry for entry in self._shortlist if self.trials[entry.number].fits]

    def _learns(self, trial: Trial) -> bool:
        return FAMILIES[trial.candidate.family].learns
