"""The search loop."""

import math
import time
from collections.abc import Callable
from functools import partial

from automl.predictor.result import Result
from automl.search.case import Case, Request
from automl.search.conclusion import conclude, trial_row
from automl.search.dispatch import Dispatcher, Order, Priority
from automl.search.evaluation import FoldResult
from automl.search.growth import GrowthProbe
from automl.search.latency import LatencyLimit
from automl.search.pacing import Pace
from automl.search.planning import Plan, Planner
from automl.search.racing import Race
from automl.search.relevance import narrowed, warm_started
from automl.search.scheduler import Scheduler
from automl.search.space import Space
from automl.search.stack_level import StackLevel
from automl.search.standings import Standings
from automl.search.trial import Status, Trial
from automl.workers import Needs, Outcome, Workers

_POLL_SECONDS = 0.2
_FEWEST_SECONDS = 0.02
_PROBE_AT = 0.65
_STACK_AT = 0.8
# How long past the budget to wait for the first model, rather than return none.
_GRACE_SECONDS = 30.0


class Search:
    def __init__(self, case: Case, request: Request, workers: Workers) -> None:
        problem, budget = case.problem, request.budget
        self._case, self._problem, self._budget, self._workers = case, problem, budget, workers
        self._n_folds = len(problem.folds.splits)
        space = warm_started(request.space, request.warm_start)
        self.space = narrowed(space, case.traits, problem.scorer.objective)
        self._planner = Planner(
            self.space, case.traits, max(len(fold.train) for fold in problem.folds.splits)
        )
        self._scheduler = Scheduler(self._scheduled_space(), self._planner, budget, problem.seed)
        self._dispatcher = Dispatcher(workers, None if budget.timed else request.planned_workers(workers))
        self._pace, self._race = Pace(problem, budget), Race(problem)
        self._refitting: set[Trial] = set()
        self._too_few_seconds = _FEWEST_SECONDS
        """Per fold. The scheduler has nothing new that fits in this."""
        self._grace = _GRACE_SECONDS + max(-budget.left(), 0)
        self.standings = Standings(problem, budget.seconds, LatencyLimit.of(case, request.max_latency_ms))
        self._stack = StackLevel(problem, self.standings)
        self._growth = GrowthProbe(problem, self.standings)
        self.has_news = False
        """Whether a trial has ended since the search was taken up."""
        self._lacks_refit = False
        """Whether it ended before any refit, so that the members are models of the last fold."""
        self.reserved_seconds = 0.0
        """For what the listeners do at the end."""
        self.on_result: list[Callable[[Trial], object]] = []
        self.on_refit: list[Callable[[Trial], object]] = []
        self.on_turn: list[Callable[[], object]] = []
        self._callback = request.callback

    def take_up(self) -> None:
        """Continue from the trials that the standings have restored."""
        self._scheduler.take_up(self.standings.trials.values())
        self.standings.time_contenders()
        self._update_ensemble(patient=False)
        for trial in self.standings.members():
            self._race.enter(trial)
            self._planner.observe_best(trial.candidate, trial.position)

    def run(self) -> None:
        self._workers.share(self._problem)
        try:
            self._loop()
        finally:
            for trial in [] if self.standings.has_model else self.standings.stand_ins():
                trial.fits, self._lacks_refit = tuple(trial.fold_fits.values()), True

    def _has_time(self) -> bool:
        has_answer = self.standings.has_model or self.standings.stand_ins()
        return self.seconds_left() > (0 if has_answer else -self._grace)

    def _loop(self) -> None:
        while self._has_time():
            self._update_ensemble(patient=self._budget.timed)
            while self._dispatcher.feed() and self._start_trial():
                pass
            if self._dispatcher.idle:
                self._update_ensemble(patient=False)
            if not self._growth.started and self._reached(_PROBE_AT):
                self._dispatcher.add(self._growth.start(self._spare_seconds()), Priority.ENSEMBLE)
            if not self._stack.started and self._reached(_STACK_AT):
                self._dispatcher.add(self._stack.start(self._spare_seconds()), Priority.ENSEMBLE)
            if self._dispatcher.idle:
                return
            self._dispatcher.feed()
            for listener in self.on_turn:
                listener()
            self._dispatcher.handle_next(min(_POLL_SECONDS, max(self.seconds_left(), 0.02)))

    def conclude(self) -> Result:
        """The result as things stand. The search can go on afterwards."""
        return conclude(self._case, self.standings, self._stack, self._growth.gain)

    def shortfalls(self) -> list[str]:
        """What the user must be warned that the model lacks."""
        message = "There was no time to refit, so the model has not learned from the rows that validated it."
        return [message] if self._lacks_refit else []

    def seconds_left(self) -> float:
        """Until the search must stop for the ensemble to be finished in time."""
        closing = self._workers.closing_seconds + self.reserved_seconds
        return self._budget.left() - closing - self.standings.concluding_seconds()

    def _spare_seconds(self) -> float:
        return 0.7 * (self.seconds_left() - self.standings.concluding_seconds())

    def _reached(self, share: float) -> bool:
        """Whether there is a model, and this share of the budget is spent or the trials have run out."""
        spent = self._budget.elapsed() > share * self._budget.seconds
        return (spent or self._dispatcher.idle) and self.standings.has_model

    def _scheduled_space(self) -> Space:
        return self.space

    def _planner_of(self, trial: Trial) -> Planner:
        return self._planner

    def _scheduler_of(self, trial: Trial) -> Scheduler:
        return self._scheduler

    def _plan(self) -> Plan | None:
        insist = not self.standings.has_prospect
        allowances = self._pace.allowances(
            self._workers.size, self.seconds_left() - self._dispatcher.backlog()
        )
        if allowances[-1] <= self._too_few_seconds and not insist:
            return None
        for seconds in allowances:
            if plan := self._scheduler.next(self.standings.next_number, seconds, insist=insist):
                return plan
        self._too_few_seconds = 1.3 * allowances[-1]
        return None

    def _start_trial(self) -> bool:
        standings = self.standings
        if len(standings.trials) >= self._budget.trials or standings.hopeless or not (plan := self._plan()):
            return False
        self._begin(standings.start(plan))
        return True

    def _begin(self, trial: Trial) -> None:
        self._dispatcher.add(
            [self._order(trial, fold) for fold in range(self._race.first_folds(trial))], Priority.NEW_TRIAL
        )

    def _seconds_for(self, trial: Trial) -> float:
        return self.seconds_left() if self.standings.has_model else math.inf

    def _order(self, trial: Trial, fold: int | None, needs: Needs | None = None) -> Order:
        latency = self.standings.limit is not None
        job, seconds, usual_needs = self._pace.job(trial, fold, self._seconds_for(trial), latency=latency)
        needs = needs or usual_needs
        on_outcome = (
            partial(self._on_refit, trial)
            if fold is None
            else partial(self._on_fold, trial, fold, needs, time.monotonic())
        )
        return Order(
            job, seconds, on_outcome, lambda: trial.status in (Status.RUNNING, Status.COMPLETE), needs
        )

    def _on_fold(self, trial: Trial, fold: int, needs: Needs, ordered: float, outcome: Outcome) -> None:
        if trial.status is not Status.RUNNING or not math.isnan(trial.finished_at):
            return
        if outcome.error:
            self.standings.fail(trial, outcome.error)
            if self._budget.timed and time.monotonic() - ordered > needs.seconds:
                self._after_hang(trial, needs.seconds)
            self._finish(trial)
            return
        result: FoldResult = outcome.value
        trial.take_fold(fold, result)
        if self._budget.timed:
            self._planner_of(trial).observe(trial.plan, result)
        if self.standings.limit and not self.standings.limit.admits(trial, result.milliseconds):
            trial.status, trial.loss = Status.PRUNED, math.inf
            self._finish(trial)
        elif len(trial.results) == self._n_folds:
            self._complete(trial)
        elif self._race.ends_heat(trial, fold):
            self._after_heat(trial)

    def _complete(self, trial: Trial) -> None:
        self.standings.judge(trial)
        self._planner.observe_best(trial.candidate, trial.position)
        self._finish(trial)

    def _after_hang(self, trial: Trial, seconds: float) -> None:
        """Its other folds would hang as well, and waiting past the budget is unlikely to help."""
        self._dispatcher.withdraw_unwanted()
        trial.seconds, self._grace = trial.seconds + seconds, 0.0
        if not self.standings.family_best(trial.candidate.family):
            self._scheduler.distrust(trial.candidate.family, seconds)

    def _after_heat(self, trial: Trial) -> None:
        rest = range(self._race.first_folds(trial), self._n_folds)
        size, fold_seconds = self._workers.size, trial.seconds / len(trial.results)
        share = fold_seconds * len(rest) / (self._budget.seconds * size)  # zero without a clock
        finish = self._dispatcher.backlog() + 0.8 * fold_seconds * math.ceil(len(rest) / size)
        rival = self.standings.family_best(trial.candidate.family)
        if rest and finish > self.seconds_left() and self.standings.has_model:
            self._finish(trial)  # others have taken the time that it was counting on
        elif self._race.passes(trial, rival, share):
            self._dispatcher.add([self._order(trial, fold) for fold in rest], Priority.STARTED_TRIAL)
        else:
            trial.loss = self._race.likely_loss(trial, rival or next(iter(self.standings.members()), None))
            trial.status, trial.predictions = Status.PRUNED, []
            self._finish(trial)

    def _finish(self, trial: Trial) -> None:
        seconds = trial.seconds if self._budget.timed else trial.plan.seconds * len(trial.results)
        self._scheduler_of(trial).finish(trial, max(seconds, trial.plan.seconds if trial.error else 0))
        trial.results.clear()
        self.has_news = True
        trial.finished_at = self._budget.elapsed()
        for listener in self.on_result:
            listener(trial)
        if trial.status is Status.COMPLETE:
            self.standings.admit(trial)  # only now, since it may free the trial's models
        if self._callback:
            self._callback(trial_row(trial, self._case).shown())

    def _on_refit(self, trial: Trial, outcome: Outcome) -> None:
        if outcome.error:
            self.standings.fail(trial, outcome.error)
        else:
            trial.take_refit(outcome.value)
        for listener in self.on_refit:
            listener(trial)

    def _update_ensemble(self, *, patient: bool) -> None:
        if not self.standings.refresh(self._budget.elapsed(), patient=patient):
            return
        self._scheduler.members = self.standings.members()
        self._refit(self.standings.awaiting_refit())

    def _refit(self, trials: list[Trial]) -> None:
        due = [trial for trial in trials if trial not in self._refitting]
        self._refitting.update(due)
        self._dispatcher.add([self._order(trial, None) for trial in due], Priority.ENSEMBLE)
