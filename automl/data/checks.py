"""Cheap checks for data that would make the validation score a lie."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

import numpy as np
import pandas as pd

from automl.arrays import Array, Floats, Ints
from automl.data.column import Kind
from automl.data.frames import Name, listed
from automl.data.identifiers import is_date_name, is_entity_name, is_id_name
from automl.data.levels import loose_name
from automl.data.pair_search import is_item
from automl.data.schema import Schema
from automl.data.table import MISSING_CODE, Table
from automl.data.target import Target
from automl.data.task import Task

_SAMPLE_ROWS = 2000
_MIN_ROWS = 30
_MIN_MINORITY_ROWS = 5
_MIN_GROUPS = 10
_MAX_TYPED_LEVELS = 1000
_SERIAL_OF_1970, _SERIAL_OF_2050 = 25_569, 54_789
# The share of a guess's error below which one column counts as giving the target away.
_CLASSIFICATION_ERROR = 0.05
_REGRESSION_ERROR = 0.0005


def give_away_warning(table: Table, schema: Schema, y: Array, task: Task, time: Name | None) -> str | None:
    """Names the columns that predict the target almost perfectly on their own."""
    is_regression = task is Task.REGRESSION
    rows = _sample_rows(y, by_class=not is_regression)
    # Ranks keep a few huge values from deciding the matter.
    sampled = pd.Series(y[rows]).rank().to_numpy() if is_regression else y[rows]
    commonest = np.unique(sampled, return_counts=True)[1].max()
    if len(rows) < _MIN_ROWS or len(rows) - commonest < _MIN_MINORITY_ROWS:
        return None

    best = _neighbour_error(np.sort(sampled), is_regression)
    guess = _neighbour_error(sampled, is_regression)
    limit = best + (guess - best) * (_REGRESSION_ERROR if is_regression else _CLASSIFICATION_ERROR)
    blocks: dict[Kind, Array] = {**_blocks(table), "text": table.texts}
    names = [
        column.name
        for kind, block in blocks.items()
        for column, values in zip(schema.of_kind(kind), block[rows].T, strict=True)
        if column.name != time and _neighbour_error(sampled[np.argsort(values)], is_regression) < limit
    ]
    if not names:
        return None
    subject = f"Column {names[0]!r} gives" if len(names) == 1 else f"Columns {listed(names)} each give"
    return (
        f"{subject} the target away, predicting it almost perfectly alone. If that is not known "
        f"at prediction time, leave it out with column_types={{{names[0]!r}: 'ignore'}}."
    )


def repeating_identifier_warning(table: Table, schema: Schema) -> str | None:
    """Suggests `group=` for the one column that looks most like an entity with several rows.

    A named segment is meant to repeat, and so are users who meet what is plainly a catalogue of items.
    Values alone cannot tell those from patients who meet doctors.
    """
    keys = table.keys
    expected = {key.name for key in keys.segments[: keys.segment_is_named]}
    if keys.pair and is_item(keys.pair[1]):
        expected |= {key.name for key in keys.pair}
    candidates = [
        (column.name, values)
        for kind, block in _blocks(table).items()
        for column, values in zip(schema.of_kind(kind), block.T, strict=True)
        if kind != "datetime"
        and column.name not in expected
        and (is_entity_name(column.name) or is_id_name(column.name))
    ]
    for name, values in sorted(candidates, key=lambda candidate: not is_entity_name(candidate[0])):
        present = values[~np.isnan(values) if values.dtype.kind == "f" else values != MISSING_CODE]
        count = len(pd.unique(present))
        if _MIN_GROUPS <= count <= len(present) / 1.5 and (present % 1 == 0).all():
            return (
                f"Column {name!r} looks like an identifier that repeats ({count:,} values in "
                f"{len(present):,} rows). If the model is to predict for new ones, pass group={name!r}; "
                "otherwise its score will be too good."
            )
    return None


def stray_value_warning(schema: Schema) -> str | None:
    """A word among numbers is plainly missing, but "about 12" was meant as a value."""
    strays = [
        (column.name, marker) for column in schema for marker in column.markers if re.search(r"\d", marker)
    ]
    if not strays:
        return None
    name, value = strays[0]
    more = f", and so are {len(strays) - 1:,} more values: see the schema" if len(strays) > 1 else ""
    return f"In column {name!r}, {value!r} cannot be read and is taken as missing{more}."


def serial_date_warning(table: Table, schema: Schema) -> str | None:
    """A spreadsheet that loses a date's format saves the days since 1900."""
    for column, values in zip(schema.of_kind("number"), table.numbers[:_SAMPLE_ROWS].T, strict=True):
        days = values[~np.isnan(values)] if is_date_name(column.name) else values[:0]
        if len(days) and days.min() >= _SERIAL_OF_1970 and days.max() <= _SERIAL_OF_2050:
            return (
                f"Column {column.name!r} seems to hold a spreadsheet's day numbers, such as {days[0]:.0f}, "
                "and is read as numbers. If they are dates, format them as dates and save again."
            )
    return None


def near_duplicate_warning(schema: Schema, target: Target) -> str | None:
    levels = {column.name: column.levels for column in schema if len(column.levels) <= _MAX_TYPED_LEVELS}
    return two_spellings_warning({target.name: target.labels, **levels})


def two_spellings_warning(vocabularies: Mapping[Name, Iterable[object]]) -> str | None:
    """Names one pair of a column's values that look like one word typed in two ways."""
    for name, values in vocabularies.items():
        levels = (value for value in islice(values, _MAX_TYPED_LEVELS) if isinstance(value, str))
        seen: dict[str, str] = {}
        # In single letters and in codes, case often has a meaning.
        for level in (level for level in levels if len(level) > 1 and not re.search(r"\d", level)):
            if (twin := seen.setdefault(loose_name(level), level)) != level:
                return f"Column {name!r} has both {twin!r} and {level!r}. They count as different values."
    return None


def _blocks(table: Table) -> dict[Kind, Array]:
    return {"number": table.numbers, "category": table.categories, "datetime": table.times}


def _sample_rows(y: Array, *, by_class: bool) -> Ints:
    """Rows in random order, so that ties in a column say nothing. Rare classes keep their rows."""
    generator = np.random.default_rng(0)
    if not by_class:
        return generator.choice(len(y), min(len(y), _SAMPLE_ROWS), replace=False)
    counts = np.bincount(y)
    chances = max(_SAMPLE_ROWS / len(counts), 10) / counts
    return generator.permutation(np.flatnonzero(generator.random(len(y)) < chances[y]))


def _neighbour_error(y: Floats | Ints, is_regression: bool) -> float:
    """The error of predicting each row by the one before: leave-one-out, when sorted by a column."""
    steps = np.diff(y)
    return float(np.square(steps).sum() if is_regression else np.count_nonzero(steps))
