"""Partial dependence: the mean prediction when one column is set to the same value in every row."""

from collections.abc import Sequence

import numpy as np

from automl.arrays import Floats
from automl.data import Table, Task
from automl.predictor.evidence import Effect, Profile, Withheld
from automl.predictor.result import Result
from automl.report.evaluation import positive_class
from automl.report.features import Feature, stacked

MOST_EFFECTS, MOST_VALUES = 6, 9
_MOST_CLASSES = 4


def measure_effects(
    result: Result, parts: Sequence[Withheld], ranked: Sequence[Feature]
) -> tuple[Effect, ...]:
    """For the first few of `ranked` that have values to vary."""
    grids = [(feature, _grid(feature, result.evidence.profile)) for feature in ranked]
    grids = [(feature, values) for feature, values in grids if len(values) > 1][:MOST_EFFECTS]
    if not grids:
        return ()
    totals, masses = [], []
    for part in parts:
        table = stacked([_with_values(part.table, feature, values) for feature, values in grids])
        shown = result.predictor.presented(part.ensemble.predict(table)).reshape(len(table), -1)
        mass = part.mass
        totals.append(mass @ shown.reshape(-1, len(mass), shown.shape[1]))
        masses.append(mass.sum())
    ends = np.cumsum([len(values) for _, values in grids])
    curves = np.split(np.sum(totals, axis=0) / sum(masses), ends[:-1])
    return tuple(_effect(result, *grid, means) for grid, means in zip(grids, curves, strict=True))


def _grid(feature: Feature, profile: Profile) -> Floats:
    """The commonest levels, or quantiles of the training values."""
    if feature.column.kind == "text":
        return np.zeros(0)
    if feature.column.kind == "category":
        return np.sort(profile.levels(feature.position)[0][: MOST_VALUES - 1]).astype(np.float64)
    edges = feature.quantiles(profile).edges
    edges = np.unique(edges[~np.isnan(edges)]).astype(np.float64)
    return edges[np.linspace(0, len(edges) - 1, min(len(edges), MOST_VALUES)).round().astype(np.intp)]


def _with_values(table: Table, feature: Feature, values: Floats) -> Table:
    repeated = table.take(np.tile(np.arange(len(table)), len(values)))
    feature.values(repeated)[:] = np.repeat(values, len(table))
    return repeated


def _effect(result: Result, feature: Feature, values: Floats, means: Floats) -> Effect:
    task = result.predictor.target.task
    if task is Task.REGRESSION:
        return Effect(feature.column.name, values, (), means)
    most_moved = np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[:_MOST_CLASSES]).tolist()
    classes = [positive_class(result)] if task is Task.BINARY else most_moved
    return Effect(feature.column.name, values, tuple(classes), means[:, classes])
