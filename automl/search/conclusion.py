"""Turns a search, finished or not, into its result."""

import math
from dataclasses import replace

import numpy as np

from automl.ensemble.estimate import estimate
from automl.ensemble.spread import fit_spread
from automl.errors import SearchError
from automl.predictor.predictor import Predictor
from automl.predictor.result import LeaderboardRow, Result, best_first
from automl.search.case import Case
from automl.search.evidence import gather
from automl.search.relevance import describe
from automl.search.stack_level import StackAttempt, StackLevel
from automl.search.standings import Standings
from automl.search.trial import Status, Trial
from automl.validation import Decision


def conclude(
    case: Case, standings: Standings, stack: StackLevel | None = None, growth: float = 0.0
) -> Result:
    if not standings.has_model:
        raise SearchError(_why_no_model(standings))
    dataset, blender, scorer = case.dataset, standings.blender, standings.blender.scorer
    blend, ensemble = standings.deliverable()
    prediction, tuned_on = standings.cross_fitted(), blend.predict(blender.rows)
    fold_fits = standings.fold_fits(blend)
    winner = stack.winner(prediction) if stack else None
    if stack and winner and winner.stacked and stack.base:
        blend, fold_fits = stack.blend, stack.fold_fits
        ensemble = replace(stack.base, stacker=winner.stacked.stacker)
        prediction = tuned_on = winner.stacked.prediction
    decision = scorer.tune(blender.labels.y, tuned_on, blender.labels.weight) or Decision()
    honest = estimate(blender, prediction, growth)
    out_of_fold = np.full((dataset.frame_rows, prediction.shape[1]), np.nan, prediction.dtype)
    out_of_fold[dataset.kept_rows[blender.folds.validated[blender.judged]]] = prediction[blender.judged]
    weights = {entry.number: weight for entry, weight in blend.weights.items()}
    rows = [trial_row(trial, case, weights.get(trial.number, 0.0)) for trial in standings.trials.values()]
    rows += (
        [_stacker_row(attempt, attempt is winner, standings) for attempt in stack.attempts] if stack else []
    )
    return Result(
        Predictor(dataset.schema, dataset.target, scorer.objective, ensemble, decision),
        scorer.name,
        blender.folds.name,
        honest.score,
        honest.interval,
        out_of_fold,
        best_first(rows, scorer.greater_is_better),
        gather(dataset, case.problem, blender, ensemble, fold_fits, standings.history, growth),
        fit_spread(dataset.table, blender, prediction) if blender.labels.is_regression else None,
        case.arguments,
    )


def trial_row(trial: Trial, case: Case, weight: float = 0.0) -> LeaderboardRow:
    if not trial.features:
        features = describe(trial.candidate.recipe, case.traits)
        family = case.problem.toolkit.families.get(trial.candidate.family)
        if keys := family and family.keys(case.traits.keys, trial.candidate.parameters):
            features = f"by {' and '.join(repr(key.name) for key in keys)}, {features}"
        trial.features = f"{features}, on {trial.plan.rows:,} rows" if trial.plan.sampled else features
    return LeaderboardRow(
        name=trial.name,
        family=trial.candidate.family,
        features=trial.features,
        score=trial.score,
        seconds=trial.seconds,
        weight=weight,
        status=trial.status.value,
        finished_at=trial.finished_at,
        parameters=trial.candidate.parameters,
        error=trial.error,
        number=trial.number,
        recipe=trial.candidate.recipe,
        position=trial.position,
        sampled_rows=trial.plan.rows if trial.plan.sampled else None,
    )


def _why_no_model(standings: Standings) -> str:
    if standings.failed:
        last = standings.failed[-1]
        return f"No model could be fitted: {len(standings.failed)} trials failed. {last.name}: {last.error}"
    if standings.limit:
        return "No model was found that is within max_latency_ms. Raise it, or raise time_budget."
    return "No model was finished in time. Raise time_budget or use fewer folds, and on Ray check for CPUs."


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
