"""Splits each row's prediction among the user's columns: Shapley values, by sampling orders of columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from automl.arrays import Floats, Ints
from automl.data import Table, Task
from automl.data.target_inference import label_position
from automl.errors import InputError
from automl.predictor.evidence import Profile, Quantiles
from automl.predictor.predictor import Predictor
from automl.predictor.result import Result
from automl.report.evaluation import positive_class
from automl.report.features import batches, features_of, spliced

_PREDICTIONS_PER_ROW = 1000
_MOST_REFERENCES = 25
_MOST_PREDICTIONS, _MOST_CELLS = 10_000_000, 5_000_000_000


@dataclass(frozen=True)
class _Paths:
    """Each path starts at a reference row, and turns its cells into the explained row's one at a time."""

    references: Table
    turns: Ints
    """Shape (paths, columns): when each column's turn comes, from 1."""


def contributions(result: Result, X: Any, label: object = None) -> pd.DataFrame:
    """A column per feature, then `base_value`. Each row adds up to its prediction.

    A classifier's probability is explained: that of `label`, by default the positive label, or with
    more than two classes each row's predicted one.
    """
    predictor, features = result.predictor, features_of(result.predictor.schema)
    table = predictor.schema.encode(X)
    paths = _paths(result.evidence.profile, table, len(features))
    cells = len(features) + predictor.target.n_outputs
    most_rows = max(min(_MOST_PREDICTIONS, _MOST_CELLS // cells) // paths.turns.size, 1)
    if len(table) > most_rows:
        raise InputError(
            f"Contributions take {paths.turns.size:,} predictions for each row, so this model explains at "
            f"most {most_rows:,} rows at once, not {len(table):,}. Pass a sample."
        )
    outputs = _explained_outputs(result, table, label)
    starts = _shown(predictor, paths.references)
    values = np.zeros((len(table), len(features) + 1))
    for batch in batches(len(table), paths.turns.size, cells):
        values[batch, :-1] = _mean_steps(predictor, table.take(batch), outputs[batch], paths, starts)
    values[:, -1] = starts.mean(axis=0)[outputs]
    base = "base_value"
    while base in predictor.schema:
        base += "_"
    return pd.DataFrame(
        values[:, [*(feature.index for feature in features), -1]],
        index=X.index if isinstance(X, pd.DataFrame) else None,
        columns=[*(feature.column.name for feature in features), base],
    )


def _explained_outputs(result: Result, table: Table, label: object) -> Ints:
    predictor, target = result.predictor, result.predictor.target
    if label is not None:
        if target.task is Task.REGRESSION:
            raise InputError(f"label={label!r} is for classification, and this model is for regression.")
        return np.full(len(table), label_position(target.labels, label, "label"))
    if target.task is Task.MULTICLASS and len(table):
        return predictor.decision.labels(predictor.ensemble.predict(table))
    return np.full(len(table), positive_class(result) if target.task is Task.BINARY else 0)


def _shown(predictor: Predictor, table: Table) -> Floats:
    return predictor.presented(predictor.ensemble.predict(table)).reshape(len(table), -1)


def _mean_steps(predictor: Predictor, table: Table, outputs: Ints, paths: _Paths, starts: Floats) -> Floats:
    """How far the prediction moves at each column's turn, averaged over the paths."""
    shape = (len(table), *paths.turns.shape)
    row, path, step = np.indices(shape).reshape(3, -1)
    reached = np.empty(len(row))
    for batch in batches(len(row), 1, shape[2] + starts.shape[1]):
        waiting = paths.turns[path[batch]] > step[batch, None] + 1
        mixed = spliced(table.take(row[batch]), paths.references.take(path[batch]), waiting)
        reached[batch] = _shown(predictor, mixed)[np.arange(len(mixed)), outputs[row[batch]]]
    moves = np.diff(reached.reshape(shape), prepend=starts[:, outputs].T[:, :, None])
    return np.take_along_axis(moves, paths.turns[None] - 1, axis=2).mean(axis=1)


def _paths(profile: Profile, like: Table, columns: int) -> _Paths:
    """The same for every row. Each order is also walked backwards, which cancels much of the noise."""
    rng = np.random.default_rng(0)
    count = min(max(_PREDICTIONS_PER_ROW // (2 * columns), 1), _MOST_REFERENCES)
    turns = rng.permuted(np.tile(np.arange(1, columns + 1), (count, 1)), axis=1)
    references = _references(profile, like, count, rng).take(np.tile(np.arange(count), 2))
    return _Paths(references, np.concatenate([turns, columns + 1 - turns]))


def _references(profile: Profile, like: Table, count: int, rng: np.random.Generator) -> Table:
    """Made-up rows, since a saved model has no real ones. They cover each column's distribution evenly."""

    def strata(columns: int) -> Floats:
        return rng.permuted(np.tile((np.arange(count)[:, None] + 0.5) / count, (1, columns)), axis=0)

    def drawn(block: Quantiles) -> Floats:
        places = strata(len(block.missing)) / np.maximum(1 - block.missing, 1e-9)
        edge = np.minimum(places * len(block.edges), len(block.edges) - 1).astype(np.intp)
        return np.where(places < 1, np.take_along_axis(block.edges, edge, axis=0), np.nan)

    categories = np.empty((count, like.categories.shape[1]), like.categories.dtype)
    for position, places in enumerate(strata(categories.shape[1]).T):
        codes, shares = profile.levels(position)
        categories[:, position] = codes[shares.cumsum().searchsorted(places)]
    texts = np.full((count, like.texts.shape[1]), "", dtype=object)
    numbers, times = drawn(profile.numbers), drawn(profile.times)
    return replace(like, numbers=numbers, categories=categories, times=times, texts=texts)
