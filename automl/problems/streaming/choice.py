"""Decides whether a file is streamed."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from os.path import isfile
from typing import Any

from automl.data.files.source import Source
from automl.data.files.table_file import TableFile, as_file, format_of, suffixes
from automl.errors import InputError
from automl.search.case import Request
from automl.validation.schemes import is_holdout
from automl.workers.memory import available_memory

# Of a file's text: the cells as read and as converted, the typed table, and the workers' matrices.
_COPIES = 4
_COMPRESSION = 4
_BYTES_PER_CELL = 24
_FEWEST_SAMPLE_ROWS = 100


def with_stream(
    request: Request,
    X: Any,
    y: Any,
    sample_weight: Any,
    stream: object,
    sample_rows: object,
    announce: Callable[[str], None],
) -> Request:
    """The request, with a stream if `X` is a file that needs one."""
    if stream not in (None, True, False):
        raise InputError(f"stream must be True, False, or None to go by the file's size, not {stream!r}.")
    if sample_rows is not None and not (
        isinstance(sample_rows, Integral) and int(sample_rows) >= _FEWEST_SAMPLE_ROWS
    ):
        raise InputError(
            f"sample_rows must be a whole number from {_FEWEST_SAMPLE_ROWS}, not {sample_rows!r}."
        )
    file = as_file(X) if y is None and sample_weight is None else None
    if stream and not file:
        raise InputError("stream=True needs the path of a file that holds the target and any weights too.")
    if not file or not (stream or (stream is None and memory_needed(file) > available_memory())):
        return request
    cause = "" if stream else f"{file} is too large for the memory that is free, so it is streamed. "
    if request.metric.task == "ranking":
        raise InputError(
            f"{cause}A streamed file is sampled by row, but {request.metric.name!r} needs whole lists. "
            "Pass stream=False or --no-stream, or fit on some of the queries."
        )
    if not is_holdout(request.cv):
        raise InputError(
            f"{cause}A streamed file is validated on one holdout, not by cv={request.cv!r:.40}. "
            "Leave out cv, or pass stream=False or --no-stream."
        )
    from automl.problems.streaming.stream import Stream

    size = None if sample_rows is None else int(sample_rows)
    return replace(request, stream=Stream(file, request, size, announce))


def memory_needed(file: TableFile) -> int:
    """A guess at the bytes that a search takes with the whole file in memory."""
    path = file.location
    if not isfile(path) or format_of(path) == "workbook":  # noqa: PTH113
        return 0
    if format_of(path) != "parquet":
        return _COPIES * path.stat().st_size * (_COMPRESSION if suffixes(path)[1] else 1)
    import pyarrow.parquet

    with Source(file).clear_errors():
        about = pyarrow.parquet.read_metadata(path)
    unpacked = sum(about.row_group(number).total_byte_size for number in range(about.num_row_groups))
    return max(_BYTES_PER_CELL * about.num_rows * about.num_columns, _COPIES * unpacked)
