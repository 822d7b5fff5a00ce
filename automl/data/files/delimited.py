"""CSV and its relatives. The first lines give the layout, and Arrow reads the rest, all as text."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from automl.data.files.header import HEAD_ROWS, column_names, expected_count, find_header, usual_width
from automl.data.files.source import Source
from automl.data.frames import Frame, Name, named
from automl.data.strings import from_arrow, matching, may_hold
from automl.errors import InputError

_SEPARATORS = "\t;,|"
_HEAD_CHARACTERS = 200_000
_MIN_HEAD_LINES = 20
_BLOCK_BYTES = 2**20
_BYTES_PER_CELL = 16
_MAX_FIELD = 2**30


@dataclass(frozen=True)
class _Layout:
    separator: str
    rows: list[list[str]]
    header: int
    header_lines: int


def read_delimited(source: Source) -> Iterator[Frame]:
    lines = _head(source)
    layout = _find_layout(lines, source)
    source.separator = layout.separator
    names = _names(layout, source)
    for table in _with_sound_quotes(_tables(source, layout, lines, len(names)), source):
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
        return matches, len(header) > 1, exact == len(rows), alike / max(len(rows), 1), exact, -layout.header

    return max((_layout(lines, separator, source) for separator in separators), key=fit)


def _layout(lines: list[str], separator: str, source: Source) -> _Layout:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    with _long_fields():
        records = [(row, reader.line_num) for row in reader]
    rows = [row for row, _ in records]
    header = find_header(rows, source)
    return _Layout(separator, rows, header, records[header][1] if header >= 0 else 0)


def _names(layout: _Layout, source: Source) -> list[Name]:
    rows, header = list(layout.rows), layout.header
    body = [row for row in rows[header + 1 :] if len(row) > 1]
    width = usual_width(body or rows[max(header, 0) :])
    if header >= 0:
        names = rows[header]
        if len(names) == width - 1 > 1 and all(len(row) == width for row in body):
            rows[header] = ["", *names] if any(row[-1].strip() for row in body) else names
        elif not (len(names) == width + 1 and not names[-1].strip()):
            width = len(names)
    return column_names(rows, header, width, source)


def _tables(source: Source, layout: _Layout, lines: list[str], width: int) -> Iterator[Any]:
    misfits = []

    def on_misfit(row: Any) -> str:
        if not row.text.strip(layout.separator + " \t\x1a"):
            return "skip"
        misfits.append(row)
        return "error"

    positions = list(map(str, range(width)))
    options = {
        "read_options": pyarrow.csv.ReadOptions(
            column_names=positions, use_threads=False, block_size=max(_BLOCK_BYTES, 64 * max(map(len, lines)))
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=True,
            ignore_empty_lines=width > 1,  # in a single column they may be missing values
            invalid_row_handler=on_misfit,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(positions, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    }
    schema = pa.schema([(position, pa.string()) for position in positions])
    batches: list[Any] = []
    with source.native_utf8() as stream:
        stream.read(len("".join(lines[: layout.header_lines]).encode()))
        try:
            size = 0
            for batch in pyarrow.csv.open_csv(stream, **options) if lines[layout.header_lines :] else ():
                if size >= source.cells_at_once:
                    yield pa.Table.from_batches(batches).combine_chunks()
                    batches, size = [], 0
                batches.append(batch)
                size += max(len(batch) * width, batch.nbytes // _BYTES_PER_CELL)
        except pa.ArrowInvalid as error:
            if misfits:
                raise _misfit_error(misfits[0], source) from error
            if "straddl" in str(error):
                _check_quotes(source)
                raise InputError(
                    f"A row of {source.file} is longer than 1 MB. Save the table as Parquet."
                ) from error
            if "Empty CSV" not in str(error):
                raise
    yield pa.Table.from_batches(batches, schema)


def _misfit_error(row: Any, source: Source) -> InputError:
    return InputError(
        f"Row {row.number:,} below the header of {source.file} has {row.actual_columns} fields where "
        f"{row.expected_columns} are expected: {row.text[:80]!r}. Correct or remove it, or set the "
        "separator or the header row if those were misjudged."
    )


def _with_sound_quotes(tables: Iterator[Any], source: Source) -> Iterator[Any]:
    """A stray quote makes one value of many rows, and Arrow takes a quote after a space for text."""
    is_checked = False
    for table in tables:
        columns = table.columns
        for position, column in enumerate(columns):
            if not is_checked and (may_hold(column, "\n") or may_hold(column, "\r")):
                _check_quotes(source)
                is_checked = True
            if may_hold(column, '"') and len(matching(column, r'^ +".*" *$')):
                columns[position] = pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1")
        yield pa.table(columns, names=table.column_names)


def _check_quotes(source: Source) -> None:
    with source.lines() as lines, _long_fields():
        reader = csv.reader(lines, delimiter=source.separator, strict=True)
        while True:
            start = reader.line_num + 1
            try:
                next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if reader.line_num > start or "end of data" in str(error):
                    raise InputError(
                        f"A quote on line {start:,} of {source.file} is not closed, which would swallow the "
                        'rows after it. Put that value in quotes and double the quote inside it: "5"" nail".'
                    ) from error


@contextmanager
def _long_fields() -> Iterator[None]:
    before = csv.field_size_limit(_MAX_FIELD)
    try:
        yield
    finally:
        csv.field_size_limit(before)
