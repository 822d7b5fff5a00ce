"""Tells whole numbers that name things, such as product numbers, from those that count or measure."""

from collections.abc import Mapping

import numpy as np

from automl.arrays import Floats
from automl.labels import Labels

MANY_LEVELS = 250
"""A category with more has high cardinality."""

_DEVIATIONS = 4
# Each test takes time, and is one more chance of a false alarm.
_MOST_TESTED = 20
# So that a few special values, such as 0 or 999, do not decide the matter.
_MOST_EVIDENCE = 10


def count_codes(numbers: Floats, distinct: Mapping[int, int], labels: Labels) -> int:
    """Among the integer columns with the most values. `distinct` counts those, by column."""
    widest = sorted(distinct, key=distinct.__getitem__)[-_MOST_TESTED:]
    return sum(are_codes(numbers[:, column], labels) for column in widest if distinct[column] > MANY_LEVELS)


def are_codes(values: Floats, labels: Labels) -> bool:
    """Whether neighbouring values differ in their target, as those of a quantity hardly do.

    The values are taken two at a time. If which of the two a row has is irrelevant, the share of their
    rows' variance that it explains, times the rows less one, has a mean of one and a variance of about two.
    """
    if labels.is_regression:
        y = np.searchsorted(np.sort(labels.y), labels.y).astype(np.float64)
    else:
        y = (labels.y == np.bincount(labels.y).argmax()).astype(np.float64)
    distinct, levels = np.unique(values, return_inverse=True)
    size = len(distinct) // 2 * 2
    rows, sums, squares = (np.bincount(levels, y**power)[:size].reshape(-1, 2) for power in range(3))
    pooled = sums.sum(axis=1) ** 2 / rows.sum(axis=1)
    total, explained = squares.sum(axis=1) - pooled, (sums**2 / rows).sum(axis=1) - pooled
    telling = (total > 0.1) & (rows.sum(axis=1) > 2)
    evidence = (rows.sum(axis=1) - 1)[telling] * explained[telling] / total[telling]
    return bool((np.minimum(evidence, _MOST_EVIDENCE) - 1).sum() > _DEVIATIONS * np.sqrt(2 * len(evidence)))
