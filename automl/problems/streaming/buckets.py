"""Makes room for the levels that the sample does not have, so that the stream can learn them too."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from automl.data import Dataset
from automl.data.strings import from_arrow
from automl.features.codes import MANY_LEVELS

_BUCKETS_PER_LEVEL = 4
_MOST_BUCKETS = 2**21
"""Of all columns together, since some feature steps keep a table with a row per code."""


def with_buckets(dataset: Dataset, file_rows: int) -> Dataset:
    """In each category of many levels, those with one sampled row are hashed, as any new one will be.

    Left in the vocabulary, they would spare the validation rows the collisions that new rows meet.
    """
    table, categories = dataset.table, dataset.schema.of_kind("category")
    counts = [
        np.bincount(table.categories[:, j], minlength=c.code_count)[1:-1] for j, c in enumerate(categories)
    ]
    hashed = [j for j, rows in enumerate(counts) if len(rows) > MANY_LEVELS and (rows == 1).any()]
    if file_rows <= dataset.frame_rows or not hashed:
        return dataset
    codes, columns = table.categories.copy(), {}
    for position in hashed:
        old, rows = categories[position], counts[position]
        # Good and Turing: new levels come at most at the rate of those that were seen once.
        expected = int((rows == 1).sum()) * file_rows // dataset.frame_rows
        kept = (
            level for level, count in zip(old.levels, rows, strict=True) if count > 1 or level in old.markers
        )
        new = columns[old.name] = replace(
            old,
            levels=tuple(kept),
            buckets=min(_BUCKETS_PER_LEVEL * expected, _MOST_BUCKETS // len(hashed)),
            reason=f"{old.reason}; rare and new levels are hashed",
        )
        codes[:, position] = new.encode(from_arrow(pa.chunked_array([["", *old.levels]])))[codes[:, position]]
    schema = replace(dataset.schema, columns=tuple(columns.get(c.name, c) for c in dataset.schema))
    code_counts = np.array([column.code_count for column in schema.of_kind("category")], np.int32)
    return replace(dataset, schema=schema, table=replace(table, categories=codes, code_counts=code_counts))
