"""A much smaller model: the cheapest members that keep the loss, each trained once on all rows."""

import pickle
from dataclasses import dataclass, replace

from automl.ensemble.blending import CostLimit, Entry
from automl.errors import SearchError
from automl.predictor.members import Ensemble
from automl.predictor.result import Result
from automl.search.case import Request
from automl.search.conclusion import trial_row
from automl.search.reselection import Reselection
from automl.search.retraining import trainer

# The share by which the out-of-fold loss may rise.
_TOLERANCE = 0.006
_STEP = 0.75


@dataclass(frozen=True)
class Footprint:
    score: float
    members: int
    models: int
    row_ms: float
    megabytes: float
    """In memory."""


@dataclass(frozen=True)
class Compaction:
    before: Footprint
    after: Footprint

    def __str__(self) -> str:
        before, after = self.before, self.after
        return (
            f"Compacted {before.models} models to {after.models}: "
            f"{before.row_ms:.2f} to {after.row_ms:.2f} ms a row, "
            f"{before.megabytes:.3g} to {after.megabytes:.3g} MB, "
            f"score {before.score:.5g} to {after.score:.5g}."
        )


def compact(original: Result, reselection: Reselection, request: Request) -> tuple[Result, Compaction]:
    standings, stopwatch = reselection.standings, reselection.stopwatch
    blender, members = standings.blender, [trial for trial in standings.contenders() if trial.fits]
    if not members:
        raise SearchError("The run folder no longer has this model's members. Load it again.")
    whole, _ = standings.deliverable()
    sizes = {trial.number: _megabytes(trial.fits[0]) for trial in members}
    time, size = sum(map(stopwatch.cost, whole.weights)), sum(sizes[entry.number] for entry in whole.weights)

    def cost(entry: Entry) -> float:
        """Its share of the whole blend's time plus its share of the size."""
        return stopwatch.cost(entry) / time + sizes[entry.number] / size

    guide = blender.labels.guide(blender.scorer)
    loss, chosen = guide.loss_of(whole.predict(blender.rows)), whole
    while True:
        blender.limit = CostLimit(cost, _STEP * sum(map(cost, chosen.weights)))
        blend = blender.blend([trial.entry for trial in members if trial.entry])
        if not blend.weights or guide.loss_of(blend.predict(blender.rows)) > loss + _TOLERANCE * abs(loss):
            break
        chosen = blend
    blender.limit = None
    for trial in members:
        if trial.entry not in chosen.weights:
            trial.free()

    if averaged := [trial for trial in members if len(trial.fits) > 1]:
        with trainer(reselection.case, request) as training:
            for trial in averaged:
                trial.plan = training.plan(trial_row(trial, reselection.case))
            training.refit(averaged)
    result = reselection.result(request.max_latency_ms)

    def footprint(score: float, ensemble: Ensemble) -> Footprint:
        models = sum(len(member.fits) for member in ensemble.members)
        milliseconds = stopwatch.milliseconds(ensemble)
        return Footprint(score, len(ensemble.members), models, milliseconds, _megabytes(replace(ensemble)))

    before, after = (footprint(r.score, r.predictor.ensemble) for r in (original, result))
    return result, Compaction(before, after)


def _megabytes(value: object) -> float:
    return len(pickle.dumps(value)) / 1e6
