"""Decides what kind of column some cells are."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from automl.arrays import Array, Ints
from automl.data.column import Column, Kind, category
from automl.data.dates import has_date_dtype
from automl.data.frames import Cells, Name, factorize, is_missing, is_ordered
from automl.data.identifiers import (
    ROW_IDENTIFIER,
    counts_rows,
    is_id_name,
    is_numbered_phrase,
    is_unique,
    numeric_identifier,
)
from automl.data.messy import is_messy
from automl.data.numbers import has_number_dtype, is_marker
from automl.data.scaling import fit_scale, spread_sample
from automl.data.spelled import LONG, Spelling, as_dates, as_numbers, spelled_column, telling_values
from automl.errors import InputError

DECLARED = "set by column_types"

_PROSE = "varied strings of several words"
_MESSY = "varied strings with recurring pieces"
# Past this share of distinct values, a category would meet little but unseen levels.
_MESSY_SHARE = 0.9
_USUAL = Spelling()
# Chinese, Japanese, Thai, Lao, Burmese and Khmer put no spaces between words, so there each character counts.
_WORD = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u4e00-\u9fff]"
    r"|(?<!\S)\S*?[^\W\d_][^\s\u3040-\u9fff]*"
)


def infer_column(name: Name, cells: Cells, rows: Ints, *, keep_identifier: bool = False) -> Column:
    """Type `cells`, which come from the frame's `rows`."""
    if has_number_dtype(cells):
        column = Column(name, "number", "numbers")
    elif has_date_dtype(cells):
        column = Column(name, "datetime", "dates")
    else:
        column = _from_objects(name, cells)
    if column.kind == "ignore":
        return column
    if column.kind != "number":
        # Nearly every column shows two values in a sample, which saves a pass over all of it.
        is_varied = not _is_uniform(column.encode(spread_sample(cells)))
        return column if is_varied else _dropped_if_uniform(column, column.encode(cells))

    numbers = column.numbers(cells)
    if not keep_identifier and (reason := numeric_identifier(name, numbers, rows)):
        return Column(name, "ignore", reason)
    column = replace(column, scale=fit_scale(numbers))
    if not _is_uniform(column.scale.apply(spread_sample(numbers))):
        return column
    return _dropped_if_uniform(column, column.scale.apply(numbers))


def declare_column(name: Name, cells: Cells, kind: Kind, spelling: Spelling = _USUAL) -> Column:
    """Learn what is needed to read `cells` as the `kind` that the user chose."""
    column = Column(name, kind, DECLARED)
    if kind == "category":
        return replace(category(name, cells, *factorize(cells)), reason=DECLARED)
    if kind == "number":
        values = [] if has_number_dtype(cells) else telling_values(cells, spelling.decimal_mark)
        if found := as_numbers(name, _real_values(values), spelling):
            column = replace(found, reason=DECLARED)
        return replace(column, scale=fit_scale(column.numbers(cells)))
    if kind == "datetime" and not has_date_dtype(cells):
        values = _real_values(factorize(cells)[1])
        if dates := as_dates(name, values, spelling, declared=True):
            return replace(dates, reason=DECLARED)
        raise InputError(
            f"Column {name!r} must hold dates, but no one format reads its values, such as {values[0]!r}. "
            "Convert it with pd.to_datetime."
        )
    return column


def _from_objects(name: Name, cells: Cells) -> Column:
    if not is_ordered(cells) and (column := spelled_column(name, cells, _USUAL)):
        return column
    if len(cells) > LONG and not is_ordered(cells) and (sample := _sample_if_unique(cells)):
        return _as_text(name, cells, sample, len(sample)) or Column(name, "ignore", ROW_IDENTIFIER)
    codes, values = factorize(cells)
    if not all(isinstance(value, Hashable) for value in values):
        return Column(name, "ignore", "lists or dicts")
    if is_ordered(cells):
        return replace(category(name, cells, codes, values), reason="ordered categories")
    if text := _as_text(name, cells, _real_values(values), int((codes >= 0).sum())):
        return text
    if is_unique(len(values), len(cells)):
        return Column(name, "ignore", ROW_IDENTIFIER)
    return category(name, cells, codes, values)


def _sample_if_unique(cells: Cells) -> list[object]:
    """Some of the strings, if they differ in every row. Counting them is far quicker than listing them."""
    sample = spread_sample(cells)
    values = factorize(sample)[1]
    if is_unique(len(values), len(sample)) and all(isinstance(value, str) for value in values):
        with suppress(TypeError):  # a list, which has no hash
            return values if is_unique(len(pd.unique(cells)), len(cells)) else []
    return []


def _real_values(values: Sequence[object]) -> list[object]:
    return [value for value in values if not is_marker(value)]


def _as_text(name: Name, cells: Cells, values: Sequence[object], row_count: int) -> Column | None:
    """Not if they number the rows: in a file sorted by its label, the digits would give that away."""
    if _is_prose(values, row_count):
        return None if is_numbered_phrase(cells) else Column(name, "text", _PROSE)
    if len(values) > _MESSY_SHARE * row_count and not is_id_name(name) and is_messy(values):
        return None if counts_rows(cells) else Column(name, "text", _MESSY)
    return None


def _is_prose(values: Sequence[object], row_count: int) -> bool:
    sample = [value[:200] for value in values[:: len(values) // 200 + 1] if isinstance(value, str)]
    if not sample:
        return False
    words = sum(len(_WORD.findall(text)) for text in sample) / len(sample)
    is_mostly_unique = len(values) > row_count / 2
    return (words >= 2 and is_mostly_unique) or (words >= 5 and len(values) > 100)


def _is_uniform(encoded: Array) -> bool:
    """One value beside missing ones is not uniform: being missing can be the signal."""
    return bool((encoded == encoded[0]).all() or (encoded.dtype.kind == "f" and np.isnan(encoded).all()))


def _dropped_if_uniform(column: Column, encoded: Array) -> Column:
    if not _is_uniform(encoded):
        return column
    is_empty = not column.levels if column.kind == "category" else is_missing(encoded[0])
    return Column(column.name, "ignore", "empty" if is_empty else "constant")
