"""Writes an Excel sheet in which text stays text."""

import datetime as dt
import math
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from automl.errors import InputError

_SHEET_ROWS = 1_048_575
_SHEET_CHARACTERS = 32_767
_SHEET_DIGITS = 15


def write_sheet(parts: Iterable[Any], stream: BinaryIO) -> None:
    from xlsxwriter import Workbook

    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with Workbook(stream, options) as book:
        sheet = book.add_worksheet()
        for position, row in enumerate(_sheet_rows(parts)):
            for place, value in enumerate(map(_sheet_value, row)):
                # `write` would still take {=A1} for a formula.
                (sheet.write_string if isinstance(value, str) else sheet.write)(position, place, value)


def _sheet_rows(parts: Iterable[Any]) -> Iterator[Iterable[object]]:
    rows = 0
    for position, part in enumerate(parts):
        if (rows := rows + len(part)) > _SHEET_ROWS:
            raise InputError(f"A sheet holds at most {_SHEET_ROWS:,} rows. Write .csv or .parquet.")
        if position == 0:
            yield part.column_names
        yield from zip(*(column.to_pylist() for column in part.columns), strict=True)


def _sheet_value(value: object) -> object:
    """As text, whatever a sheet would round or cannot hold."""
    if isinstance(value, int) and abs(value) >= 10**_SHEET_DIGITS:
        return str(value)
    if value is None or isinstance(value, int | float):
        return value if value is None or math.isfinite(value) else None
    if isinstance(value, dt.date) and getattr(value, "tzinfo", None) is None:
        return value
    if len(str(value)) > _SHEET_CHARACTERS:
        raise InputError(f"A cell holds at most {_SHEET_CHARACTERS:,} characters. Write .csv or .parquet.")
    return str(value)
