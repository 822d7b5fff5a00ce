"""Converts a file's text to numbers and dates, so that the rest of the data layer meets no dialect."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats
from automl.data.column import Column, Kind
from automl.data.dates import as_asked, find_format, in_order, to_seconds
from automl.data.frames import Cells, Name, factorize
from automl.data.inference import declare_column
from automl.data.numbers import is_marker
from automl.data.spelled import Spelling, spelled_column
from automl.data.strings import as_strings, first_values, matching, may_hold
from automl.errors import InputError


def is_text(cells: Cells) -> bool:
    """Whether some of the cells may be strings."""
    return cells.dtype == object or as_strings(cells) is not None


def describe(name: Name, cells: Cells, spelling: Spelling, declared: Kind | None) -> Column | None:
    """How the text spells its numbers or dates. None if it holds neither."""
    found = (
        declare_column(name, cells, declared, spelling) if declared else spelled_column(name, cells, spelling)
    )
    if found is None or found.kind != "number":
        return found
    return replace(found, marks="".join(m for m in ".," if _holds(cells, m)))


def converted(column: Column, cells: Cells) -> Cells:
    """In the dtype that the text suggests: booleans, integers, floats or dates."""
    if column.kind == "datetime":
        return _as_dates(to_seconds(cells, column.name, column.date_format, column.markers))
    numbers = column.numbers(cells)
    missing = pd.isna(numbers)
    if numbers.dtype == object or column.decimal_mark in column.marks or missing.all():
        return numbers
    filled = np.where(missing, 0, numbers)
    if not (np.abs(filled) < 2**63).all() or (filled != np.floor(filled)).any():
        return numbers
    first = cells[int(np.argmin(missing))]
    if str(first).lower() in ("true", "false") and np.isin(filled, (0, 1)).all():
        return pd.arrays.BooleanArray(filled == 1, missing) if missing.any() else filled == 1
    whole = filled.astype(np.int64)
    return pd.arrays.IntegerArray(whole, missing) if missing.any() else whole


def converted_labels(column: Column, cells: Cells) -> Cells:
    """Unlike a feature, a target has no stray words: they are classes, or else an error."""
    if column.kind != "number" or (column.markers and not column.marks):
        return cells
    numbers = converted(replace(column, markers=()), cells)
    words = factorize(cells[np.flatnonzero(pd.isna(numbers))])[1]
    return cells if not column.marks and "none" in (str(word).lower() for word in words) else numbers


def converted_as_fitted(column: Column, cells: Cells, spelling: Spelling) -> Array:
    """As the fitted column's kind, in whatever spelling this file has."""
    if column.kind == "number":
        return replace(column, decimal_mark=spelling.decimal_mark).numbers(cells)
    name, markers = column.name, column.markers
    if fitted_format := in_order(as_asked(column.date_format, spelling.asked_day_first), spelling.day_first):
        with suppress(InputError):
            return _as_dates(to_seconds(cells, name, fitted_format, markers))
    values = [value for value in factorize(cells)[1] if not (is_marker(value) or str(value) in markers)]
    # If no format reads them all, the first value's format shows which one is at fault.
    formats = (
        find_format(
            some, name, declared=False, day_first=spelling.day_first, asked_day_first=spelling.asked_day_first
        )
        for some in (values, values[:1])
    )
    day_format = next((found[0] for found in formats if found), column.date_format)
    return _as_dates(to_seconds(cells, name, day_format, markers))


def _holds(cells: Cells, mark: str) -> bool:
    if (strings := as_strings(cells)) is None:
        return any(isinstance(cell, str) and mark in cell for cell in cells)
    if any(mark in text and not is_marker(text) for text in first_values(strings).to_pylist()):
        return True
    return may_hold(strings, mark) and len(matching(strings, rf"\{mark}\d")) > 0


def _as_dates(seconds: Floats) -> Array:
    missing = np.isnan(seconds)
    whole, fraction = np.divmod(np.where(missing, 0, seconds), 1)
    dates = (whole.astype(np.int64) * 10**6 + np.round(fraction * 1e6).astype(np.int64)).view("M8[us]")
    dates[missing] = np.datetime64("NaT")
    return dates
