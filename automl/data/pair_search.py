"""Finds the two identifiers that are a table's users and items."""

import math
import re
from itertools import combinations

import numpy as np
import pandas as pd

from automl.arrays import Array, Ints
from automl.data.id_effects import are_unordered, dense_codes, settle
from automl.data.identifiers import is_entity_name, is_id_name
from automl.data.keys import Key, sampled_rows
from automl.data.table import Table

_COMMONEST_ID_SHARE = 0.3
_TESTED_COLUMNS, _PAIRED_COLUMNS = 20, 5
_MOST_ROWS_PER_PAIR = 3
_NESTED_SHARE = 0.3
_MOST_IDS = 4
_ITEMS = "item|product|sku|movie|film|book|song|track|album|artist|video|article|game|recipe|restaurant"
_ITEM_NAME = re.compile(f"(?:{_ITEMS})[ _.-]?(?:id|no|number|key|code|name|title)?", re.IGNORECASE)


def find_pair(table: Table, commonest: dict[Key, float], y: Array) -> tuple[tuple[Key, ...], bool]:
    """Two identifiers that cross, and whether they are only two among others, as in a log of advertisements.

    Each value of one meets several of the other, and few pairs come twice. `commonest` has the columns of
    many values, each with the share of rows that its commonest one has.
    """
    varied = [key for key, share in commonest.items() if share <= _COMMONEST_ID_SHARE]
    if len(varied) < 2:
        return (), False
    # Two rows of one user then meet in the sample equally often in tables of any size.
    rows = sampled_rows(table, 200 * math.isqrt(len(table)))
    tested = sorted(varied, key=lambda key: not _is_plainly_id(key))[:_TESTED_COLUMNS]
    found = [k for k in tested if _is_plainly_id(k) or are_unordered(k.values(table)[rows], y[rows])]
    if len(found) < 2:
        return (), False
    codes = {key.counted(table): dense_codes(key.values(table)[rows]) for key in found}
    repeating = [key for key in codes if key.distinct <= len(table) / 2]
    likeliest = sorted(repeating, key=lambda key: (-_naming(key), -key.distinct))
    n_ids = len(repeating) + sum(map(_is_plainly_id, commonest.keys() - varied))
    for pair in combinations(likeliest[:_PAIRED_COLUMNS], 2):
        first, second = (codes[key] for key in pair)
        is_varied = len(pd.unique(_together(first, second))) * _MOST_ROWS_PER_PAIR >= len(rows)
        if is_varied and _cross(first, second) and not (settle(first, y[rows]) or settle(second, y[rows])):
            users, items = sorted(pair, key=lambda key: (not is_entity_name(key.name), is_item(key)))
            return (users, items), n_ids > _MOST_IDS and max(map(_naming, pair)) < 2
    return (), False


def is_item(key: Key) -> bool:
    """By its name."""
    return _ITEM_NAME.fullmatch(str(key.name)) is not None


def _naming(key: Key) -> int:
    """How plainly the name says that it is a user or an item."""
    return 2 if is_entity_name(key.name) or is_item(key) else int(is_id_name(key.name))


def _is_plainly_id(key: Key) -> bool:
    return key.is_category or _naming(key) > 0


def _together(first: Ints, second: Ints) -> Ints:
    return first * len(first) + second


def _cross(first: Ints, second: Ints) -> bool:
    """Of two rows that share a value, few share the other value too, which rules out nested columns."""
    return _matches(_together(first, second)) <= _NESTED_SHARE * min(_matches(first), _matches(second))


def _matches(codes: Ints) -> float:
    """How many pairs of rows have one code."""
    counts = np.bincount(pd.factorize(codes)[0])
    return float(counts @ (counts - 1.0)) / 2
