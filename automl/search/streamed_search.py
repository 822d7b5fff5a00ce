"""The search loop for a streamed file: passes over every row, beside the usual trials on its sample."""

from dataclasses import replace

from automl.search.case import Case, Request
from automl.search.dispatch import Order
from automl.search.driver import Search
from automl.search.planning import Plan, Planner
from automl.search.relevance import describe
from automl.search.scheduler import Scheduler
from automl.search.space import Space
from automl.search.streamed import StreamedTrials, sampled_space, streams
from automl.search.trial import Status, Trial
from automl.workers import Needs, Outcome, Workers

# Of the time left. A pass that overran would be lost whole, and concluding takes longer as trials come in.
_PASS_SHARE, _PASS_SLACK_SECONDS = 0.92, 1.0


class StreamedSearch(Search):
    def __init__(self, case: Case, request: Request, workers: Workers) -> None:
        super().__init__(case, request, workers)
        self._passes = StreamedTrials(self.space, case.traits, request.budget, case.problem.seed)
        self._growth.started = True  # half of the sample says nothing about the whole file

    def take_up(self) -> None:
        self._passes.scheduler.take_up(self.standings.trials.values())
        super().take_up()

    def shortfalls(self) -> list[str]:
        passes = list(filter(_is_pass, self.standings.trials.values()))
        if not passes or any(trial.status in (Status.COMPLETE, Status.PRUNED) for trial in passes):
            return super().shortfalls()
        return [
            *super().shortfalls(),
            "No pass over the file was finished, so the model knows only its sample.",
        ]

    def _scheduled_space(self) -> Space:
        return sampled_space(self.space)

    def _planner_of(self, trial: Trial) -> Planner:
        return self._passes.planner if _is_pass(trial) else self._planner

    def _scheduler_of(self, trial: Trial) -> Scheduler:
        return self._passes.scheduler if _is_pass(trial) else self._scheduler

    def _plan(self) -> Plan | None:
        """Passes take turns with the other trials, so that one core serves both."""
        latest = next(reversed(self.standings.trials.values()), None)
        if latest and _is_pass(latest):
            return super()._plan() or self._passes.plan(self.standings, self._pass_seconds())
        return self._passes.plan(self.standings, self._pass_seconds()) or super()._plan()

    def _begin(self, trial: Trial) -> None:
        if _is_pass(trial):
            self._passes.running = trial
            trial.features = f"{describe(trial.candidate.recipe, self._case.traits)}, streamed"
        super()._begin(trial)

    def _seconds_for(self, trial: Trial) -> float:
        return self._pass_seconds() if _is_pass(trial) else super()._seconds_for(trial)

    def _pass_seconds(self) -> float:
        return _PASS_SHARE * self.seconds_left() - _PASS_SLACK_SECONDS

    def _order(self, trial: Trial, fold: int | None, needs: Needs | None = None) -> Order:
        if not _is_pass(trial):
            return super()._order(trial, fold, needs)
        order = super()._order(trial, fold, Needs())  # it cannot hang a worker
        return replace(order, seconds=0.0) if fold is None else order  # the refit comes with the pass

    def _complete(self, trial: Trial) -> None:
        super()._complete(trial)
        if _is_pass(trial):
            self._refit([trial])

    def _on_refit(self, trial: Trial, outcome: Outcome) -> None:
        if outcome.error or trial.predictions or not _is_pass(trial):
            super()._on_refit(trial, outcome)
        else:  # an outclassed pass would only hold memory
            for listener in self.on_refit:
                listener(trial)


def _is_pass(trial: Trial) -> bool:
    return streams(trial.candidate.family)
