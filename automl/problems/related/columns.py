"""Finds and reads the columns of a related table."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats
from automl.data.column import Column, Kind
from automl.data.dates import has_date_dtype
from automl.data.files.header import name_key
from automl.data.frames import Cells, Frame, Name, find
from automl.data.identifiers import is_id_name
from automl.data.inference import declare_column, infer_column
from automl.data.numbers import has_number_dtype
from automl.data.spelled import Spelling, spelled_column
from automl.problems.related.coded import Coded, picked
from automl.problems.related.rows import Values


def located(frame: Frame, name: object, what: str) -> Name:
    """The frame's spelling of a name, in any letter case if only one column could be meant."""
    if isinstance(name, str | int) and name in frame:
        return name
    alike = [known for known in frame if name_key(known) == name_key(name)]
    return alike[0] if len(alike) == 1 else find(frame, name, what)


def typed(frame: Frame, kinds: Mapping[Name, Kind]) -> dict[Name, Column]:
    """Each column's kind. Vocabularies are not kept, since every version of the table has its own."""

    def column(name: Name, cells: Cells) -> Column:
        if name in kinds:
            return declare_column(name, cells, kinds[name])
        found = infer_column(name, cells, np.arange(len(cells)), keep_identifier=not is_id_name(name))
        return replace(found, kind="category") if found.kind == "number" and is_id_name(name) else found

    return {name: replace(column(name, cells), levels=()) for name, cells in frame.items()}


def date_column(name: Name, cells: Cells) -> Column | None:
    """If the cells hold dates, even one date in every row."""
    if has_date_dtype(cells):
        return Column(name, "datetime", "dates")
    found = None if has_number_dtype(cells) else spelled_column(name, cells, Spelling())
    return found if found and found.kind == "datetime" else None


def key_column(name: Name, cells: Cells) -> Column:
    """Dates match by their moment, numbers by their value, and all else as it is written."""
    return date_column(name, cells) or Column(name, "number" if has_number_dtype(cells) else "text", "a key")


def read_keys(columns: Iterable[Column], frame: Frame, what: str) -> tuple[Coded, ...]:
    def read(column: Column) -> Coded:
        cells = frame[located(frame, column.name, what)]
        key = Coded.key(column.encode(cells) if column.kind == "datetime" else cells)
        return key.parsed() if column.kind == "number" else key

    return tuple(map(read, columns))


def read_numbers(column: Column, cells: Cells) -> Floats:
    """Dates are seconds. What is infinite is missing."""
    numbers = column.encode(cells) if column.kind == "datetime" else column.numbers(cells).astype(np.float64)
    return np.where(np.isinf(numbers), np.nan, numbers)


def read_moments(column: Column | None, frame: Frame, what: str, zone: str = "") -> Floats | None:
    """Times that have no zone of their own are in `zone`, else in UTC."""
    if column is None:
        return None
    cells = frame[located(frame, column.name, what)]
    seconds = read_numbers(column, cells)
    if not zone or zone_of(cells):
        return seconds
    local = pd.DatetimeIndex(as_dates(seconds))
    return column.encode(local.tz_localize(zone, np.zeros(len(local), bool), "shift_forward"))


def zone_of(cells: Cells) -> str:
    """The time zone's name, or its offset if it has none. Empty without a zone."""
    zone = pd.Series(cells[:0]).dt.tz if has_date_dtype(cells) else None
    if zone is None:
        return ""
    return getattr(zone, "key", None) or pd.Timestamp(0, tz=zone).isoformat()[-6:]


def as_dates(seconds: Floats) -> Array:
    """To the microsecond, which leaves room for a date such as 9999-12-31."""
    ticks = np.round(np.nan_to_num(seconds) * 1e6).astype("datetime64[us]")
    return np.where(np.isnan(seconds), np.datetime64("NaT", "us"), ticks)


def read_values(columns: Iterable[Column], frame: Frame, what: str) -> dict[str, Values]:
    def read(column: Column) -> Values:
        cells = frame[located(frame, column.name, what)]
        return read_numbers(column, cells) if column.kind in ("number", "datetime") else Coded.names(cells)

    return {str(column.name): read(column) for column in columns}


def summable(values: Mapping[str, Values], columns: Iterable[Column]) -> dict[str, Values]:
    """Texts that are to be summarised count by their length."""
    texts = {str(column.name) for column in columns if column.kind == "text"}
    made: dict[str, Values] = {}
    for name, column in values.items():
        if name in texts and isinstance(column, Coded):
            made[f"{name}.length"] = picked(np.array(list(map(len, column.values))), column.codes)
        else:
            made[name] = column
    return made
