"""Writes a table part by part, in the format that the file's suffix names."""

import bz2
import csv
import gzip
import io
import lzma
import warnings
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from automl.atomic import replacing
from automl.data.files.sheet_writing import write_sheet
from automl.data.files.table_file import format_of, suffixes
from automl.data.frames import Cells
from automl.data.strings import may_hold
from automl.errors import AutoMLWarning, InputError
from automl.strict_json import to_json

_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    "": nullcontext,
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
}
# After + - or @, text needs an operator or a call to do anything: -5, -x7Gk and @ann stay as they are.
_FORMULA = r"^\s*(=|[-+@].*[-+*/^&=<>(|!])"
_HARMLESS = r"^\s*[-+][\d.,]+[eE][-+]\d+\s*$"


def check_writable_format(path: Path) -> None:
    (suffix, compression), kind = suffixes(path), format_of(path)
    if (
        compression not in _COMPRESSORS
        or (compression and kind in ("parquet", "workbook"))
        or (kind == "workbook" and suffix != ".xlsx")
        or suffix == ".json"
    ):
        raise InputError(
            f"Cannot write {path}. Choose .csv, .tsv or .jsonl (plus .gz, .bz2 or .xz), .parquet or .xlsx."
        )


def write_table(parts: Iterable[Any], path: Path, *, verbatim: bool = False) -> None:
    """Write Arrow tables as one file, whole or not at all."""
    check_writable_format(path)
    (suffix, compression), kind = suffixes(path), format_of(path)
    with replacing(path) as file, _COMPRESSORS[compression](file) as stream:
        if kind == "delimited":
            write_delimited(parts, stream, "\t" if suffix in (".tsv", ".tab") else ",", verbatim=verbatim)
        else:
            {"json_lines": write_json_lines, "parquet": _write_parquet, "workbook": write_sheet}[kind](
                parts, stream
            )


def to_arrow(cells: Cells) -> Any:
    """A column of mixed types becomes text."""
    if cells.dtype != object or len(set(map(type, cells)) - {type(None)}) < 2:
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(cells, from_pandas=True)
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def write_delimited(parts: Iterable[Any], stream: BinaryIO, separator: str, *, verbatim: bool) -> None:
    """Unless `verbatim`, text that a spreadsheet would run as a formula gets a leading apostrophe."""
    escaped = 0

    def as_text(column: Any) -> Any:
        nonlocal escaped
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return column
        column = _as_text(column)
        if verbatim or not any(may_hold(column, character) for character in "=+-@"):
            return column
        is_formula = pc.and_not(
            *(pc.match_substring_regex(column, f"(?s){p}") for p in (_FORMULA, _HARMLESS))
        )
        count = pc.sum(is_formula).as_py() or 0
        escaped += count
        return (
            pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column) if count else column
        )

    for position, part in enumerate(parts):
        if position == 0:
            header = io.StringIO()
            csv.writer(header, delimiter=separator).writerow(
                as_text(pa.chunked_array([part.column_names])).to_pylist()
            )
            stream.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        columns = [as_text(column) for column in part.columns]
        # Arrow quotes either all text or none.
        texts = [column for column in columns if pa.types.is_string(column.type)]
        needs_quotes = any(may_hold(text, character) for text in texts for character in f'{separator}"\r\n')
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style="needed" if needs_quotes else "none"
        )
        buffer = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.table(columns, names=part.column_names), buffer, options)
        stream.write(buffer.getvalue())
    if escaped:
        warnings.warn(
            f"Put an apostrophe before text that a spreadsheet would run as a formula, {escaped:,} times. "
            "To leave it unchanged, pass --verbatim, or write .xlsx, .parquet or .jsonl.",
            AutoMLWarning,
            stacklevel=2,
        )


def write_json_lines(parts: Iterable[Any], stream: BinaryIO) -> None:
    for part in parts:
        stream.write("".join(to_json(row) + "\n" for row in part.to_pylist()).encode())


def _as_text(column: Any) -> Any:
    kind = column.type
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    has_clock = pa.types.is_temporal(kind) and not pa.types.is_date(kind)
    if pa.types.is_nested(kind) or has_clock or isinstance(kind, pa.BaseExtensionType):
        return pa.chunked_array([[None if v is None else str(v) for v in column.to_pylist()]], pa.string())
    return column.cast(pa.string())


def _write_parquet(parts: Iterable[Any], stream: BinaryIO) -> None:
    first = next(rest := iter(parts))
    # A column that starts empty, as in JSON Lines, may hold anything later.
    schema = pa.schema(f.with_type(pa.string()) if pa.types.is_null(f.type) else f for f in first.schema)
    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        for part in chain([first], rest):
            try:
                writer.write_table(part.cast(schema))
            except pa.ArrowException as error:
                raise InputError(
                    f"A kept column changes its type, so write .csv or .jsonl: {error}"
                ) from error
