"""Finds the row of column names below any titles, in a text file or a sheet."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

from automl.data.files.source import Source
from automl.data.files.table_file import how_to_set
from automl.data.frames import Name, is_missing
from automl.data.levels import level_name
from automl.data.numbers import is_marker, parse_number
from automl.errors import InputError

Row: TypeAlias = Sequence[object]

HEAD_ROWS = 100
_TITLE_BLOCK_ROWS = 12
_ROWS_TO_COMPARE = 8


def name_key(name: object) -> str:
    """What spellings of one column name share.

    >>> name_key(" Sale  Price") == name_key("sale_price")
    True
    """
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", level_name(name)).casefold())


def expected_count(row: Row, expected: frozenset[str]) -> int:
    return len(expected.intersection(map(name_key, row))) if expected else 0


def find_header(rows: Sequence[Row], source: Source) -> int:
    """The position of the header among the first `rows`; -1 if the user says that there is none."""
    if source.file.header_row is not None:
        if source.file.header_row > len(rows):
            raise InputError(f"{source.file} has no row {source.file.header_row} to be its header.")
        return source.file.header_row - 1
    guess = _wider_header(rows, _guess(rows))
    if source.expected and expected_count(rows[guess], source.expected) < len(source.expected) / 2:
        counts = [expected_count(row, source.expected) for row in rows]
        # One name may well turn up among the values.
        if max(counts) > max(counts[guess], min(1, len(source.expected) - 1)):
            return counts.index(max(counts))
    return guess


def column_names(rows: Sequence[Row], header: int, width: int, source: Source) -> list[Name]:
    """The names in the header, once it is checked. Says what was above it."""
    if header < 0:
        return list(range(width))
    if source.file.header_row is None and _is_data(rows[header], rows[header + 1 :]):
        raise InputError(
            f"{source.file} seems to have no column names: row {header + 1} holds values like those below "
            f"it. If so, pass {how_to_set('header_row', 0)}. If these are the names, pass {header + 1}."
        )
    if titles := [row for row in rows[:header] if _filled(row)]:
        source.notes.append(
            f"The column names are in row {header + 1} of {source.file}. Left out {len(titles)} above it, "
            f"starting with {str(_filled(titles[0])[0])[:40]!r}."
        )
    names = [unicodedata.normalize("NFC", level_name(cell)).strip() for cell in rows[header]]
    names += [""] * (width - len(names))
    return [name or f"Unnamed: {position}" for position, name in enumerate(names[:width])]


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if _filled(row[:1]) or _filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def is_number(cell: object) -> bool:
    return not is_marker(cell) and any(parse_number(cell, mark) is not None for mark in ".,")


def _guess(rows: Sequence[Row]) -> int:
    width = usual_width([row for row in rows if not _is_comment(row)] or rows)
    sizes = [
        len(_filled(row)) if abs(len(row) - width) <= (0 if _is_comment(row) else 1) else 0 for row in rows
    ]
    most = max(sizes)

    def name_count(position: int) -> int:
        # The name of an index column is often left blank.
        row = rows[position]
        return len(set(map(str, _filled(row)))) + (0 < sizes[position] == most - 1 and is_missing(row[0]))

    first = next((at for at, size in enumerate(sizes) if size and max(size, name_count(at)) > most / 2), 0)
    for at in range(first + 1, min(first + _TITLE_BLOCK_ROWS, len(rows))):
        cells, below = _filled(rows[at]), rows[at + 1 :]
        if sizes[at] >= max(most - 1, name_count(first)) and any(map(is_number, cells)):
            break
        is_set_apart = not _filled(rows[at - 1]) or _is_comment(rows[at - 1])
        # Among nothing but words, a gap between names does not make them a title.
        has_gap = (
            len(rows[first]) == len(rows[at]) and _filled(rows[first][-1:]) and name_count(first) > most / 2
        )
        is_fuller = name_count(at) > name_count(first) and (
            not has_gap or is_set_apart or number_columns(below)
        )
        is_rival = name_count(at) == name_count(first) and is_set_apart and number_columns(below)
        if (
            sizes[at]
            and (is_fuller or is_rival)
            and below
            and _could_be_names(rows[at], [*rows[first + 1 : at], *below])
        ):
            return at
    return first


def _wider_header(rows: Sequence[Row], guess: int) -> int:
    """Where most rows omit their last fields, the names are in a wider row above the `guess`."""
    row, below = rows[guess], rows[guess + 1 :]
    wider = [
        at
        for at, above in enumerate(rows[:guess])
        if len(above) > len(row) + 1
        and _filled(rows[at + 1])
        and not _is_comment(above)
        and _could_be_names(above, [])
    ]
    is_header = _could_be_names(row, below) and number_columns(below) and max(map(len, below)) <= len(row) + 1
    return guess if is_header else max(wider, key=lambda at: len(rows[at]), default=guess)


def number_columns(rows: Sequence[Row]) -> list[int]:
    """The positions at which the first few of `rows` hold numbers and nothing else."""
    rows = [row for row in rows[:_ROWS_TO_COMPARE] if _filled(row)]
    columns = [
        [row[position] for row in rows if position < len(row) and not is_marker(row[position])]
        for position in range(max(map(len, rows), default=0))
    ]
    return [position for position, cells in enumerate(columns) if cells and all(map(is_number, cells))]


def _could_be_names(row: Row, others: Sequence[Row]) -> bool:
    if not all(isinstance(cell, str) and not (is_marker(cell) or is_number(cell)) for cell in _filled(row)):
        return False
    return not any(a == b and not is_missing(a) for other in others for a, b in zip(row, other, strict=False))


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    if not any(map(is_number, row)):
        others = [other for other in below if len(other) == len(row) and list(other) != list(row)]
        recurring = [cell for cell, *rest in zip(row, *others, strict=True) if cell in rest]
        return len(_filled(recurring)) > max(1, len(row) / 2)
    cells = [row[position] for position in number_columns(below) if position < len(row)]
    if not cells or not all(is_number(cell) or is_marker(cell) for cell in cells):
        return False
    # Years, or the positions of an array's columns, are names.
    numbers = [parse_number(cell) for cell in row if is_number(cell)]
    steps = {None if a is None or b is None else b - a for a, b in pairwise(numbers)}
    return not (steps == {1} or (numbers == [0] and len(cells) == 1))


def _is_comment(row: Row) -> bool:
    return bool(row) and isinstance(row[0], str) and row[0].startswith(("# ", "##", "//"))


def _filled(row: Row) -> list[object]:
    return [cell for cell in row if not is_missing(cell)]
