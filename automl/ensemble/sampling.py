"""Samples of rows that a ranking metric can still judge."""

import numpy as np

from automl.arrays import Ints
from automl.features.sampling import spread
from automl.validation.queries import grouped_order


def sampled(rows: Ints, most: int, queries: Ints | None) -> Ints:
    """At most `most` of `rows`, in order. Of the `queries`, which `rows` index, at most one is cut short."""
    if queries is None or len(rows) <= most:
        return rows[spread(len(rows), most)]
    return rows[np.sort(grouped_order(queries[rows], np.random.default_rng(0))[:most])]
