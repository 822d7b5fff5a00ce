"""Finds a table's users and items, and the columns that split it into unlike segments."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints
from automl.data.frames import Name
from automl.data.id_effects import dense_codes
from automl.data.keys import Key, Keys, possible_keys, sampled_rows
from automl.data.pair_search import find_pair
from automl.data.schema import Schema
from automl.data.table import Table
from automl.data.task import Task
from automl.errors import InputError

SEGMENT_ROWS = 100
"""By default, a segment with fewer rows has no model of its own."""

_FEWEST_ROWS = 500
_GLIMPSED_ROWS, _GLIMPSED_COLUMNS, _TESTED_COLUMNS = 1000, 200, 20
_FEWEST_IDS = 20
_SEGMENT_SAMPLE, _SEGMENT_NUMBERS, _SEGMENT_CLASSES = 10_000, 20, 5
_AMPLE_SEGMENT_ROWS, _MOST_FOUND_SEGMENTS, _KEPT_SEGMENTS = 3 * SEGMENT_ROWS, 100, 3
# The share of one linear fit's error that a fit per segment may leave.
_SEGMENT_ERROR = 0.8


@dataclass(frozen=True)
class _Glimpse:
    """Of a category or a column of whole numbers, in a few rows."""

    key: Key
    distinct: int
    commonest_share: float


def find_keys(table: Table, schema: Schema, y: Array, task: Task, segment: Name | None) -> Keys:
    named = () if segment is None else (_named_segment(table, schema, segment),)
    glimpses = list(_glimpses(table, schema)) if len(table) >= _FEWEST_ROWS else []
    segments = tuple(key.counted(table) for key in named or _segments(table, glimpses, y, task))
    many = {g.key: g.commonest_share for g in glimpses if g.distinct >= _FEWEST_IDS}
    pair, is_among_others = find_pair(table, many, y)
    return Keys(pair, segments, bool(named), is_among_others)


def _named_segment(table: Table, schema: Schema, name: Name) -> Key:
    if name not in schema:
        raise InputError(f"Column {name!r} cannot be both the target and the segment column.")
    key = possible_keys(schema).get(str(name))
    if key is None or not _is_whole(key.values(table)):
        column = schema[name]
        raise InputError(
            f"The segment column {name!r} must be a feature that holds categories or whole numbers, but its "
            f"type is {column.kind!r} ({column.reason}). Name another, or set its type to 'category'."
        )
    return key


def _is_whole(values: Array) -> bool:
    return not (values % 1 > 0).any()


def _glimpses(table: Table, schema: Schema) -> Iterator[_Glimpse]:
    rows = sampled_rows(table, _GLIMPSED_ROWS)
    for key in possible_keys(schema).values():
        if key.position < _GLIMPSED_COLUMNS and _is_whole(values := key.values(table)[rows]):
            counts = np.unique(values, return_counts=True)[1]
            yield _Glimpse(key, len(counts), counts.max() / len(rows))


def _segments(table: Table, glimpses: list[_Glimpse], y: Array, task: Task) -> tuple[Key, ...]:
    """The columns within whose values the numbers act on the target in clearly different ways."""
    most = min(len(table) / _AMPLE_SEGMENT_ROWS, _MOST_FOUND_SEGMENTS)
    keys = list(islice((g.key for g in glimpses if 2 <= g.distinct <= most), _TESTED_COLUMNS))
    if not keys or not table.numbers.shape[1]:
        return ()
    rows = sampled_rows(table, _SEGMENT_SAMPLE)
    # As ranks, which extreme values cannot sway.
    x = pd.DataFrame(table.numbers[rows, :_SEGMENT_NUMBERS]).rank(pct=True).fillna(0.5).to_numpy()
    if task is Task.REGRESSION:
        targets = pd.DataFrame(y[rows]).rank(pct=True).to_numpy()
    else:
        targets = y[rows, None] == np.argsort(-np.bincount(y[rows]))[:_SEGMENT_CLASSES]
    both = np.hstack([x, targets])
    errors = {key: _error_left(dense_codes(key.values(table)[rows]), both, x.shape[1]) for key in keys}
    return tuple(
        sorted((k for k in keys if errors[k] < _SEGMENT_ERROR), key=errors.__getitem__)[:_KEPT_SEGMENTS]
    )


def _error_left(codes: Ints, values: Floats, n_numbers: int) -> float:
    """Chow's comparison: the error of a linear fit per segment, against one with shared slopes.

    `values` holds the numbers, then the targets.
    """
    parts = [values[codes == code] for code in np.flatnonzero(np.bincount(codes) > 2 * n_numbers)]
    if len(parts) < 2:
        return 1.0
    moments = np.array([np.cov(part, rowvar=False) * (len(part) - 1) for part in parts])
    spare = sum(map(len, parts)) - len(parts)

    def error(moments: Floats) -> float:
        xx, xy = moments[:, :n_numbers, :n_numbers], moments[:, :n_numbers, n_numbers:]
        explained = (xy * np.linalg.solve(xx + 1e-3 * np.eye(n_numbers), xy)).sum()
        total = np.einsum("sii->", moments[:, n_numbers:, n_numbers:])
        return float(total - explained) / (spare - len(moments) * n_numbers) + 1e-4

    return error(moments) / error(moments.sum(axis=0, keepdims=True))


def pair_note(keys: Keys) -> str | None:
    if not keys.pair:
        return None
    users, items = (key.name for key in keys.pair)
    if keys.pair_is_among_others:
        return f"Of several identifiers, {users!r} and {items!r} are also tried as users and items."
    return (
        f"Users and items: {users!r} and {items!r}. The score is for those that the data has; "
        f"to score new users, pass group={users!r}."
    )


def small_segments_warning(table: Table) -> str | None:
    if not table.keys.segment_is_named:
        return None
    (key,) = table.keys.segments
    if (largest := np.bincount(dense_codes(key.values(table))).max()) >= SEGMENT_ROWS:
        return None
    return (
        f"The largest segment of {key.name!r} has only {largest} rows. "
        f"By default a segment needs {SEGMENT_ROWS} training rows for a model of its own."
    )
