"""One candidate on one fold: a learner forecasts against an anchor, and a classical family needs none."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from automl.arrays import Floats, Ints, Prediction
from automl.data import Table
from automl.families import TrainingSet
from automl.families.watches import Curve, ValidationWatch
from automl.features import Pipeline
from automl.predictor.members import Ensemble, Fitted
from automl.predictor.output import Output
from automl.problem import Problem
from automl.problems.forecasting.classical import Classical
from automl.problems.forecasting.history_step import Anchor, History
from automl.problems.forecasting.windows import as_windows
from automl.search.evaluation import FittedPath, FoldJob, FoldResult, alone
from automl.storable import storable
from automl.validation import Guide


@storable("forecast_anchored")
@dataclass(frozen=True)
class Anchored(Fitted):
    """Its pipeline starts with `History`."""

    def predict(self, table: Table) -> Prediction:
        history = self.pipeline.steps[0]
        assert isinstance(history, History)
        return history.anchor(as_windows(table)).restore(self._rest.predict(history.transform(table)))

    @cached_property
    def _rest(self) -> Ensemble:
        """What follows the first step can run as a compiled graph."""
        return alone(Fitted(Pipeline(self.pipeline.steps[1:]), self.model, self.output))


class _AnchoredPath(FittedPath):
    def at(self, position: int) -> Fitted:
        return Anchored(self.pipeline, self.path.at(position), self.output)


@dataclass(frozen=True)
class _Restoring(Guide):
    guide: Guide
    anchor: Anchor

    def project(self, prediction: Prediction) -> Floats:
        return self.guide.project(self.anchor.restore(prediction))

    def loss(self, projected: Floats) -> float:
        return self.guide.loss(projected)


@dataclass(frozen=True, kw_only=True)
class _RelativeProblem(Problem):
    """Trains on relative labels, and stops by the metric on the original ones."""

    original: Problem
    anchor: Anchor

    def guide(self, rows: Ints) -> Guide:
        return _Restoring(self.original.guide(rows), self.anchor.take(rows))


def evaluate(job: FoldJob, problem: Problem) -> FoldResult:
    family = problem.toolkit.families[job.candidate.family]
    result = _classical(job, problem, family) if isinstance(family, Classical) else _anchored(job, problem)
    # The first fold is the latest, so its model is the one to stand in if there is no time to refit.
    return result if job.fold in (None, 0) else replace(result, fitted=None)


def _anchored(job: FoldJob, problem: Problem) -> FoldResult:
    recipe = {**job.candidate.recipe, "target_transform": "none"}
    if problem.labels.link == "log":  # a rate can be divided, but nothing can be taken from it
        recipe["differencing"] = "none"
    anchor = Anchor.of(as_windows(problem.table), recipe["differencing"], recipe["series_scale"])
    parts: dict[str, Any] = vars(problem) | {"labels": anchor.relative(problem.labels)}
    parts["folds"] = replace(problem.folds, refit=False)  # so that any fold returns its model
    relative = _RelativeProblem(**parts, original=problem, anchor=anchor)
    result = replace(job, candidate=replace(job.candidate, recipe=recipe)).run(relative)
    curve = result.curve
    if job.fold is not None:
        restore = anchor.take(problem.folds.splits[job.fold].valid).restore
        curve = Curve(curve.positions, [restore(prediction) for prediction in curve.predictions])
    return replace(result, curve=curve, fitted=result.fitted and _AnchoredPath(**vars(result.fitted)))


def _classical(job: FoldJob, problem: Problem, family: Classical) -> FoldResult:
    if family.library:
        import_module(family.library)
    started, table, parameters = time.time(), as_windows(problem.table), job.candidate.parameters
    deadline = min(job.deadline, started + job.seconds)
    valid = np.arange(1) if job.fold is None else problem.folds.splits[job.fold].valid
    origin = table.panel.end if job.fold is None else int(table.rows.origins[valid].min())
    method = family.method(
        table.panel.until(origin), table.design, parameters, lambda: time.time() > deadline
    )
    pipeline, output = Pipeline((method,)), Output("identity")
    watch = ValidationWatch(
        pipeline.matrix(table.take(valid)), deadline, output.prediction, problem.guide(valid)
    )
    path = family.fit(TrainingSet(watch.x, problem.labels.take(valid), problem.seed), parameters, watch)
    return FoldResult(watch.curve, FittedPath(pipeline, path, output), 0.0, time.time() - started)
