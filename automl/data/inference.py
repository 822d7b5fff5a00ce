"""Decides what kind of column some cells are."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from automl.arrays import Array, Ints
from automl.data.column import Column, Kind
from automl.data.dates import find_format, has_date_dtype
from automl.data.frames import Cells, Name, factorize, is_missing, is_ordered
from automl.data.identifiers import ROW_IDENTIFIER, is_unique, numeric_identifier
from automl.data.levels import sorted_levels
from automl.data.numbers import has_number_dtype, is_marker, parse_number, to_numbers
from automl.data.scaling import fit_scale, spread_sample
from automl.errors import InputError

DECLARED = "set by column_types"

_ZERO_PADDED = re.compile(r"0\d+")
# Chinese, Japanese and Thai put no spaces between words, so there each character counts.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]|(?<!\S)\S*?[^\W\d_][^\s\u3040-\u9fff]*")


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
        return _dropped_if_uniform(column, column.encode(cells))

    numbers = to_numbers(cells, name, column.decimal_mark, column.markers)
    if not keep_identifier and (reason := numeric_identifier(name, numbers, rows)):
        return Column(name, "ignore", reason)
    column = replace(column, scale=fit_scale(numbers))
    # Nearly every column shows two values in a sample, which saves a pass over all of it.
    if not _is_uniform(column.scale.apply(spread_sample(numbers))):
        return column
    return _dropped_if_uniform(column, column.scale.apply(numbers))


def declare_column(name: Name, cells: Cells, kind: Kind) -> Column:
    """Learn what is needed to read `cells` as the `kind` that the user chose."""
    column = Column(name, kind, DECLARED)
    if kind == "category":
        return replace(column, levels=sorted_levels(cells, factorize(cells)[1]))
    if kind == "number":
        if not has_number_dtype(cells) and (found := _as_numbers(name, _real_values(cells))):
            column = replace(found, reason=DECLARED)
        return replace(column, scale=fit_scale(to_numbers(cells, name, column.decimal_mark, column.markers)))
    if kind == "datetime" and not has_date_dtype(cells):
        values = _real_values(cells)
        if dates := _as_dates(name, values, declared=True):
            return replace(dates, reason=DECLARED)
        raise InputError(
            f"Column {name!r} must hold dates, but no one format reads its values, such as {values[0]!r}. "
            "Convert it with pd.to_datetime."
        )
    return column


def _from_objects(name: Name, cells: Cells) -> Column:
    codes, values = factorize(cells)
    if not all(isinstance(value, Hashable) for value in values):
        return Column(name, "ignore", "lists or dicts")
    if is_ordered(cells):
        return Column(name, "category", "ordered categories", sorted_levels(cells, values))
    real = [value for value in values if not is_marker(value)]
    if real and not _are_codes(real):
        column = _as_numbers(name, real) or _as_dates(name, real, declared=False)
        if column and not _markers_are_answers(real, values):
            return column
    if _is_prose(real, int((codes >= 0).sum())):
        return Column(name, "text", "varied strings of several words")
    if is_unique(len(values), len(cells)):
        return Column(name, "ignore", ROW_IDENTIFIER)
    levels = sorted_levels(cells, values)
    return Column(name, "category", f"{len(levels):,} distinct values", levels)


def _real_values(cells: Cells) -> list[object]:
    return [value for value in factorize(cells)[1] if not is_marker(value)]


def _allowed_strays(values: Sequence[object]) -> int:
    """A few words such as "refused" among many different numbers or dates do not change their kind."""
    return min(len(values) // 20, 20)


def _as_numbers(name: Name, values: Sequence[object]) -> Column | None:
    allowed = _allowed_strays(values)
    for decimal_mark in ".,":
        strays = []
        for value in values:
            if parse_number(value, decimal_mark) is None:
                strays.append(value)
                if len(strays) > allowed:
                    break
        else:
            markers = tuple(sorted(map(str, strays)))
            return Column(
                name, "number", _reason("numbers", markers), decimal_mark=decimal_mark, markers=markers
            )
    return None


def _as_dates(name: Name, values: Sequence[object], *, declared: bool) -> Column | None:
    found = find_format(values, name, declared=declared, allowed_strays=_allowed_strays(values))
    if found is None:
        return None
    markers = tuple(sorted(map(str, found[1])))
    return Column(name, "datetime", _reason("dates", markers), date_format=found[0], markers=markers)


def _reason(contents: str, markers: tuple[str, ...]) -> str:
    return f"{contents}, with {', '.join(map(repr, markers))} as missing" if markers else contents


def _are_codes(values: Sequence[object]) -> bool:
    """Nobody writes a quantity as 02134."""
    return any(isinstance(value, str) and _ZERO_PADDED.fullmatch(value) for value in values)


def _markers_are_answers(real: Sequence[object], values: Sequence[object]) -> bool:
    """Among "1", "2", "None" and "NA" the words are two answers, which being missing would merge."""
    if len(real) > 10 or not all(isinstance(value, str) and value.isdigit() for value in real):
        return False
    words = {str(value).lower() for value in values if is_marker(value) and not is_missing(value)}
    return "none" in words and len(words) > 1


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
