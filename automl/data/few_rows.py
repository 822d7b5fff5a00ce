"""Takes a few rows apart into plain values, since an array per column costs more than typing them does."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from automl.data.containers import is_sparse
from automl.data.frames import is_dict_of_columns

_MAX_ROWS = 16


def few_records(data: Any) -> list[dict[str, Any]] | None:
    """A dict per row, if `data` is a few named rows and nothing about them calls for an error."""
    if isinstance(data, pd.DataFrame):
        if not 0 < len(data) <= _MAX_ROWS:
            return None
        names = data.columns.tolist()
        return _records([(names, values) for values in _row_values(data)])
    if isinstance(data, Mapping) and not is_sparse(data):  # one of SciPy's formats is a dict
        data = [] if is_dict_of_columns(data) else [data]
    if not isinstance(data, list | tuple) or not 0 < len(data) <= _MAX_ROWS:
        return None
    if not all(isinstance(row, Mapping) for row in data):
        return None
    return _records([(row, row.values()) for row in data])


def _row_values(frame: pd.DataFrame) -> list[list[Any]]:
    if len(frame) == 1:
        row = frame.iloc[0]
        # Among numbers alone pandas picks a common dtype, which would round large integers.
        if pd.api.types.is_string_dtype(row.dtype):
            return [row.tolist()]
    return frame.to_numpy(dtype=object).tolist()


def _records(rows: Sequence[tuple[Any, Any]]) -> list[dict[str, Any]] | None:
    records = [dict(zip(map(str, names), values, strict=True)) for names, values in rows]
    has_repeats = any(len(record) < len(names) for record, (names, _) in zip(records, rows, strict=True))
    return None if has_repeats else records
