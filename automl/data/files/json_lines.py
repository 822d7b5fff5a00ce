"""JSON Lines, through the standard parser: unlike Arrow's, it allows a column of mixed types."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from automl.data.files.source import Source, cells_of
from automl.data.frames import Frame, named
from automl.errors import InputError

# Python's values take several times the memory of Arrow's.
_CELL_WEIGHT = 4


def read_json_lines(source: Source) -> Iterator[Frame]:
    records, names = _records(source), None
    batch: list[dict[str, Any]] = []
    size = 0
    for record in records:
        if size >= source.cells_at_once:
            # A key may first appear far down the file, and every part needs the same columns.
            names = names or _keys(_records(source))
            yield _frame(batch, names)
            batch, size = [], 0
        batch.append(record)
        size += _CELL_WEIGHT * len(record)
    if not batch:
        raise InputError(f"{source.file} is empty.")
    yield _frame(batch, names or _keys(iter(batch)))


def _keys(records: Iterator[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(records)))


def _frame(records: list[dict[str, Any]], names: list[str]) -> Frame:
    return named(names, [cells_of([record.get(name) for record in records]) for name in names])


def _records(source: Source) -> Iterator[dict[str, Any]]:
    with source.lines() as lines:
        for number, line in enumerate(lines, 1):
            if not (text := line.removeprefix("\ufeff").strip()):
                continue
            is_array = number == 1 and text.startswith("[")
            try:
                value = json.loads(text + "\n" + lines.read() if is_array else text)
            except UnicodeError:
                raise
            except (ValueError, RecursionError) as error:
                where = getattr(error, "lineno", 1) + number - 1
                raise _not_an_object(source, where, getattr(error, "msg", "it is too large")) from error
            for record in value if is_array else (value,):
                if not isinstance(record, dict):
                    raise _not_an_object(source, number, f"it holds {record!r:.40}")
                yield record


def _not_an_object(source: Source, line: int, cause: str) -> InputError:
    return InputError(
        f"Line {line:,} of {source.file} is not a JSON object ({cause}). "
        'Each line must hold one row, such as {"age": 31}.'
    )
