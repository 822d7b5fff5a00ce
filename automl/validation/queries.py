"""Arithmetic on rows that belong to queries. A query is a code from 0 up; some codes may have no row."""

import numpy as np

from automl.arrays import Floats, Ints


def dense(queries: Ints) -> Ints:
    """Codes without gaps, in the same order."""
    return np.unique(queries, return_inverse=True)[1]


def query_means(values: Floats, queries: Ints) -> Floats:
    return np.bincount(queries, values) / np.maximum(np.bincount(queries), 1)


def centred(values: Floats, queries: Ints) -> Floats:
    """Less their query's mean: all that bears on the order. Exactly zero where a query's values are equal.

    >>> centred(np.array([1.0, 0.1, 3.0, 0.1, 0.1]), np.array([0, 1, 0, 1, 1])).tolist()
    [-1.0, 0.0, 1.0, 0.0, 0.0]
    """
    anchors = np.zeros(queries.max() + 1)
    anchors[queries] = values
    offsets = values - anchors[queries]
    return offsets - query_means(offsets, queries)[queries]


def places(queries: Ints) -> Ints:
    """Each row's position within its query, where a query's rows lie together.

    >>> places(np.array([4, 4, 4, 1, 1])).tolist()
    [0, 1, 2, 0, 1]
    """
    rows = np.arange(len(queries))
    return rows - np.maximum.accumulate(np.where(np.diff(queries, prepend=-1) != 0, rows, 0))


def grouped_order(queries: Ints, rng: np.random.Generator) -> Ints:
    """Row positions, query after query. The queries, and the rows within each, come in random order."""
    rows = rng.permutation(len(queries))
    return rows[np.argsort(rng.permutation(queries.max() + 1)[queries[rows]], kind="stable")]
