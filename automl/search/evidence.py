"""Gathers the evidence at the end of a search. It must be quick, since the deadline is near."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from automl.data import Dataset
from automl.ensemble.blending import Blender
from automl.features.sampling import spread
from automl.predictor.evidence import Evidence, Withheld
from automl.predictor.members import Ensemble, Fitted
from automl.problem import Problem

_WITHHELD_ROWS = 2000


def gather(
    dataset: Dataset,
    problem: Problem,
    blender: Blender,
    ensemble: Ensemble,
    fold_fits: Sequence[Mapping[int, Fitted]],
    history: Sequence[tuple[float, float]],
    growth: float,
) -> Evidence:
    """`fold_fits` holds each member's models by fold."""
    labels = blender.labels.take(blender.judged)
    folds = sorted(set.intersection(*map(set, fold_fits)))
    withheld = []
    for fold in folds:
        valid = problem.folds.splits[fold].valid
        rows = valid[spread(len(valid), max(_WITHHELD_ROWS // len(folds), 1))]
        pairs = zip(ensemble.members, fold_fits, strict=True)
        members = tuple(replace(member, fits=(fits[fold],)) for member, fits in pairs)
        truth = problem.labels.take(rows)
        withheld.append(
            Withheld(replace(ensemble, members=members), problem.table.take(rows), truth.y, truth.weight)
        )
    greater_is_better = problem.scorer.greater_is_better
    return Evidence(
        labels.y, labels.weight, greater_is_better, tuple(history), dataset.warnings, growth, tuple(withheld)
    )
