"""Matrix products and distances, batched over calls. All in float64, so the batch size cannot matter."""

from collections.abc import Sequence

import numpy as np

from automl.arrays import Floats, Ints
from automl.distances import EDGE_MARGIN, NEARNESS_OFFSET, ROUNDING
from automl.graph.columns import Columns, joined, merged
from automl.graph.plan import Call, Plan, padded
from automl.graph.tensors import Tensor, concatenate

# The squared distance to a point that only pads a batch.
_FAR = 1e200
# Fetching one input takes as long as this many multiplications.
_GATHERING_COST = 16


def affine(x: Columns, matrix: Floats, bias: Floats | None = None, *, rectified: bool = False) -> Columns:
    """`x @ matrix + bias`, with negative results raised to zero if `rectified`."""
    bias = np.zeros(matrix.shape[1]) if bias is None else bias
    shape = len(x), len(bias) + _GATHERING_COST
    return merged(_affine, [x], (matrix.T, bias[:, None]), len(bias), (rectified,), shape)


def _affine(plan: Plan, calls: list[Call], rectified: bool) -> Ints:
    matrices, biases = map(padded, zip(*(call.state for call in calls), strict=True))
    result = plan.stacked(calls).multiplied_by(matrices)
    result = result + biases if biases.any() else result
    return plan.unstacked(result.clip(0) if rectified else result, calls)


def weighted_sum(parts: Sequence[Columns], weights: Floats) -> Columns:
    return joined(*parts).together(_weighted_sum, weights, count=len(parts[0]), options=(len(parts),))


def _weighted_sum(x: Tensor, weights: Tensor, n_parts: int) -> Tensor:
    return weights.transpose(0, 2, 1).op("MatMul", x.reshape(0, n_parts, -1))


def squared_distances(plan: Plan, calls: list[Call], points: Sequence[Floats]) -> Tensor:
    """From each call's input to its points: shape (calls, points, rows). Rounding may leave them negative."""
    x = plan.stacked(calls)
    exact = [part.astype(np.float64) for part in points]
    norms = padded([np.einsum("ij,ij->i", part, part)[:, None] for part in exact], _FAR)
    plan.reserve(norms.size)
    # With two more terms, the product is the whole distance.
    terms = concatenate([x, x.reduce("SumSquare", 1)], 1).op("Pad", x.graph.integers([0, 0, 0, 0, 1, 0]), 1)
    return terms.multiplied_by(np.concatenate([-2 * padded(exact), np.ones_like(norms), norms], axis=2))


def distances_to(x: Columns, points: Floats) -> Columns:
    return merged(_distances_to, [x], points, len(points), shape=points.shape)


def _distances_to(plan: Plan, calls: list[Call]) -> Ints:
    squared = squared_distances(plan, calls, [call.state for call in calls])
    return plan.unstacked(_root(squared), calls)


def nearest_squared(x: Columns, points: Floats, count: int) -> Columns:
    """The least `count` squared distances to the points, in order."""
    return merged(_nearest_squared, [x], points, count, (count,), points.shape)


def _nearest_squared(plan: Plan, calls: list[Call], count: int) -> Ints:
    squared = squared_distances(plan, calls, [call.state for call in calls]).transpose(0, 2, 1)
    nearest, _ = squared.smallest(plan.graph.integers([count]))
    return plan.unstacked(nearest.clip(0).transpose(0, 2, 1), calls)


def neighbour_means(
    x: Columns, points: Floats, targets: Floats, weight: Floats, sizes: Sequence[int], power: float
) -> Columns:
    """As `distances.neighbour_means`: each size's columns in turn."""
    key = (tuple(min(size, len(points) - 1) for size in sizes), power, targets.shape[1])
    votes = np.column_stack([targets, np.ones(len(points))]) * weight[:, None]
    return merged(_neighbour_means, [x], (points, votes), len(sizes) * targets.shape[1], key, points.shape)


def _neighbour_means(
    plan: Plan, calls: list[Call], sizes: tuple[int, ...], power: float, n_outputs: int
) -> Ints:
    points, votes = zip(*(call.state for call in calls), strict=True)
    squared = squared_distances(plan, calls, points).transpose(0, 2, 1)
    nearest, _ = squared.smallest(plan.graph.integers([max(sizes) + 1]))
    edges = _root(nearest.take(sizes, axis=2)) * EDGE_MARGIN
    widest = edges.reduce("Max", 2)
    # Ties can bring any number of points within the edge.
    within = (widest * widest > squared).cast(np.float32).reduce("Sum", 2)
    nearest, positions = squared.smallest(within.reshape(-1).reduce("Max", 0).clip(1).cast(np.int64))
    relative = _root(nearest).new_axis(2) / edges.new_axis(3)
    closeness = relative + NEARNESS_OFFSET
    say = (1 - relative).clip(0) / (closeness if power == 1 else closeness.op("Pow", [[power]]))
    table = padded(votes)
    plan.reserve(table.size)
    starts = np.arange(len(calls))[:, None, None] * table.shape[1]
    totals = say.op("MatMul", squared.like(table.reshape(-1, n_outputs + 1)).take(positions + starts))
    means = totals.take(np.arange(n_outputs), axis=3) / totals.take([n_outputs], axis=3)
    return plan.unstacked(means.transpose(0, 2, 3, 1), calls)


def _root(squared: Tensor) -> Tensor:
    return (squared.clip(0) + ROUNDING).op("Sqrt")
