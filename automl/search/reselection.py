"""New ensembles from a run's saved predictions. Nothing is trained."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import pandas as pd

from automl.arrays import Array, Floats, Prediction
from automl.errors import InputError, SearchError
from automl.predictor.result import Result
from automl.search.case import Draft, Request
from automl.search.conclusion import conclude
from automl.search.latency import LatencyLimit, Stopwatch
from automl.search.materials import Materials
from automl.search.standings import Standings
from automl.validation import Objective, Scorer
from automl.validation.guide import MetricLoss

_FRONTIER_STEP = 0.5
_MOST_POINTS = 8


class Reselection:
    def __init__(
        self, result: Result, materials: Materials, request: Request, *, members_only: bool = False
    ) -> None:
        data = materials.data()
        scorer = _on_scale_of(data.objective, Draft.of(request, data.dataset).scorer)
        if result.evidence.queries is not None and not scorer.ranking and data.objective.loss != "log_loss":
            raise InputError(
                f"A ranker's members were trained to order items, which {scorer.name!r} does not judge. "
                "Choose a ranking metric, or fit again."
            )
        case = Draft(data.dataset, scorer).on(data.folds, data.seed, request.space.toolkit, request.arguments)
        # A member that is trained again must minimise the loss under which it was validated.
        labels = replace(case.problem.labels, objective=data.objective)
        self.case = replace(case, problem=replace(case.problem, labels=labels))
        self.standings = Standings(self.case.problem)
        members = {member.name for member in result.predictor.ensemble.members}
        for trial in materials.trials():
            wanted = trial.name in members or not members_only
            self.standings.restore(
                trial, contending=wanted and materials.has_models(trial, data.folds), rescore=True
            )
        for trial in self.standings.contenders():
            materials.fetch_models(trial, data.folds)
        same_metric = scorer.name == result.metric
        self.standings.history = list(result.evidence.history) if same_metric else []
        self._growth = result.evidence.growth if same_metric else 0.0

    @cached_property
    def stopwatch(self) -> Stopwatch:
        stopwatch = Stopwatch(self.case)
        for trial in self.standings.contenders():
            stopwatch.time(trial)
        return stopwatch

    def keep_exportable(self) -> None:
        trials, toolkit = self.standings.trials, self.case.problem.toolkit
        for entry in list(self.standings.entries):
            trial = trials[entry.number]
            # Of a candidate without models, only the recipe tells.
            own = entry.family in toolkit.own or any(map(trial.candidate.recipe.get, toolkit.switches))
            if trial.member().inexpressible() if trial.fits else own:
                self.standings.forget(trial)
        if not any(toolkit.learns(trial.candidate.family) for trial in self.standings.contenders()):
            raise SearchError("None of this run's models can be exported to ONNX. Use save instead.")

    def result(self, max_latency_ms: float = math.inf) -> Result:
        limited = max_latency_ms < math.inf
        self.standings.limit = LatencyLimit(self.stopwatch, max_latency_ms) if limited else None
        self.standings.discount_undeliverable()
        return conclude(self.case, self.standings, growth=self._growth)

    def points(self) -> Iterator[tuple[float, float, Result]]:
        """Each limit, the latency measured and the result: from none down, halving the models' time."""
        limit, least = math.inf, LatencyLimit.enough_for(self.stopwatch.overhead)
        with suppress(InputError, SearchError):  # the limit has fallen below the quickest model
            for _ in range(_MOST_POINTS):
                result = self.result(limit)
                yield limit, (measured := self.stopwatch.milliseconds(result.predictor.ensemble)), result
                limit = float(f"{least + _FRONTIER_STEP * (min(measured, limit) - least):.3g}")

    def frontier(self) -> pd.DataFrame:
        rows = []
        for limit, measured, result in self.points():
            members = result.predictor.ensemble.members
            rows.append((limit, measured, result.score, len(members), sum(len(m.fits) for m in members)))
        return pd.DataFrame(rows, columns=["max_latency_ms", "latency_ms", "score", "members", "models"])


def _on_scale_of(trained: Objective, scorer: Scorer) -> Scorer:
    """The saved predictions are on the scale that the models were trained on, whatever the new metric's."""
    if scorer.objective.log_scale == trained.log_scale:
        return scorer
    if scorer.ranking:
        raise InputError("Members that predict a logarithm cannot be chosen for a ranking metric. Fit again.")
    rescaled = replace(scorer, objective=trained)
    return replace(rescaled, make_guide=lambda y, weight: MetricLoss(partial(_loss, rescaled, y, weight)))


def _loss(scorer: Scorer, y: Array, weight: Floats | None, prediction: Prediction) -> float:
    return scorer.score(y, prediction, weight) * (-1 if scorer.greater_is_better else 1)
