"""Fits the widths of prediction intervals to out-of-fold errors. It runs at the deadline, so it is light."""

import numpy as np

from automl.arrays import Floats, Ints, Prediction
from automl.data import Table
from automl.ensemble.blending import Blender
from automl.features.sampling import spread
from automl.predictor.spread import Spread, bin_numbers, inputs

_MOST_ROWS = 8000
_SCREENED_COLUMNS, _KEPT_COLUMNS = 100, 12
_BINS = 10
_PARTS = 3
_PASSES = 2


def fit_spread(table: Table, blender: Blender, prediction: Prediction) -> Spread:
    positions = blender.judged[spread(len(blender.judged), _MOST_ROWS)]
    rows, prediction = blender.folds.validated[positions], prediction[positions]
    errors = blender.labels.y[positions] - prediction[:, 0]
    sizes = np.abs(errors) / (np.abs(errors).max() or 1.0)
    sizes = np.minimum(sizes, np.quantile(sizes, 0.99) or 1.0)
    sizes = sizes / sizes.mean() if sizes.any() else np.ones_like(sizes)

    n_columns = table.numbers.shape[1] + table.categories.shape[1]
    columns = np.r_[0, 1 + spread(n_columns, _SCREENED_COLUMNS)]
    values = inputs(table.take(rows), prediction, columns)
    edges = [_edges(column) for column in values]
    bins = [bin_numbers(column, cuts) for column, cuts in zip(values, edges, strict=True)]
    promise = [np.abs(_factors(numbers, sizes) - 1)[numbers].mean() for numbers in bins]
    kept = np.argsort(promise, kind="stable")[::-1][:_KEPT_COLUMNS]
    binned = np.array([bins[index] for index in kept])

    parts = blender.folds.parts(rows, _PARTS, blender.seed)
    likely = np.ones(len(rows))
    for part in range(parts.max() + 1) if parts.any() else ():
        held = parts == part
        factors = _backfit(binned[:, ~held], sizes[~held])
        likely[held] = np.take_along_axis(factors, binned[:, held], axis=1).prod(axis=0)
    return Spread(
        columns[kept],
        tuple(edges[index] for index in kept),
        tuple(_backfit(binned, sizes)),
        np.sort(errors / likely),
        0.0 if blender.labels.y.min() >= 0 else -np.inf,
    )


def _edges(values: Floats) -> Floats:
    ordered = np.sort(values[~np.isnan(values)])
    return np.unique(ordered[len(ordered) * np.arange(1, _BINS) // _BINS]) if len(ordered) else ordered


def _backfit(binned: Ints, sizes: Floats) -> Floats:
    """A factor per column and bin, such that their products follow `sizes`, whose mean is about one."""
    factors, ratios = np.ones((len(binned), _BINS + 1)), sizes
    for _ in range(_PASSES):
        for own, numbers in zip(factors, binned, strict=True):
            ratios = ratios * own[numbers]
            own[:] = _factors(numbers, ratios)
            ratios = ratios / own[numbers]
    return factors


def _factors(numbers: Ints, ratios: Floats) -> Floats:
    """Each bin's mean against the whole, shrunk by how much of their scatter chance would explain."""
    ratios = ratios / ratios.mean() if ratios.any() else np.ones_like(ratios)
    counts, totals = (np.bincount(numbers, weights, _BINS + 1) for weights in (None, ratios))
    departures, noise = totals / np.maximum(counts, 1) - 1, ratios.var()
    signal = (counts @ departures**2 - 1.5 * noise * np.count_nonzero(counts)) / len(ratios)
    if signal <= 0:
        return np.ones(_BINS + 1)
    return np.maximum(1 + departures * counts * signal / (counts * signal + noise), 0.1)
