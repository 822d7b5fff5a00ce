"""Columns from Arrow, from libraries that speak Arrow such as Polars, and from SciPy's sparse matrices."""

from typing import Any

import pandas as pd
import pyarrow as pa

from automl.arrays import Array
from automl.errors import InputError

MAX_SPARSE_CELLS = 250_000_000


def is_arrow(data: Any) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def arrow_columns(data: Any) -> tuple[list[str], list[Any]]:
    try:
        table = data if isinstance(data, pa.Table) else pa.table(data)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"Cannot read a {type(data).__name__} as a table: {error}") from error
    # pandas stores its index as last columns. An unnamed one is not data, and a named one is no target.
    metadata = table.schema.pandas_metadata or {}
    index = [name for name in metadata.get("index_columns", ()) if type(name) is str]
    dtypes = {entry.get("field_name"): str(entry.get("numpy_type")) for entry in metadata.get("columns", ())}
    pairs = [pair for pair in zip(table.column_names, table.columns, strict=True) if not _is_unnamed(pair[0])]
    pairs.sort(key=lambda pair: pair[0] not in index)
    return [name for name, _ in pairs], [
        _period_starts(column, dtypes[name]) if dtypes.get(name, "").startswith("period[") else _cells(column)
        for name, column in pairs
    ]


def arrow_column(data: Any) -> Any:
    """One column, or a table of one column."""
    column = pa.chunked_array(data if hasattr(data, "__arrow_c_stream__") else [pa.array(data)])
    if pa.types.is_struct(column.type) and column.type.num_fields == 1:
        (column,) = column.flatten()
    return _cells(column)


def is_sparse(data: Any) -> bool:
    return hasattr(data, "tocsc")


def densified(matrix: Any) -> Array:
    if matrix.ndim == 2 and matrix.shape[0] * matrix.shape[1] > MAX_SPARSE_CELLS:
        raise InputError(
            f"The sparse matrix has {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns. It would be "
            f"made dense, for which the limit is {MAX_SPARSE_CELLS:,} cells. Reduce it, as with "
            "TruncatedSVD, or predict in batches."
        )
    return matrix.toarray(order="F")


def _is_unnamed(name: str) -> bool:
    return name.startswith("__index_level_")


def _period_starts(column: Any, dtype: str) -> Any:
    """pandas stores periods as counts."""
    counts = column.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
    return pd.arrays.PeriodArray(counts, dtype=pd.api.types.pandas_dtype(dtype)).to_timestamp().to_numpy()


def _cells(column: Any) -> Any:
    kind = column.type
    if pa.types.is_dictionary(kind):
        values = pa.large_string() if pa.types.is_string_view(kind.value_type) else kind.value_type
        return column.cast(pa.dictionary(pa.int32(), values, ordered=kind.ordered)).to_pandas().array
    if pa.types.is_string_view(kind):
        column = column.cast(pa.large_string())
    if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not column.null_count):
        return column.to_numpy()
    if pa.types.is_nested(kind) or pa.types.is_null(kind) or pa.types.is_binary_view(kind):
        return pd.Series(column.to_pylist(), dtype=object).to_numpy()
    return pd.arrays.ArrowExtensionArray(column)
