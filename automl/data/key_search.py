"""Finds a table's users and items, and the columns that split it into unlike segments."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints
from automl.data.frames import Name
from automl.data.identifiers import is_entity_name, is_id_name
from automl.data.keys import Key, Keys, possible_keys
from automl.data.schema import Schema
from automl.data.table import Table
from automl.data.task import Task
from automl.errors import InputError

SEGMENT_ROWS = 100
"""By default, a segment with fewer rows has no model of its own."""

_FEWEST_ROWS = 500
_GLIMPSED_ROWS, _GLIMPSED_COLUMNS, _TESTED_COLUMNS = 1000, 200, 20
_FEWEST_IDS, _COMMONEST_ID_SHARE, _MOST_ROWS_PER_PAIR = 20, 0.3, 3
_NESTED_SHARE = 0.3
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
    return Keys(_pair(table, glimpses, y), segments, bool(named))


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


def _sample(table: Table, size: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(len(table), min(size, len(table)), replace=False))


def _glimpses(table: Table, schema: Schema) -> Iterator[_Glimpse]:
    rows = _sample(table, _GLIMPSED_ROWS)
    for key in possible_keys(schema).values():
        if key.position < _GLIMPSED_COLUMNS and _is_whole(values := key.values(table)[rows]):
            counts = np.unique(values, return_counts=True)[1]
            yield _Glimpse(key, len(counts), counts.max() / len(rows))


def _codes(values: Array) -> Ints:
    """Dense, in the values' order."""
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def _pair(table: Table, glimpses: list[_Glimpse], y: Array) -> tuple[Key, ...]:
    """Two identifiers that cross: each of one meets several of the other, and few pairs come twice."""
    varied = [
        g.key for g in glimpses if g.distinct >= _FEWEST_IDS and g.commonest_share <= _COMMONEST_ID_SHARE
    ]
    if len(varied) < 2:
        return ()
    # Two rows of one user then meet in the sample equally often in tables of any size.
    rows = _sample(table, 200 * math.isqrt(len(table)))
    ranks = pd.Series(y[rows]).rank().to_numpy()
    identifiers = {}
    for key in sorted(varied, key=lambda key: not _is_plainly_id(key))[:_TESTED_COLUMNS]:
        if _is_plainly_id(key) or _is_unordered(_codes(key.values(table)[rows]), ranks):
            identifiers[key] = _codes(key.values(table)[rows])
    if len(identifiers) < 2:
        return ()
    identifiers = {key.counted(table): codes for key, codes in identifiers.items()}
    repeating = [key for key in identifiers if key.distinct <= len(table) / 2]
    likeliest = sorted(repeating, key=lambda key: (not _is_named_like_id(key), -key.distinct))
    for first, second in combinations(likeliest[:5], 2):
        users, items = identifiers[first], identifiers[second]
        pairs = users * len(rows) + items
        # Of two rows that share a value, few share the other value too, which rules out nested columns.
        crosses = _matches(pairs) <= _NESTED_SHARE * min(_matches(users), _matches(items))
        if crosses and len(pd.unique(pairs)) * _MOST_ROWS_PER_PAIR >= len(rows):
            is_swapped = is_entity_name(second.name) and not is_entity_name(first.name)
            return (second, first) if is_swapped else (first, second)
    return ()


def _matches(codes: Ints) -> float:
    """How many pairs of rows have one code."""
    counts = np.bincount(pd.factorize(codes)[0])
    return float(counts @ (counts - 1.0)) / 2


def _is_named_like_id(key: Key) -> bool:
    return is_id_name(key.name) or is_entity_name(key.name)


def _is_plainly_id(key: Key) -> bool:
    return key.is_category or _is_named_like_id(key)


def _is_unordered(codes: Ints, y: Floats) -> bool:
    """Whether the target differs as much between consecutive values as between distant ones.

    It does for an identifier, whereas a measurement's effect is smooth.
    """
    counts = np.bincount(codes)
    if (spare := len(codes) - len(counts)) < _FEWEST_IDS:
        return False
    means = np.bincount(codes, y) / counts
    within = float(np.square(y - means[codes]).sum()) / spare

    def excess(step: int) -> float:
        chance = 1 / counts[step:] + 1 / counts[:-step]
        return float(np.mean((means[step:] - means[:-step]) ** 2 / chance)) - within

    standard_error = within * math.sqrt(3 / len(counts) + 2 / spare)
    return excess(1) > max(4 * standard_error, excess(len(counts) // 3) / 3)


def _segments(table: Table, glimpses: list[_Glimpse], y: Array, task: Task) -> tuple[Key, ...]:
    """The columns within whose values the numbers act on the target in clearly different ways."""
    most = min(len(table) / _AMPLE_SEGMENT_ROWS, _MOST_FOUND_SEGMENTS)
    keys = list(islice((g.key for g in glimpses if 2 <= g.distinct <= most), _TESTED_COLUMNS))
    if not keys or not table.numbers.shape[1]:
        return ()
    rows = _sample(table, _SEGMENT_SAMPLE)
    # As ranks, which extreme values cannot sway.
    x = pd.DataFrame(table.numbers[rows, :_SEGMENT_NUMBERS]).rank(pct=True).fillna(0.5).to_numpy()
    if task is Task.REGRESSION:
        targets = pd.DataFrame(y[rows]).rank(pct=True).to_numpy()
    else:
        targets = y[rows, None] == np.argsort(-np.bincount(y[rows]))[:_SEGMENT_CLASSES]
    both = np.hstack([x, targets])
    errors = {key: _error_left(_codes(key.values(table)[rows]), both, x.shape[1]) for key in keys}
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
    return (
        f"Users and items: {users!r} and {items!r}. The score is for those that the data has; "
        f"to score new users, pass group={users!r}."
    )


def small_segments_warning(table: Table) -> str | None:
    if not table.keys.segment_is_named:
        return None
    (key,) = table.keys.segments
    if (largest := np.bincount(_codes(key.values(table))).max()) >= SEGMENT_ROWS:
        return None
    return (
        f"The largest segment of {key.name!r} has only {largest} rows. "
        f"By default a segment needs {SEGMENT_ROWS} training rows for a model of its own."
    )
