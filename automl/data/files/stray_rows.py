"""Leaves out, and reports, the rows of a hand-made table that are not data."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import chain, pairwise

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from automl.arrays import Array, Ints
from automl.data.files.header import is_number, number_columns
from automl.data.files.source import Source
from automl.data.frames import Cells, Frame, Name, is_missing, row_count, take
from automl.data.numbers import is_marker, parse_number
from automl.data.strings import as_strings

_TOTAL = re.compile(r"\s*(grand total|totals?|totale|sum|summe|gesamt)\s*:?\s*", re.IGNORECASE)
_FOOTER = re.compile(r"\s*(sources?|notes?)\s*:", re.IGNORECASE)
_MIN_ROWS = 3
_HEAD_ROWS = 9


def without_stray_rows(frames: Iterator[Frame], source: Source) -> Iterator[Frame]:
    empty = repeated = 0
    for position, (frame, following) in enumerate(pairwise(chain(frames, [None]))):
        assert frame is not None
        blanks, headers = _rows_where(frame, _is_blank), _rows_where(frame, _is_name)
        empty, repeated = empty + len(blanks), repeated + len(headers)
        frame = _without(frame, np.concatenate([blanks, headers]))
        if position == 0 and (units := _units(frame)):
            source.warnings.append(f"Left out the row of units below the header of {source.file}: {units}.")
            frame = _without(frame, np.array([0]))
        while following is None and (footer := _footer(frame)):
            source.warnings.append(f"Left out the footer of {source.file}: {footer[:40]!r}.")
            frame = _without(frame, np.array([row_count(frame) - 1]))
        if following is None and _is_labelled_total(frame):
            if position == 0 and _adds_up(frame):
                source.warnings.append(f"Left out the last row of {source.file}, which holds totals.")
                frame = _without(frame, np.array([row_count(frame) - 1]))
            else:
                source.warnings.append(f"The last row of {source.file} looks like totals. If so, remove it.")
        yield frame
    for count, what in ((empty, "empty"), (repeated, "repeated header")):
        if count:
            source.warnings.append(f"Left out {count:,} {what} row{'s' * (count > 1)} of {source.file}.")


def _rows_where(frame: Frame, test: Callable[[Name, Cells], Array]) -> Ints:
    """The rows in which every cell passes. The first column rules out nearly all."""
    rows = np.arange(row_count(frame))
    for name, cells in frame.items():
        if len(rows):
            rows = rows[test(name, take(cells, rows))]
    return rows


def _is_blank(_: Name, cells: Cells) -> Array:
    if (strings := as_strings(cells)) is not None:
        return pc.utf8_is_space(strings).fill_null(True).to_numpy() | _equals(strings, "")
    return np.array([*map(is_missing, cells)]) if cells.dtype == object else np.asarray(pd.isna(cells))


def _is_name(name: Name, cells: Cells) -> Array:
    # Where the names are numbers, a row of data could equal them.
    if is_number(name):
        return np.zeros(len(cells), dtype=bool)
    if (strings := as_strings(cells)) is not None:
        return _equals(strings, str(name))
    return cells == name if cells.dtype == object else np.zeros(len(cells), dtype=bool)


def _equals(strings: object, text: str) -> Array:
    return pc.equal(strings, text).fill_null(False).to_numpy()


def _without(frame: Frame, rows: Ints) -> Frame:
    if not len(rows):
        return frame
    kept = np.delete(np.arange(row_count(frame)), rows)
    return {name: cells[kept] for name, cells in frame.items()}


def _row(frame: Frame, position: int) -> list[object]:
    return [cells[position] for cells in frame.values()]


def _units(frame: Frame) -> str:
    """The words of the first row, if it has nothing but words and they stand above numbers."""
    if row_count(frame) <= _MIN_ROWS:
        return ""
    words = {at: cell for at, cell in enumerate(_row(frame, 0)) if not is_marker(cell)}
    if not words or any(not isinstance(word, str) or is_number(word) for word in words.values()):
        return ""
    below = [_row(frame, position) for position in range(1, min(_HEAD_ROWS, row_count(frame)))]
    is_units = len(frame) > 1 and words.keys() <= set(number_columns(below))
    return ", ".join(map(repr, list(words.values())[:5])) if is_units else ""


def _footer(frame: Frame) -> str:
    """The last row's text, if it is a lone remark such as "Source: census"."""
    if len(frame) < 2 or row_count(frame) < 2:
        return ""
    first, *rest = _row(frame, -1)
    return first if isinstance(first, str) and _FOOTER.match(first) and all(map(is_missing, rest)) else ""


def _is_labelled_total(frame: Frame) -> bool:
    if row_count(frame) < _MIN_ROWS:
        return False
    last = dict(zip(frame, _row(frame, -1), strict=True))
    words = [name for name, cell in last.items() if not (is_marker(cell) or is_number(cell))]
    if len(words) != 1 or not _TOTAL.fullmatch(str(last[words[0]])):
        return False
    return _is_name(str(last[words[0]]), frame[words[0]]).sum() == 1


def _adds_up(frame: Frame) -> bool:
    for cells in frame.values():
        for decimal_mark in ".," if is_number(cells[-1]) else "":
            *parts, total = (parse_number(cell, decimal_mark) or 0 for cell in cells.tolist())
            if total and math.isclose(np.nansum(np.array(parts, dtype=float)), total, rel_tol=1e-3):
                return True
    return False
