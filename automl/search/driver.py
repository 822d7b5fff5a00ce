"""The search loop."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from automl.features import Traits
from automl.problem import Problem
from automl.search.budget import Budget
from automl.search.dispatch import Dispatcher, Order, Priority
from automl.search.evaluation import FoldJob, FoldResult
from automl.search.growth import GrowthProbe
from automl.search.planning import Plan, Planner
from automl.search.racing import Race
from automl.search.scheduler import Scheduler
from automl.search.space import Space
from automl.search.stack_level import StackLevel
from automl.search.standings import Standings
from automl.search.trial import Status, Trial
from automl.workers import Outcome, Workers

_POLL_SECONDS = 0.2
# The share of all worker time that one candidate may take, under five folds.
_CANDIDATE_SHARE = 0.2
_FEWEST_SECONDS = 0.02
_REFIT_COST = 1.3
_PROBE_AT = 0.65
_STACK_AT = 0.8
# How long past the budget to wait for the first model, rather than return none.
_GRACE_SECONDS = 30.0


class Search:
    def __init__(
        self, problem: Problem, traits: Traits, space: Space, budget: Budget, workers: Workers
    ) -> None:
        self._problem, self._budget, self._workers = problem, budget, workers
        self._n_folds = len(problem.folds.splits)
        self._planner = Planner(space, traits, max(len(fold.train) for fold in problem.folds.splits))
        self._scheduler = Scheduler(space, self._planner, problem.seed)
        self._dispatcher = Dispatcher(workers, in_order=not budget.timed)
        self._race = Race(problem)
        self._refitting: set[Trial] = set()
        self._too_few_seconds = _FEWEST_SECONDS
        """Per fold. The scheduler has nothing new that fits in this."""
        self.standings = Standings(problem, budget.seconds)
        self.stack = StackLevel(problem, self.standings)
        self.growth = GrowthProbe(problem, self.standings)

    def run(self, on_progress: Callable[[Standings], None]) -> None:
        self._workers.share(self._problem)
        while self._seconds_left() > (0 if self.standings.has_model else -_GRACE_SECONDS):
            self._update_ensemble(patient=self._budget.timed)
            while self._dispatcher.feed() and self._start_trial():
                pass
            if self._dispatcher.idle:
                self._update_ensemble(patient=False)
            if not self.growth.started and self._reached(_PROBE_AT):
                self._dispatcher.add(self.growth.start(self._spare_seconds()), Priority.ENSEMBLE)
            if not self.stack.started and self._reached(_STACK_AT):
                self._dispatcher.add(self.stack.start(self._spare_seconds()), Priority.ENSEMBLE)
            if self._dispatcher.idle:
                return
            self._dispatcher.feed()
            on_progress(self.standings)
            self._dispatcher.handle_next(min(_POLL_SECONDS, max(self._seconds_left(), 0.02)))

    def _seconds_left(self) -> float:
        """Until the search must stop for the ensemble to be finished in time."""
        return self._budget.left() - self._workers.closing_seconds - self.standings.concluding_seconds()

    def _spare_seconds(self) -> float:
        return 0.7 * (self._seconds_left() - self.standings.concluding_seconds())

    def _reached(self, share: float) -> bool:
        """Whether there is a model, and this share of the budget is spent or the trials have run out."""
        spent = self._budget.elapsed() > share * self._budget.seconds
        return (spent or self._dispatcher.idle) and self.standings.has_model

    def _allowances(self) -> list[float]:
        """Seconds per fold: a fair share, and failing that all that can still finish."""
        if not self._budget.timed:
            return [math.inf]
        size, refit = self._workers.size, _REFIT_COST * self._problem.folds.refit
        fits = self._n_folds + refit
        share = _CANDIDATE_SHARE * math.sqrt(5 / min(fits, 5))
        fair = min(share * size / fits, 0.3) * self._budget.seconds
        waves = math.ceil(self._n_folds / size) + refit
        possible = 0.9 * (self._seconds_left() - self._dispatcher.backlog()) / waves
        return [fair, possible] if fair < possible else [possible]

    def _plan(self) -> Plan | None:
        insist, allowances = not self.standings.has_prospect, self._allowances()
        if allowances[-1] <= self._too_few_seconds and not insist:
            return None
        for seconds in allowances:
            if plan := self._scheduler.next(len(self.standings.trials), seconds, insist=insist):
                return plan
        self._too_few_seconds = 1.3 * allowances[-1]
        return None

    def _start_trial(self) -> bool:
        trials = self.standings.trials
        if len(trials) >= self._budget.trials or self.standings.hopeless or not (plan := self._plan()):
            return False
        trials.append(trial := Trial(len(trials), plan))
        self._dispatcher.add(
            [self._order(trial, fold) for fold in range(self._race.first_folds(trial))], Priority.NEW_TRIAL
        )
        return True

    def _order(self, trial: Trial, fold: int | None) -> Order:
        plan = trial.plan
        limit = seconds = plan.seconds
        if trial.results and self._budget.timed:
            seconds = trial.seconds / len(trial.results)
        if fold is None:
            trained = sum(min(len(split.train), plan.rows) for split in self._problem.folds.splits)
            seconds = trial.seconds / trained * (plan.rows if plan.sampled else len(self._problem.table))
        job = FoldJob(plan.candidate, trial.number, fold, trial.position, plan.rows if plan.sampled else None)
        # A refit is never cut short: it would be worse than it was judged.
        if self._budget.timed and fold is not None:
            deadline = (
                time.time() + max(self._seconds_left() - 0.1, 0) if self.standings.has_model else math.inf
            )
            job = replace(job, seconds=1.6 * limit + 0.5, deadline=deadline)
        on_outcome = partial(self._on_refit, trial) if fold is None else partial(self._on_fold, trial, fold)
        return Order(job, seconds, on_outcome, lambda: trial.status is not Status.FAILED)

    def _on_fold(self, trial: Trial, fold: int, outcome: Outcome) -> None:
        if trial.status is not Status.RUNNING:
            return
        if outcome.error:
            self.standings.fail(trial, outcome.error)
            self._finish(trial, math.inf)
            return
        result: FoldResult = outcome.value
        trial.results[fold] = result
        trial.seconds += result.feature_seconds + result.training_seconds
        if self._budget.timed:
            self._planner.observe(trial.plan, result)
        if len(trial.results) == self._n_folds:
            self.standings.complete(trial)
            self._planner.observe_best(trial.candidate, trial.position)
            self._finish(trial, trial.loss)
        elif self._race.ends_heat(trial, fold):
            self._after_heat(trial)

    def _after_heat(self, trial: Trial) -> None:
        rest = range(self._race.first_folds(trial), self._n_folds)
        size, fold_seconds = self._workers.size, trial.seconds / len(trial.results)
        share = fold_seconds * len(rest) / (self._budget.seconds * size)  # zero without a clock
        finish = self._dispatcher.backlog() + 0.8 * fold_seconds * math.ceil(len(rest) / size)
        rival = self.standings.family_best(trial.candidate.family)
        if rest and finish > self._seconds_left() and self.standings.has_model:
            self._finish(trial, math.inf)  # others have taken the time that it was counting on
        elif self._race.passes(trial, rival, share):
            self._dispatcher.add([self._order(trial, fold) for fold in rest], Priority.STARTED_TRIAL)
        else:
            loss = self._race.likely_loss(trial, rival or next(iter(self.standings.members()), None))
            trial.status, trial.predictions = Status.PRUNED, []
            self._finish(trial, loss)

    def _finish(self, trial: Trial, loss: float) -> None:
        seconds = trial.seconds if self._budget.timed else trial.plan.seconds * len(trial.results)
        self._scheduler.finish(trial, loss, max(seconds, trial.plan.seconds if trial.error else 0))
        trial.results.clear()
        trial.finished_at = self._budget.elapsed()

    def _on_refit(self, trial: Trial, outcome: Outcome) -> None:
        if outcome.error:
            self.standings.fail(trial, outcome.error)
        else:
            result: FoldResult = outcome.value
            trial.seconds += result.feature_seconds + result.training_seconds
            trial.fits = (outcome.value.fitted.at(trial.position),)

    def _update_ensemble(self, *, patient: bool) -> None:
        if not self.standings.refresh(patient=patient):
            return
        self.standings.history.append((self._budget.elapsed(), self.standings.score))
        self._scheduler.members = self.standings.members()
        due = [trial for trial in self.standings.awaiting_refit() if trial not in self._refitting]
        self._refitting.update(due)
        self._dispatcher.add([self._order(trial, None) for trial in due], Priority.ENSEMBLE)
