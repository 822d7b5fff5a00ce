"""Trains candidates that are already chosen: `refit` and the learning curve."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import pandas as pd
from threadpoolctl import threadpool_limits

from automl.data import Dataset, Task
from automl.ensemble.blending import Blender
from automl.ensemble.stacking import clearly_wins
from automl.errors import InputError, SearchError
from automl.predictor.result import LeaderboardRow, Result
from automl.search.candidate import Candidate
from automl.search.case import Case, Draft, Request
from automl.search.conclusion import conclude
from automl.search.dispatch import Dispatcher, Order
from automl.search.latency import LatencyLimit
from automl.search.materials import InMemory, Materials
from automl.search.planning import Plan, Planner, automatic_folds
from automl.search.relevance import adapted
from automl.search.shipped import feature_options
from automl.search.stack_level import StackLevel
from automl.search.standings import Standings
from automl.search.trial import Trial
from automl.workers import Needs, Outcome

_HALVINGS = 3
_FEWEST_ROWS = 20


class Trainer:
    def __init__(self, case: Case, request: Request, dispatcher: Dispatcher) -> None:
        self._case, self.dispatcher = case, dispatcher
        self._n_folds = len(case.problem.folds.splits)
        self.training_rows = max(len(fold.train) for fold in case.problem.folds.splits)
        self._planner = Planner(request.space, case.traits, self.training_rows)

    def plan(self, row: LeaderboardRow) -> Plan:
        """As it was trained before, as far as this data and the memory allow."""
        problem, toolkit = self._case.problem, self._case.problem.toolkit
        switches = [key for key, on in row.recipe.items() if on and key not in feature_options()]
        if absent := [
            name for name in (row.family, *switches) if name not in (*toolkit.families, *toolkit.own)
        ]:
            raise InputError(
                f"The member {row.name} needs the plug-in {absent[0]!r}. Set plugins on the model."
            )
        candidate = adapted(Candidate.of(row, row.name), toolkit, self._case.traits, problem.scorer.objective)
        plan = self._planner.plan(candidate, math.inf)
        assert plan
        return self.on_rows(plan, row.sampled_rows or plan.rows)

    def on_rows(self, plan: Plan, rows: int) -> Plan:
        return replace(plan, rows=min(rows, plan.rows), sampled=min(rows, plan.rows) < self.training_rows)

    def validate(self, trials: Sequence[Trial]) -> None:
        self.dispatcher.drain([_order(trial, fold) for trial in trials for fold in range(self._n_folds)])

    def refit(self, trials: Sequence[Trial]) -> None:
        self.dispatcher.drain([_order(trial, None) for trial in trials])


@contextmanager
def trainer(case: Case, request: Request) -> Iterator[Trainer]:
    with threadpool_limits(1), request.workers() as workers:
        workers.share(case.problem)
        yield Trainer(case, request, Dispatcher(workers))


def _order(trial: Trial, fold: int | None) -> Order:
    return Order(
        trial.job(fold), 0.0, partial(_on_outcome, trial, fold), needs=Needs(memory=trial.plan.memory)
    )


def _on_outcome(trial: Trial, fold: int | None, outcome: Outcome) -> None:
    if outcome.error:
        raise SearchError(f"The member {trial.name} could not be trained: {outcome.error}")
    if fold is None:
        trial.take_refit(outcome.value)
    else:
        trial.take_fold(fold, outcome.value)


def as_before(found: Result, request: Request) -> Request:
    """A request that reads fresh rows as the model's own were read."""
    if "cv" not in found.arguments and request.cv == "auto":
        raise InputError("The model's own splitter was not stored. Set it again, as model.cv = ...")
    predictor, roles = found.predictor, request.roles
    task = "regression" if predictor.target.task is Task.REGRESSION else "classification"
    if roles.positive_label is None and len(predictor.target.grades) == 2:
        roles = replace(roles, positive_label=predictor.target.grades[1])
    return replace(request, roles=replace(roles, target=predictor.target.name, task=task))


def aligned(found: Result, request: Request, dataset: Dataset) -> Dataset:
    """The positive class stays the same, even if it is no longer the rarer one."""
    if isinstance(request.cv, list | tuple) and dataset.frame_rows != len(found.out_of_fold):
        raise InputError("The index pairs in cv are for other rows. Set new ones, as model.cv = ...")
    earlier = found.predictor.target
    if request.roles.positive_label is None and earlier.labels == dataset.target.labels:
        return replace(dataset, target=replace(dataset.target, positive=earlier.positive))
    return dataset


def refit(found: Result, request: Request, draft: Draft) -> tuple[Result, Materials]:
    """The same members and weights. Stopping points, calibration and the score come from the new rows."""
    ensemble = found.predictor.ensemble
    case = draft.posed(request, automatic_folds(draft.traits, math.inf))
    standings = Standings(case.problem, limit=LatencyLimit.of(case, request.max_latency_ms))
    stack = StackLevel(case.problem, standings)
    with trainer(case, request) as training:
        trials = [standings.start(training.plan(row)) for row in found.member_rows()]
        training.validate(trials)
        for trial in trials:
            standings.judge(trial)
            standings.admit(trial)
            trial.results.clear()
            trial.finished_at = request.budget.elapsed()
        training.refit([trial for trial in trials if not trial.fits])
        if not standings.limit:  # with one, some members may have to go
            standings.blender.weights = dict(enumerate(ensemble.weights))
        standings.time_contenders()
        standings.refresh(request.budget.elapsed(), patient=False)
        if ensemble.stacker:
            training.dispatcher.drain(stack.start(math.inf))
    return conclude(case, standings, stack), InMemory.of(case, standings)


def learning_curve(found: Result, materials: Materials, request: Request) -> pd.DataFrame:
    """The heaviest member, on an eighth, a quarter, a half and all of each fold's training rows."""
    data = materials.data()
    case = Draft.of(request, data.dataset).on(data.folds, data.seed, request.space.toolkit, request.arguments)
    problem, member = case.problem, max(found.member_rows(), key=lambda row: row.weight)
    with trainer(case, request) as training:
        plan = training.plan(member)
        sizes = [rows for n in range(_HALVINGS, 0, -1) if (rows := plan.rows >> n) >= _FEWEST_ROWS]
        trials = [Trial(member.number, training.on_rows(plan, rows)) for rows in (*sizes, plan.rows)]
        training.validate(trials)
    blender = Blender(problem.labels, problem.scorer, problem.folds, problem.seed)
    predictions = [trial.complete(problem).prediction for trial in trials]
    helped = [False, *map(partial(clearly_wins, blender), predictions[1:], predictions)]
    sizes, scores = [trial.plan.rows for trial in trials], list(map(blender.score, predictions))
    return pd.DataFrame({"rows": sizes, "score": scores, "clear_gain": helped})
