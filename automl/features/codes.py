"""Tells whole numbers that name things, such as product numbers, from those that count or measure."""

from collections.abc import Mapping

from automl.arrays import Floats
from automl.data.id_effects import are_unordered
from automl.labels import Labels

MANY_LEVELS = 250
"""A category with more has high cardinality."""

# Each test takes time, and is one more chance of a false alarm.
_MOST_TESTED = 20


def count_codes(numbers: Floats, distinct: Mapping[int, int], labels: Labels) -> int:
    """Among the integer columns with the most values. `distinct` counts those, by column."""
    widest = sorted(distinct, key=distinct.__getitem__)[-_MOST_TESTED:]
    tested = (column for column in widest if distinct[column] > MANY_LEVELS)
    return sum(are_unordered(numbers[:, column], labels.y) for column in tested)
