"""Reduces the containers that users bring to named columns without an index."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from automl.arrays import Array, Ints
from automl.data.containers import arrow_column, arrow_columns, densified, is_arrow, is_sparse
from automl.data.files.table_file import as_file
from automl.errors import InputError, unknown

Name: TypeAlias = str | int
# One column: a NumPy array or a pandas extension array. It may be the caller's memory, so never write to it.
Cells: TypeAlias = Any
Frame: TypeAlias = dict[Name, Cells]

FEW_ROWS = 8


def as_frame(data: Any) -> Frame:
    """The columns of a DataFrame, file, Arrow table, matrix, list of rows, single row or dict of columns."""
    if file := as_file(data):
        from automl.data.files.reading import read_file  # it builds on this module

        return read_file(file)
    if isinstance(data, pd.DataFrame):
        return named(data.columns.tolist(), [_unwrap(series) for _, series in data.items()])
    if is_sparse(data):
        data = densified(data)
    if isinstance(data, Mapping):
        if is_dict_of_columns(data):
            return _from_columns(data)
        return _from_records([data])
    if isinstance(data, list | tuple):
        if all(isinstance(row, Mapping) for row in data):
            return _from_records(data)
        data = np.array(data, dtype=object)
    elif is_arrow(data) and not isinstance(data, pd.Series):
        return named(*arrow_columns(data))
    elif not hasattr(data, "__array__"):
        raise InputError(
            f"Cannot read a {type(data).__name__} as a table. Pass a file's path, a pandas or Polars "
            "DataFrame, an Arrow table, a 2-D NumPy array, a sparse matrix or a list of dicts."
        )
    data = np.asarray(data)
    if data.dtype.names and data.ndim == 1:
        return {name: data[name] for name in data.dtype.names}
    if data.ndim != 2:
        raise InputError(f"The data must have rows and columns, but its shape is {data.shape}. Make it 2-D.")
    return dict(enumerate(data.T))


def is_positional(data: Any) -> bool:
    """Whether a table's columns have no names."""
    if isinstance(data, list | tuple):
        return not (data and isinstance(data[0], Mapping))
    if isinstance(data, pd.DataFrame) or is_arrow(data):
        return False
    return is_sparse(data) or (hasattr(data, "__array__") and not np.asarray(data).dtype.names)


def is_dict_of_columns(data: Mapping[Any, Any]) -> bool:
    return bool(data) and all(pd.api.types.is_list_like(value) for value in data.values())


def as_cells(values: Any, what: str) -> Cells:
    """One column from anything array-like, by position."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return _unwrap(pd.Series(values, copy=False))
    if is_arrow(values) and len(getattr(values, "columns", ())) < 2:
        return arrow_column(values)
    array = np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        given = f"has shape {array.shape}" if array.ndim else f"is {values!r}"
        raise InputError(f"{what} must hold one value per row, but it {given}.")
    return array


def row_count(frame: Frame) -> int:
    return len(next(iter(frame.values()), ()))


def take(cells: Cells, rows: Ints) -> Cells:
    """The cells at the ascending positions `rows`, without a copy when that is all of them."""
    return cells if len(rows) == len(cells) else cells[rows]


def find(frame: Frame, name: object, what: str) -> Name:
    """The frame's own spelling of `name`, where 3 and "3" are one name."""
    for known in frame:
        if str(known) == str(name):
            return known
    raise unknown(what, name, frame)


def factorize(cells: Cells) -> tuple[Ints, list[Any]]:
    """Codes and the Python values they index, so that slow work is done once per value. -1 is missing."""
    try:
        codes, distinct = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists and dicts have no hash
        missing = np.asarray(pd.isna(cells))
        return np.where(missing, -1, np.cumsum(~missing) - 1), list(cells[~missing])
    return codes, _python_values(distinct)


def coded(cells: Cells) -> tuple[Ints, list[Any]]:
    """Like `factorize`, but quicker for a few rows: values may repeat, and may be missing ones."""
    if len(cells) <= FEW_ROWS:
        return np.arange(len(cells)), _python_values(cells)
    return factorize(cells)


def is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return pd.isna(value) is True


def is_ordered(cells: Cells) -> bool:
    return isinstance(cells, pd.Categorical) and bool(cells.ordered)


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Quoted names for a message."""
    shown = [repr(name) for name in names]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit:,} more" if len(shown) > limit else "")


def _python_values(cells: Cells) -> list[Any]:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "mM":
        return pd.Index(cells).tolist()  # NumPy would turn nanoseconds into integers
    return cells.tolist()


def _unwrap(series: pd.Series) -> Cells:
    if isinstance(series.dtype, np.dtype | pd.SparseDtype):
        return series.to_numpy()
    return series.array


def objects(values: Sequence[object]) -> Array:
    return np.fromiter(values, dtype=object, count=len(values))


def _from_records(rows: Sequence[Mapping[Any, Any]]) -> Frame:
    names = list(dict.fromkeys(name for row in rows for name in row))
    return named(names, [objects([row.get(name) for row in rows]) for name in names])


def _from_columns(data: Mapping[Any, Any]) -> Frame:
    columns = [as_cells(values, f"Column {name!r}") for name, values in data.items()]
    lengths = sorted({len(cells) for cells in columns})
    if len(lengths) > 1:
        raise InputError(f"The columns must be of one length, but their lengths are {listed(lengths)}.")
    return named(list(data), columns)


def named(names: Sequence[Any], columns: list[Cells]) -> Frame:
    if len(set(map(str, names))) < len(names):
        repeated = [name for name, count in Counter(map(str, names)).items() if count > 1]
        raise InputError(f"More than one column is called {listed(repeated)}. Rename or drop the extra ones.")
    return dict(zip([name if type(name) is int else str(name) for name in names], columns, strict=True))
