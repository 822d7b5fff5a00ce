"""Euclidean distances between sets of rows, in bounded memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from automl.arrays import Floats

ROUNDING = 1e-6
"""Added to squared distances before a root, which would magnify their rounding near zero."""
EDGE_MARGIN = 1.01
"""A neighbourhood's edge lies this far out, against the first point that it leaves out."""
NEARNESS_OFFSET = 0.01
"""Bounds the weight of a point at no distance."""
_CELLS_AT_ONCE = 1_000_000


def squared_distances(rows: Floats, centres: Floats) -> Floats:
    result = rows @ (-2 * centres.T)
    result += np.einsum("ij,ij->i", centres, centres)
    result += np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.maximum(result, 0, out=result)


def chunks(n_rows: int, n_centres: int) -> Iterator[slice]:
    """Slices of rows whose distances to all the centres fit in the processor's cache."""
    size = max(_CELLS_AT_ONCE // max(n_centres, 1), 64)
    return (slice(start, start + size) for start in range(0, max(n_rows, 1), size))


def neighbour_means(
    rows: Floats, points: Floats, targets: Floats, weight: Floats, sizes: Sequence[int], power: float
) -> Floats:
    """Shape (sizes, rows, outputs): the weighted mean target of each row's nearest points.

    Weights fade to nothing at the neighbourhood's edge, and tied points all count, so that
    rounding never decides which of two equally distant points is in.
    """
    sizes = [min(size, len(points) - 1) for size in sizes]
    points = points.astype(np.float64)
    means = np.empty((len(sizes), len(rows), targets.shape[1]))
    for part in chunks(len(rows), len(points)):
        squared = squared_distances(rows[part].astype(np.float64), points)
        edges = EDGE_MARGIN * np.sqrt(smallest(squared, max(sizes) + 1)[:, sizes] + ROUNDING)
        near_rows, near = np.nonzero(squared < edges.max(axis=1, keepdims=True) ** 2)
        distances = np.sqrt(squared[near_rows, near] + ROUNDING)
        starts = np.searchsorted(near_rows, np.arange(len(squared)))
        for mean, edge in zip(means, edges.T, strict=True):
            relative = distances / edge[near_rows]
            say = np.maximum(1 - relative, 0) * weight[near] / (relative + NEARNESS_OFFSET) ** power
            totals = np.add.reduceat(say[:, None] * targets[near], starts)
            mean[part] = totals / np.add.reduceat(say, starts)[:, None]
    return means


def smallest(values: Floats, count: int) -> Floats:
    """Each row's `count` smallest values in order, or all that it has."""
    if count < values.shape[1]:
        values = np.partition(values, count, axis=1)[:, :count]
    return np.sort(values, axis=1)
