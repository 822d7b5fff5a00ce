"""Finds and reads the columns of a related table."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from automl.arrays import Floats
from automl.data.column import Column, Kind
from automl.data.files.header import name_key
from automl.data.frames import Cells, Frame, Name, find
from automl.data.identifiers import is_id_name
from automl.data.inference import declare_column, infer_column
from automl.data.numbers import has_number_dtype
from automl.problems.related.coded import Coded, picked
from automl.problems.related.rows import Values


def located(frame: Frame, name: object, what: str) -> Name:
    """The frame's spelling of a name, in any letter case if only one column could be meant."""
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


def key_column(name: Name, cells: Cells) -> Column:
    """Dates match by their moment, and all else as it is written."""
    if cells.dtype.kind == "M":
        return Column(name, "datetime", "dates")
    if not has_number_dtype(cells) and (found := typed({name: cells}, {})[name]).kind == "datetime":
        return found
    return Column(name, "ignore", "a key")


def read_keys(columns: Iterable[Column], frame: Frame, what: str) -> tuple[Coded, ...]:
    cells = ((column, frame[located(frame, column.name, what)]) for column in columns)
    return tuple(Coded.key(column.encode(c) if column.kind == "datetime" else c) for column, c in cells)


def read_numbers(column: Column, cells: Cells) -> Floats:
    """Dates are seconds. What is infinite is missing."""
    numbers = column.encode(cells) if column.kind == "datetime" else column.numbers(cells).astype(np.float64)
    return np.where(np.isinf(numbers), np.nan, numbers)


def read_moments(column: Column | None, frame: Frame, what: str) -> Floats | None:
    return None if column is None else read_numbers(column, frame[located(frame, column.name, what)])


def read_values(columns: Iterable[Column], frame: Frame, what: str, *, summarised: bool) -> dict[str, Values]:
    """Texts that are to be summarised count by their length."""
    values: dict[str, Values] = {}
    for column in columns:
        name, cells = str(column.name), frame[located(frame, column.name, what)]
        if column.kind in ("number", "datetime"):
            values[name] = read_numbers(column, cells)
        elif column.kind == "text" and summarised:
            texts = Coded.names(cells)
            values[f"{name}.length"] = picked(np.array(list(map(len, texts.values))), texts.codes)
        else:
            values[name] = Coded.names(cells)
    return values
