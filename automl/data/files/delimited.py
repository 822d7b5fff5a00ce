"""CSV and its relatives. The first lines give the layout, and Arrow reads the rest, all as text."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from automl.data.files.header import HEAD_ROWS, column_names, expected_count, find_header, usual_width
from automl.data.files.quoting import check_quotes, has_literal_quotes, long_fields, with_sound_quotes
from automl.data.files.ragged import BLANKS, ragged_batches
from automl.data.files.source import Source
from automl.data.frames import Frame, Name, named
from automl.data.strings import from_arrow
from automl.errors import InputError

_SEPARATORS = "\t;,|"
_HEAD_CHARACTERS = 200_000
_MIN_HEAD_LINES = 20
_BLOCK_BYTES = 2**20
_BYTES_PER_CELL = 16


@dataclass(frozen=True)
class _Layout:
    separator: str
    rows: list[list[str]]
    header: int
    header_lines: int
    is_quoted: bool


def read_delimited(source: Source) -> Iterator[Frame]:
    lines = _head(source)
    layout = _find_layout(lines, source)
    source.separator = layout.separator
    names = _names(layout, source)
    tables = _tables(source, layout, lines, len(names))
    for table in with_sound_quotes(tables, source) if layout.is_quoted else tables:
        yield named(names, [from_arrow(column) for column in table.columns])


def _head(source: Source) -> list[str]:
    head, size = [], 0
    wanted = source.file.header_row or 0
    with source.lines() as lines:
        for line in islice(lines, wanted + HEAD_ROWS):
            head.append(line)
            size += len(line)
            if size > _HEAD_CHARACTERS and len(head) > wanted + _MIN_HEAD_LINES:
                break
    if not "".join(head).strip("\ufeff \t\r\n"):
        raise InputError(f"{source.file} is empty.")
    if "\0" in head[0]:
        raise UnicodeError
    return head


def _find_layout(lines: list[str], source: Source) -> _Layout:
    lines = [lines[0].removeprefix("\ufeff"), *lines[1:]]
    separators = source.file.separator or _SEPARATORS
    if hint := re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0]):
        lines[0], separators = "\n", source.file.separator or hint[1]

    def fit(layout: _Layout) -> tuple[Any, ...]:
        header = layout.rows[max(layout.header, 0)]
        rows = [row for row in layout.rows if row]
        # A separator after each row, or row names without a heading, leave the header one field off.
        alike = sum(
            len(row) == len(header) or (len(row) - len(header)) ** 2 == 1 < len(header) for row in rows
        )
        exact = sum(len(row) == len(header) for row in rows)
        matches = expected_count(header, source.expected)
        # In a single column, a value that holds a separator is no header.
        is_split = len(header) > 1 and (
            header is rows[0] or usual_width(layout.rows[layout.header + 1 :]) > 1
        )
        return matches, is_split, exact == len(rows), alike / max(len(rows), 1), exact, -layout.header

    return max((_layout(lines, separator, source) for separator in separators), key=fit)


def _layout(lines: list[str], separator: str, source: Source) -> _Layout:
    is_quoted = separator != "\t" or not has_literal_quotes(lines, source)
    reader = csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=separator != " ",
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
    )
    with long_fields():
        records = [(row, reader.line_num) for row in reader]
    rows = [row for row, _ in records]
    header = find_header(rows, source)
    return _Layout(separator, rows, header, records[header][1] if header >= 0 else 0, is_quoted)


def _names(layout: _Layout, source: Source) -> list[Name]:
    rows, header = list(layout.rows), layout.header
    body = [row for row in rows[header + 1 :] if len(row) > 1]
    width = usual_width(body or rows[max(header, 0) :])
    if header >= 0:
        names = rows[header]
        if len(names) == width - 1 > 1 and all(len(row) == width for row in body):
            if _have_row_names(body):
                rows[header] = ["", *names]
            elif any(row[-1].strip() for row in body):
                source.warnings.append(
                    f"The rows of {source.file} have one field more than its header. "
                    "Took the last for the one without a name."
                )
        elif not (len(names) == width + 1 and not names[-1].strip()):
            width = len(names)
    return column_names(rows, header, width, source)


def _have_row_names(rows: list[list[str]]) -> bool:
    """As R writes them: first, and without a heading."""
    firsts = {row[0].strip() for row in rows} - {""}
    return len(firsts) == len(rows) < 2 * sum(bool(row[-1].strip()) for row in rows)


def _tables(source: Source, layout: _Layout, lines: list[str], width: int) -> Iterator[Any]:
    schema = pa.schema([(str(position), pa.string()) for position in range(width)])
    batches: list[Any] = []
    size = 0
    for batch in _batches(source, layout, lines, schema):
        if size >= source.cells_at_once:
            yield pa.Table.from_batches(batches).combine_chunks()
            batches, size = [], 0
        batches.append(batch)
        size += max(len(batch) * width, batch.nbytes // _BYTES_PER_CELL)
    yield pa.Table.from_batches(batches, schema)


def _batches(source: Source, layout: _Layout, lines: list[str], schema: Any) -> Iterator[Any]:
    misfits: list[str] = []

    def on_misfit(row: Any) -> str:
        if not row.text.strip(layout.separator + BLANKS):
            return "skip"
        misfits.append(row.text)
        return "error"

    options = {
        "read_options": pyarrow.csv.ReadOptions(
            column_names=schema.names,
            use_threads=False,
            block_size=max(_BLOCK_BYTES, 64 * max(map(len, lines))),
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            quote_char=layout.is_quoted and '"',
            newlines_in_values=True,
            ignore_empty_lines=len(schema) > 1,  # in a single column they may be missing values
            invalid_row_handler=on_misfit,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True
        ),
    }
    done = 0
    with source.native_utf8() as stream:
        stream.read(len("".join(lines[: layout.header_lines]).encode()))
        try:
            for batch in pyarrow.csv.open_csv(stream, **options) if lines[layout.header_lines :] else ():
                done += len(batch)
                yield batch
        except pa.ArrowInvalid as error:
            if not misfits and "straddl" in str(error):
                check_quotes(source)
                raise InputError(
                    f"A row of {source.file} is longer than 1 MB. Save the table as Parquet."
                ) from error
            if not misfits and "Empty CSV" not in str(error):
                raise
    if misfits:
        yield from ragged_batches(source, schema, layout.header_lines, done, "".join([*lines, *misfits]))
