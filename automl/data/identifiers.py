"""Recognises columns that name rows or entities instead of describing them."""

import re

import numpy as np
import pandas as pd

from automl.arrays import Array, Ints
from automl.data.frames import Cells, Name
from automl.data.numbers import EXACT_IN_FLOAT64
from automl.data.scaling import spread_sample

ROW_COUNTER = "row counter"
ROW_IDENTIFIER = "row identifier"

# In fewer rows, values are unique by chance.
MIN_ROWS = 10

_LAST_YEAR = 2100
_NUMBER = re.compile(r"\d{1,18}")
_NUMBERED_ROWS, _NUMBERED_CHARACTERS, _NUMBERED_SHARE = 500, 200, 0.9
_ID_WORDS = frozenset({"id", "uid", "uuid", "guid", "identifier"})
_DATE_WORDS = frozenset({"date", "datum", "day", "time", "timestamp", "at", "created", "updated"})
_ROW_NAMES = frozenset({"index", "idx", "key", "row", "row number", "row num", "rowid", "unnamed 0"})
_ENTITIES = "subject|patient|participant|person|customer|client|user|member|account|session|speaker|student"
_ENTITY_NAME = re.compile(f"(?:{_ENTITIES}) ?(?:id|no|nr|nbr|num|number|key|code|name)?")


def is_id_name(name: Name) -> bool:
    """
    >>> [is_id_name(name) for name in ("PassengerId", "id_loan", "acid")]
    [True, True, False]
    """
    words = _words(name)
    return bool(words) and (words[0] in _ID_WORDS or words[-1] in _ID_WORDS)


def is_date_name(name: Name) -> bool:
    return not _DATE_WORDS.isdisjoint(_words(name))


def is_entity_name(name: Name) -> bool:
    return _ENTITY_NAME.fullmatch(" ".join(_words(name))) is not None


def numeric_identifier(name: Name, numbers: Array, rows: Ints) -> str | None:
    """Why `numbers`, from the frame's `rows`, only identify their rows. None if they may be measurements."""
    if len(numbers) < MIN_ROWS:
        return None
    start = numbers[0] - int(rows[0])
    # A run that starts elsewhere may well be ages or years.
    if (start in (0, 1) or _LAST_YEAR < start < EXACT_IN_FLOAT64) and all(
        np.array_equal(numbers[part], start + rows[part].astype(numbers.dtype))
        for part in (slice(MIN_ROWS), slice(None))
    ):
        return ROW_COUNTER
    if is_id_name(name) or is_entity_name(name) or " ".join(_words(name)) in _ROW_NAMES:
        sample = spread_sample(numbers).astype(np.float64)
        if (sample == np.floor(sample)).all() and is_unique(len(pd.unique(numbers)), len(numbers)):
            return ROW_IDENTIFIER
    return None


def counts_rows(cells: Cells) -> bool:
    """Whether the strings' first or last number nearly always rises, or falls, from row to row.

    >>> counts_rows(np.array([f"{'train' if n < 9 else 'test'}_{n}" for n in range(20)], object))
    True
    """
    found = [_NUMBER.findall(value) for value in _some_strings(cells)]
    ends = np.array([(int(numbers[0]), int(numbers[-1])) for numbers in found if numbers]).reshape(-1, 2)
    steps = np.diff(ends, axis=0)
    most = max((steps > 0).sum(axis=0).max(), (steps < 0).sum(axis=0).max())
    return len(found) >= MIN_ROWS and bool(most >= _NUMBERED_SHARE * (len(found) - 1))


def is_numbered_phrase(cells: Cells) -> bool:
    """Whether the strings are one phrase around a counter, such as "Case No. 17"."""
    sample = _some_strings(cells)
    phrases = {_NUMBER.sub("0", value) for value in sample}
    return len(phrases) == 1 and max(map(len, sample)) < _NUMBERED_CHARACTERS and counts_rows(cells)


def _some_strings(cells: Cells) -> list[str]:
    """In the order of their rows."""
    sample = cells[:: len(cells) // _NUMBERED_ROWS + 1]
    return [value[:_NUMBERED_CHARACTERS] for value in sample if isinstance(value, str) and value]


def is_unique(distinct_count: int, row_count: int) -> bool:
    """Whether each row has its own value, allowing for a few duplicated rows."""
    return row_count >= MIN_ROWS and distinct_count >= 0.98 * row_count


def _words(name: Name) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())
