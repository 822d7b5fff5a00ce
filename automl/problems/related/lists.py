"""A column of lists is a child table, with a row for each item."""

import ast
import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from automl.arrays import Ints
from automl.data.column import Column
from automl.data.frames import Cells, Frame, Name, as_frame, is_missing, row_count
from automl.data.numbers import is_marker
from automl.errors import InputError
from automl.problems.related.blocks import over_ranges
from automl.problems.related.coded import Coded
from automl.problems.related.columns import located, read_values, summable, typed
from automl.problems.related.rows import Values, taken
from automl.problems.related.summary import Summary, prefixed
from automl.storable import storable

_ITEM_AND_SPACE = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.+-]+|[\]}])(\s+(?=['"\w.+\[{-]))?"""
)
_SHOWN_LEVELS = 50
_SEQUENCE_ITEMS = 8
_MOST_POSITIONS = 4096


@storable("list_column")
@dataclass(frozen=True)
class ListColumn:
    name: Name
    fields: tuple[Column, ...]
    """Of its items. Plain items are one field without a name."""
    summary: Summary
    positions: int
    """Where every list has this many numbers, as an embedding has, each is also a column."""

    @classmethod
    def fit(cls, name: Name, cells: Cells) -> Self:
        items, starts, stops = _exploded(name, cells)
        columns = typed(items, {}).values() if row_count(items) else ()
        fields = tuple(column for column in columns if column.kind != "ignore")
        values = summable(read_values(fields, items, "field"), fields)
        lengths = (stops - starts)[stops > starts]
        has_numbers = any(not isinstance(column, Coded) for column in values.values())
        summary = Summary.fit(values, _SHOWN_LEVELS, chronological=has_numbers)
        if has_numbers and np.median(lengths) >= _SEQUENCE_ITEMS:
            summary = summary.for_sequences(values, None, starts, stops)
        is_vector = has_numbers and list(values) == [""] and lengths.min() == lengths.max() <= _MOST_POSITIONS
        return cls(name, fields, summary, int(lengths[0]) if is_vector else 0)

    def features(self, frame: Frame) -> dict[str, Values]:
        items, starts, stops = _exploded(self.name, frame[located(frame, self.name, "column of lists")])
        absent = {field.name: np.full(row_count(items), np.nan) for field in self.fields}
        values = summable(read_values(self.fields, absent | items, "field"), self.fields)
        made: dict[str, Values] = {"count": (stops - starts).astype(np.float64)}
        made |= over_ranges(lambda block: self.summary.describe(block, values, None), starts, stops)
        for position in range(self.positions):
            rows = np.where(starts + position < stops, starts + position, -1)
            made[str(position)] = taken(values[""], rows)
        return prefixed(str(self.name), made)


def list_columns(frame: Frame, declared: Collection[Name]) -> tuple[ListColumn, ...]:
    return tuple(
        ListColumn.fit(name, cells)
        for name, cells in frame.items()
        if name not in declared and _holds_lists(cells)
    )


def _holds_lists(cells: Cells) -> bool:
    if cells.dtype.kind not in "OU" or isinstance(cells, pd.Categorical):
        return False
    # The first value settles nearly every column. One that only has some lists is a category or a text.
    present = (value for value in cells if not is_marker(value))
    if _as_list(next(present, None)) is None:
        return False
    return all(isinstance(value, tuple) or _as_list(value) is not None for value in present)


def _as_list(value: Any) -> Any:
    """A list as it is, or as JSON, Python or NumPy wrote it into a text file. None for anything else."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        for parse in (json.loads, _literal):
            try:
                value = parse(value.strip())
                break
            except (ValueError, SyntaxError, TypeError, RecursionError):
                continue
    if isinstance(value, set):
        return sorted(value, key=str)
    return value if isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim) else None


def _literal(text: str) -> Any:
    """NumPy puts no commas between items, and Python would join two strings into one."""
    return ast.literal_eval(_ITEM_AND_SPACE.sub(lambda found: found[1] + "," * bool(found[2]), text))


def _exploded(name: Name, cells: Iterable[Any]) -> tuple[Frame, Ints, Ints]:
    """The items as a table, and where each list starts and stops in it."""
    lists = []
    for value in cells:
        items = [] if is_marker(value) else list(value) if isinstance(value, tuple) else _as_list(value)
        if items is None:
            raise InputError(
                f"Column {name!r} must hold lists, but it has the value {str(value)[:80]!r}. Correct it, or "
                f"leave the column out with column_types={{{name!r}: 'ignore'}}."
            )
        lists.append(items)
    lengths = np.array(list(map(len, lists)), np.int64)
    filled = [items for items in lists if len(items)]
    are_vectors = filled and all(
        isinstance(x, np.ndarray) and x.ndim == 1 and x.dtype != object for x in filled
    )
    flat: Any = np.concatenate(filled) if are_vectors else list(chain.from_iterable(filled))
    return _as_table(flat), lengths.cumsum() - lengths, lengths.cumsum()


def _as_table(items: Any) -> Frame:
    first = next((item for item in items if not is_missing(item)), None)
    if isinstance(first, dict):
        return as_frame(pd.DataFrame([item if isinstance(item, dict) else {} for item in items]))
    if pd.api.types.is_list_like(first):
        return as_frame(pd.DataFrame([list(x) if pd.api.types.is_list_like(x) else [] for x in items]))
    return as_frame(pd.DataFrame({"": pd.Series(items, dtype=None if len(items) else np.float64)}))
