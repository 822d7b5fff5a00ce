"""The trials so far, and the ensemble that they make."""

import math
import time

from automl.arrays import Prediction
from automl.ensemble.blending import Blend, Blender, Entry
from automl.ensemble.estimate import bootstrap_rounds
from automl.ensemble.thinning import by_weight, thinned
from automl.errors import SearchError
from automl.predictor.members import Ensemble, Fitted
from automl.problem import Problem
from automl.search.latency import LatencyLimit
from automl.search.planning import Plan
from automl.search.trial import Status, Trial

_FAILURES_TO_GIVE_UP = 20
# Of the budget, for one selection. It binds where a user's metric is slow.
_SELECTION_SHARE = 0.008
_TIMING_SECONDS = 1.0
_MOST_RETIRED = 300
_RETIRED_BYTES = 300 * 2**20


class Standings:
    def __init__(
        self, problem: Problem, budget_seconds: float = math.inf, limit: LatencyLimit | None = None
    ) -> None:
        self.limit = limit
        self._problem, self._budget_seconds = problem, budget_seconds
        self.blender = Blender(problem.labels, problem.scorer, problem.folds, problem.seed)
        self.trials: dict[int, Trial] = {}
        self.next_number = 0
        self.entries: list[Entry] = []
        self.failed: list[Trial] = []
        self.score = math.nan
        """The current blend's, on the rows that chose it."""
        self.history: list[tuple[float, float]] = []
        """Seconds into the run, and `score`, whenever it changed."""
        self._best: dict[str, Trial] = {}
        self._shortlist: list[Entry] = []
        self._blend = Blend({})
        self._fresh_failures = 0
        """Those before a resumption may have had a cause that is now gone."""
        self._stale = False
        self._selected_from = 1
        self._unsettled: set[Entry] = set()
        """In the current blend, or newer than it."""
        self._retired: list[Trial] = []
        self._refreshed_at = self._refresh_seconds = self._metric_seconds = 0.0

    @property
    def has_model(self) -> bool:
        """Whether there is something to return. A constant counts only if nothing else was tried."""
        if any(self._learns(self.trials[entry.number]) for entry in self._usable()):
            return True
        return bool(self._usable()) and not any(map(self._learns, self.trials.values()))

    @property
    def has_prospect(self) -> bool:
        return any(
            self._learns(t) and t.status in (Status.RUNNING, Status.COMPLETE) for t in self.trials.values()
        )

    @property
    def hopeless(self) -> bool:
        return self._fresh_failures >= _FAILURES_TO_GIVE_UP and not self.has_model

    def start(self, plan: Plan) -> Trial:
        trial = self.trials[self.next_number] = Trial(self.next_number, plan, budget=self._budget_seconds)
        self.next_number += 1
        return trial

    def judge(self, trial: Trial) -> None:
        """Score a trial whose folds are all in."""
        entry = trial.complete(self._problem)
        trial.status, trial.score = Status.COMPLETE, self.blender.score(entry.prediction)

    def restore(self, trial: Trial, *, contending: bool = True, rescore: bool = False) -> None:
        """Take back a stored trial. Unless `contending`, it has a say only in the honest estimate."""
        self.trials[trial.number], self.next_number = trial, max(self.next_number, trial.number + 1)
        if trial.status is Status.FAILED:
            self.failed.append(trial)
        entry = None
        if trial.status is Status.COMPLETE:
            entry = trial.pool(self._problem) if trial.predictions else trial.entry
        if rescore:
            trial.score = self.blender.score(entry.prediction) if entry else math.nan
            trial.loss = self.blender.loss(entry) if entry else math.inf
        if entry and contending and trial.predictions:
            self.admit(trial)
        elif entry:
            self.entries.append(entry)
            self._retire(trial)

    def admit(self, trial: Trial) -> None:
        """Let a complete trial contend for the ensemble."""
        entry = trial.entry
        assert entry
        self.entries.append(entry)
        if entry.family not in self._best or trial.loss < self._best[entry.family].loss:
            former, self._best[entry.family] = self._best.get(entry.family), trial
            if former and former.entry not in self._shortlist:
                former.free()
        contenders = [*self._shortlist, entry]
        self._shortlist, self._stale = self.blender.shortlist(contenders), True
        self._unsettled.add(entry)
        for outclassed in contenders:
            if outclassed not in self._shortlist:
                self._retire(self.trials[outclassed.number])

    def _retire(self, trial: Trial) -> None:
        """Free an outclassed trial's models. Its predictions stay a while, for the honest estimate."""
        if trial.entry and trial.entry not in self._blend.weights:
            self._unsettled.discard(trial.entry)
        if trial is not self._best.get(trial.candidate.family):
            trial.free()
        self._retired.append(trial)
        if len(self._retired) > min(_MOST_RETIRED, _RETIRED_BYTES / self.entries[0].prediction.nbytes):
            self._retired.remove(worst := max(self._retired, key=lambda retired: retired.loss))
            self.forget(worst)

    def forget(self, trial: Trial) -> None:
        self.entries = [entry for entry in self.entries if entry is not trial.entry]
        self._shortlist = [entry for entry in self._shortlist if entry is not trial.entry]
        trial.entry, self._stale = None, True

    def family_best(self, family: str) -> Trial | None:
        return self._best.get(family)

    def fail(self, trial: Trial, error: str) -> None:
        trial.status, trial.error, trial.score, trial.loss = Status.FAILED, error, math.nan, math.inf
        self.failed.append(trial)
        self._fresh_failures += 1
        self.forget(trial)

    def refresh(self, elapsed: float, *, patient: bool) -> bool:
        """Select again if there is news. If `patient`, spend at most a twentieth of the time on it."""
        started = time.monotonic()
        too_soon = patient and self.has_model and started < self._refreshed_at + 20 * self._refresh_seconds
        if not self._stale or not self._shortlist or too_soon:
            return False
        loss_seconds = max(self.blender.loss_seconds(self._shortlist[0]), 1e-6)
        self.blender.evaluations = _SELECTION_SHARE * self._budget_seconds / loss_seconds
        self._blend, self._stale = self._select(self._shortlist), False
        self._selected_from = len(self._shortlist)
        self._unsettled = set(self._blend.weights)
        if not self._blend.weights:
            return False
        prediction, labels = self._blend.predict(self.blender.rows), self.blender.labels
        self.score = self.blender.score(prediction)
        if not self.history or self.history[-1][1] != self.score:
            self.history.append((elapsed, self.score))
        self._refreshed_at = time.monotonic()
        self._refresh_seconds = self._refreshed_at - started
        # Called only to time it: the bootstrap will repeat it, without the tuning above.
        if labels.queries is None:  # queries are scored only once
            self.blender.scorer.score(labels.y, prediction, labels.weight)
        self._metric_seconds = time.monotonic() - self._refreshed_at
        return True

    def concluding_seconds(self) -> float:
        """A guess, from the last selection: there is one more per part, and then the bootstrap."""
        growth = max(len(self._shortlist) / self._selected_from, 1) + len(self.entries) / 400
        selections = 6 * self._refresh_seconds * growth
        return (
            (_TIMING_SECONDS if self.limit else 0)
            + 0.25
            + selections
            + self._metric_seconds * bootstrap_rounds(len(self.blender.rows))
        )

    def members(self) -> dict[Trial, float]:
        """The weights in the latest blend, of those members that have not been outclassed since."""
        weights = self._blend.weights.items()
        return {self.trials[entry.number]: weight for entry, weight in weights if entry in self._shortlist}

    def awaiting_refit(self) -> list[Trial]:
        """The members without a model. The best learner is one too, even where a constant beats it."""
        trials = list(self.members())
        if not any(map(self._learns, trials)):
            trials += [t for e in self._shortlist if self._learns(t := self.trials[e.number])][:1]
        return [trial for trial in trials if not trial.fits]

    def stand_ins(self) -> list[Trial]:
        """Learners that await their refit, and have a fold's model that could serve meanwhile."""
        return [t for t in self.contenders() if self._learns(t) and t.fold_fits and not t.fits]

    def contenders(self) -> list[Trial]:
        return [self.trials[entry.number] for entry in self._shortlist]

    def time_contenders(self) -> None:
        """Under a latency limit, measure those that no worker has, and drop the ones that are too slow."""
        if self.limit:
            for entry, trial in zip(self._shortlist, self.contenders(), strict=True):
                self.limit.stopwatch.time(trial)
                if self.limit.stopwatch.cost(entry) > self.limit.allowance:
                    self.forget(trial)

    def deliverable(self) -> tuple[Blend, Ensemble]:
        """The blend of the candidates that have models, and those models."""
        while any(self._learns(self.trials[e.number]) or not self.limit for e in self._affordable()):
            blend = self._select(self._usable())
            members = tuple(self.trials[entry.number].member() for entry in blend.weights)
            ensemble = Ensemble(members, tuple(blend.weights.values()), blend.calibration, None)
            if not self.limit:
                return blend, thinned(ensemble, by_weight(ensemble))
            if self.limit.holds(ensemble := self.limit.thinned(ensemble, list(blend.weights))):
                return blend, ensemble
        raise SearchError("No model was found that is within max_latency_ms. Raise it.")

    def discount_undeliverable(self) -> None:
        """Where no refit will come, those that would be chosen but have no model must not be judged."""
        self._unsettled = set()
        while lacking := {e for e in self._select(self._judged()).weights if not self.trials[e.number].fits}:
            self._unsettled |= lacking

    def cross_fitted(self) -> Prediction:
        """The predictions that judge the deliverable blend."""
        return self.blender.cross_fitted(self._judged())

    def fold_fits(self, blend: Blend) -> list[dict[int, Fitted]]:
        return [self.trials[entry.number].fold_fits for entry in blend.weights]

    def _judged(self) -> list[Entry]:
        # Candidates that were passed over must be judged too, since all the rows had a say in that.
        # One that might be a member, but has no model yet, cannot be delivered and must not count.
        return [e for e in self.entries if e not in self._unsettled or self.trials[e.number].fits]

    def _select(self, entries: list[Entry]) -> Blend:
        if self.limit:
            self.blender.limit = self.limit.on_selection
        return self.blender.blend(entries)

    def _affordable(self) -> list[Entry]:
        limit = self.limit
        return [e for e in self._usable() if not limit or limit.stopwatch.cost(e) <= limit.allowance]

    def _usable(self) -> list[Entry]:
        return [entry for entry in self._shortlist if self.trials[entry.number].fits]

    def _learns(self, trial: Trial) -> bool:
        return self._problem.toolkit.learns(trial.candidate.family)
