"""Turns a search, finished or interrupted, into its result."""

import math
from dataclasses import replace

import numpy as np

from automl.data import Dataset
from automl.ensemble.blending import Blend
from automl.ensemble.estimate import estimate
from automl.errors import SearchError
from automl.features import Traits
from automl.predictor.predictor import Predictor
from automl.predictor.result import LeaderboardRow, Result
from automl.problem import Problem
from automl.search.evidence import gather
from automl.search.relevance import describe
from automl.search.stack_level import StackAttempt, StackLevel
from automl.search.standings import Standings
from automl.search.trial import Status, Trial
from automl.validation import Decision


def conclude(
    dataset: Dataset, problem: Problem, traits: Traits, standings: Standings, stack: StackLevel, growth: float
) -> Result:
    if not standings.has_model:
        raise SearchError(_why_no_model(standings))
    blender, scorer = standings.blender, standings.blender.scorer
    blend, prediction = standings.final_blend()
    ensemble, tuned_on = standings.ensemble(blend), blend.predict(blender.rows)
    winner = stack.winner(prediction)
    if winner and winner.stacked and stack.base:
        blend, ensemble = stack.blend, replace(stack.base, stacker=winner.stacked.stacker)
        prediction = tuned_on = winner.stacked.prediction
    decision = scorer.tune(blender.labels.y, tuned_on, blender.labels.weight) or Decision()
    honest = estimate(blender, prediction, growth)
    out_of_fold = np.full((dataset.frame_rows, prediction.shape[1]), np.nan, prediction.dtype)
    out_of_fold[dataset.kept_rows[blender.folds.validated[blender.judged]]] = prediction[blender.judged]
    rows = [_trial_row(trial, blend, traits) for trial in standings.trials]
    rows += [_stacker_row(attempt, attempt is winner, standings) for attempt in stack.attempts]
    sign = -1 if scorer.greater_is_better else 1
    rows.sort(key=lambda row: math.inf if math.isnan(row.score) else sign * row.score)
    predictor = Predictor(dataset.schema, dataset.target, scorer.objective, ensemble, decision)
    members = [standings.trials[entry.number].fold_fits for entry in blend.weights]
    evidence = gather(dataset, problem, blender, ensemble, members, standings.history, growth)
    return Result(
        predictor,
        scorer.name,
        blender.folds.name,
        honest.score,
        honest.interval,
        out_of_fold,
        tuple(rows),
        evidence,
    )


def _why_no_model(standings: Standings) -> str:
    if standings.failed:
        first = standings.failed[0]
        return f"No model could be fitted: {len(standings.failed)} trials failed. {first.name}: {first.error}"
    return "No model was finished in time. Raise time_budget, or use fewer folds."


def _trial_row(trial: Trial, blend: Blend, traits: Traits) -> LeaderboardRow:
    features = describe(trial.candidate.recipe, traits)
    return LeaderboardRow(
        name=trial.name,
        family=trial.candidate.family,
        features=f"{features}, on {trial.plan.rows:,} rows" if trial.plan.sampled else features,
        score=trial.score,
        seconds=trial.seconds,
        weight=blend.weights.get(trial.entry, 0.0) if trial.entry else 0.0,
        status=trial.status.value,
        finished_at=trial.finished_at,
        parameters={**trial.candidate.parameters, "stopped_at": trial.position},
        error=trial.error,
    )


def _stacker_row(attempt: StackAttempt, kept: bool, standings: Standings) -> LeaderboardRow:
    score, seconds, status = math.nan, 0.0, Status.FAILED if attempt.error else Status.RUNNING
    if attempt.stacked:
        score, seconds = standings.blender.score(attempt.stacked.prediction), attempt.stacked.seconds
        status = Status.STACKED if kept else Status.COMPLETE
    return LeaderboardRow(
        name=f"{attempt.family}_stacker",
        family=attempt.family,
        features="the members' predictions",
        score=score,
        seconds=seconds,
        weight=0.0,
        status=status.value,
        finished_at=math.nan,
        parameters=attempt.parameters,
        error=attempt.error,
    )
