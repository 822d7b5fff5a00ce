"""Euclidean distances between sets of rows, in bounded memory."""

from collections.abc import Iterator

import numpy as np

from automl.arrays import Floats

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
