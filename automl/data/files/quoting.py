"""What the quotes in a delimited file mean, and the rows that a stray one would swallow."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from automl.data.files.source import Source
from automl.data.strings import matching, may_hold
from automl.errors import InputError

_MAX_FIELD = 2**30
_STRAY_QUOTE = re.compile(r'(?:^|\t)"(?!(?:[^"\t]|"")*+"(?:[\t\r\n]|$))')


def has_literal_quotes(head: list[str], source: Source) -> bool:
    """Whether each line is a full row between tabs, and some quote cannot be enclosing a value."""
    counts = Counter(line.count("\t") for line in head if line.strip())
    tabs = max(counts, key=counts.__getitem__, default=0)
    if not tabs:
        return False
    with source.lines() as lines:
        rows = dropwhile(lambda line: line.count("\t") != tabs, lines)
        if next(rows).lstrip("\ufeff").startswith('"'):
            return False
        has_stray = False
        for line in rows:
            if line.count("\t") != tabs and line.strip():
                return False
            has_stray = has_stray or ('"' in line and bool(_STRAY_QUOTE.search(line)))
    return has_stray


def with_sound_quotes(tables: Iterator[Any], source: Source) -> Iterator[Any]:
    """A stray quote makes one value of many rows, and Arrow takes a quote after a space for text."""
    is_checked = False
    merged: list[str] = []
    for table in tables:
        columns = table.columns
        for position, column in enumerate(columns):
            if may_hold(column, "\n") or may_hold(column, "\r"):
                if not is_checked:
                    check_quotes(source)
                    is_checked = True
                if len(columns) > 1 and not merged:
                    merged = _like_rows(column, source.separator, len(columns))[:1].to_pylist()
            if may_hold(column, '"') and len(matching(column, r'^ +".*" *$')):
                columns[position] = pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1")
        yield pa.table(columns, names=table.column_names)
    if merged:
        source.warnings.append(
            f"A quoted value in {source.file} looks like several rows: {merged[0][:80]!r}. "
            "If it is, remove the stray quotes around it."
        )


def check_quotes(source: Source, *, after_spaces: bool = False) -> None:
    with source.lines() as lines, long_fields():
        reader = csv.reader(lines, delimiter=source.separator, strict=True, skipinitialspace=after_spaces)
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
def long_fields() -> Iterator[None]:
    before = csv.field_size_limit(_MAX_FIELD)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _like_rows(column: Any, separator: str, width: int) -> Any:
    """The values that have a full row's separators for each line break."""
    values = matching(column, r"[\r\n]")
    breaks = pc.count_substring_regex(values, r"\r\n?|\n")
    return values.filter(pc.equal(pc.count_substring(values, separator), pc.multiply(breaks, width - 1)))
