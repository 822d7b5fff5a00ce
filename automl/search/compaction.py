"""A much smaller model: the cheapest members that keep the loss, each trained once on all rows."""

import pickle
from dataclasses import dataclass, replace
from statistics import median

from automl.ensemble.blending import CostLimit, Entry
from automl.predictor.members import Ensemble
from automl.predictor.result import Result
from automl.search.case import Request
from automl.search.reselection import Reselection
from automl.search.retraining import trainer

# The share by which the out-of-fold loss may rise.
_TOLERANCE = 0.003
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
    blender, contenders = standings.blender, [t for t in standings.contenders() if t.fits]
    sizes = {trial.number: _megabytes(trial.fits[0]) for trial in contenders}
    whole, _ = standings.deliverable()
    time, size = sum(map(stopwatch.cost, whole.weights)), sum(sizes[entry.number] for entry in whole.weights)

    def cost(entry: Entry) -> float:
        """Its share of the whole blend's time plus its share of the size."""
        kin = (sizes[t.number] for t in contenders if t.candidate.family == entry.family)
        return stopwatch.cost(entry) / time + (sizes.get(entry.number) or median([*kin] or [size])) / size

    guide = blender.scorer.guide(blender.labels.y, blender.labels.weight)
    loss = guide.loss_of(whole.predict(blender.rows))
    chosen, limit, entries = whole, None, [trial.entry for trial in contenders if trial.entry]
    while True:
        blender.limit = CostLimit(cost, _STEP * sum(map(cost, chosen.weights)))
        blend = blender.blend(entries)
        if not blend.weights or guide.loss_of(blend.predict(blender.rows)) > loss + _TOLERANCE * abs(loss):
            break
        chosen, limit = blend, blender.limit
    blender.limit = limit

    if averaged := [t for entry in chosen.weights if len((t := standings.trials[entry.number]).fits) > 1]:
        with trainer(reselection.case, request) as training:
            for trial in averaged:
                trial.plan = training.plan(
                    next(row for row in original.leaderboard if row.number == trial.number)
                )
            training.refit(averaged)
    result = reselection.result()

    def footprint(score: float, ensemble: Ensemble) -> Footprint:
        models = sum(len(member.fits) for member in ensemble.members)
        milliseconds = stopwatch.milliseconds(ensemble)
        return Footprint(score, len(ensemble.members), models, milliseconds, _megabytes(replace(ensemble)))

    before, after = (footprint(r.score, r.predictor.ensemble) for r in (original, result))
    return result, Compaction(before, after)


def _megabytes(value: object) -> float:
    return len(pickle.dumps(value)) / 1e6
