"""From the user's arguments to everything that the search needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data.checks import (
    give_away_warning,
    near_duplicate_warning,
    repeating_identifier_warning,
    serial_date_warning,
    stray_value_warning,
)
from automl.data.column import Column, Kind
from automl.data.files.reading import Reading
from automl.data.files.table_file import as_file
from automl.data.frames import Cells, Frame, Name, as_cells, as_frame, find, row_count, take
from automl.data.identifiers import ROW_COUNTER
from automl.data.inference import declare_column, infer_column
from automl.data.key_search import find_keys, pair_note, small_segments_warning
from automl.data.roles import Roles, declared_kinds, guess_target
from automl.data.row_roles import read_groups, read_times, read_weights
from automl.data.schema import Schema
from automl.data.table import Table
from automl.data.target import Target
from automl.data.target_inference import fit_target, has_target
from automl.data.task import Task
from automl.errors import InputError
from automl.storable import storable

_LISTED_COLUMNS = 10


@storable("dataset")
@dataclass(frozen=True)
class Dataset:
    """The rows that have a target and a weight above zero, typed."""

    table: Table
    y: Array
    """int32 positions in `target.classes`, or float64 values."""
    weight: Floats | None
    groups: Ints | None
    """Dense int32 codes."""
    times: Floats | None
    """Seconds since 1970 if `time_is_date`, else the time column's own numbers."""
    time_is_date: bool
    schema: Schema
    target: Target
    kept_rows: Ints
    """Each row's position in the user's frame."""
    frame_rows: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    streamed_rows: int = 0
    """Those of a streamed file. The user's frame is then a sample of it."""


# Given the features, the target's name and the declared kinds, it returns more of the first and the last.
Extend = Callable[[Frame, Name, dict[Name, Kind]], tuple[Frame, dict[Name, Kind]]]


def prepare(
    X: Any,
    y: Any,
    roles: Roles,
    sample_weight: Any = None,
    *,
    reading: Reading | None = None,
    extend: Extend | None = None,
) -> Dataset:
    """Check and type the training data. Says nothing itself: see `Dataset.notes` and `Dataset.warnings`."""
    if not reading and (file := as_file(X)):
        reading = Reading(file, roles.column_names)
    frame = reading.whole() if reading else as_frame(X)
    frame_rows = row_count(frame)
    if not frame_rows:
        raise InputError("The data has no rows or no columns, so there is nothing to learn from.")
    (group, time, weight), role_of = _role_columns(frame, roles)
    kinds = declared_kinds(frame, roles)
    name, labels, guess = _find_target(frame, y, roles, role_of, kinds)
    spelled: dict[Name, Column] = {}
    if reading:
        as_written: dict[Name, Kind] = {} if group is None else {group: "ignore"}
        frame, spelled = reading.typed(frame, kinds | as_written, name if y is None else None)
        labels = frame[name] if y is None else labels
    features = {key: cells for key, cells in frame.items() if y is not None or key != name}

    labelled = has_target(labels)
    if not labelled.any():
        raise InputError(f"The target {name!r} is missing in every row.")
    weights = read_weights(frame, weight, sample_weight, labelled)
    rows = np.flatnonzero(labelled if weights is None else labelled & (weights > 0))
    target, encoded_y = fit_target(name, take(labels, rows), roles)
    groups = None if group is None else read_groups(group, take(frame[group], rows))
    times, time_is_date = (
        (None, False) if time is None else read_times(time, take(frame[time], rows), kinds.get(time))
    )
    positions = rows if not reading or reading.positions is None else reading.positions[rows]
    if extend:
        features, kinds = extend(features, name, kinds)
    schema = _fit_schema(features, rows, positions, kinds, role_of)
    schema = Schema(tuple(_with_spelling(column, spelled.get(column.name)) for column in schema))
    table = schema.encode_rows(features, rows)
    segment = None if roles.segment is None else find(frame, roles.segment, "segment column")
    keys = find_keys(table, schema, encoded_y, target.task, segment)
    table, schema = replace(table, keys=keys), replace(schema, keys=keys)

    unlabelled = frame_rows - int(labelled.sum())
    weightless = frame_rows - unlabelled - len(rows)
    notes = (
        *(reading.source.notes if reading else ()),
        guess and f"Target: {name!r}, {guess}. Pass target= or --target to choose another.",
        "Task: ranking." if roles.metric_task == "ranking" else _task_note(target),
        _dropped_note(schema, {*kinds, *role_of}),
        pair_note(keys),
        weightless and f"Left out {_rows(weightless)} of weight zero.",
    )
    warnings = (
        *(reading.source.warnings if reading else ()),
        small_segments_warning(table),
        stray_value_warning(schema),
        serial_date_warning(table, schema),
        near_duplicate_warning(schema, target),
        unlabelled
        and f"Left out {_rows(unlabelled)} of {frame_rows:,} where the target {name!r} is missing.",
        give_away_warning(table, schema, encoded_y, target.task, time),
        group is None and time is None and repeating_identifier_warning(table, schema),
    )
    return Dataset(
        table=table,
        y=encoded_y,
        weight=None if weights is None else weights[rows],
        groups=groups,
        times=times,
        time_is_date=time_is_date,
        schema=schema,
        target=target,
        kept_rows=rows,
        frame_rows=frame_rows,
        notes=tuple(note for note in notes if isinstance(note, str)),
        warnings=tuple(warning for warning in warnings if isinstance(warning, str)),
    )


def target_name(frame: Frame, roles: Roles) -> Name:
    """Which column `prepare` takes for the target. It checks the other names too."""
    return _find_target(frame, None, roles, _role_columns(frame, roles)[1], declared_kinds(frame, roles))[0]


def _role_columns(frame: Frame, roles: Roles) -> tuple[list[Name | None], dict[Name, str]]:
    """The group, time and weight columns, and the role of each that there is."""
    group, time, weight = (
        None if name is None else find(frame, name, f"{role} column")
        for role, name in (("group", roles.group), ("time", roles.time), ("weight", roles.weight))
    )
    named = (("time", time), ("group", group), ("weight", weight))
    return [group, time, weight], {name: role for role, name in named if name is not None}


def _find_target(
    frame: Frame, y: Any, roles: Roles, role_of: dict[Name, str], kinds: dict[Name, Kind]
) -> tuple[Name, Cells, str | None]:
    """The target's name and cells, and the grounds for it if it is a guess."""
    if y is not None:
        if isinstance(y, str):
            raise InputError(f"y must hold one value per row. To name a column, pass target={y!r}.")
        if roles.target is not None and str(roles.target) in map(str, frame):
            raise InputError(f"Both y and the column target={roles.target!r} were given. Pass only one.")
        cells = as_cells(y, "y")
        if len(cells) != row_count(frame):
            raise InputError(f"y has {len(cells):,} values, but the data has {row_count(frame):,} rows.")
        label = roles.target if roles.target is not None else getattr(y, "name", None)
        return "y" if label is None else str(label), cells, None
    if roles.target is None:
        free = {
            key: cells for key, cells in frame.items() if key not in role_of and kinds.get(key) != "ignore"
        }
        name, grounds = guess_target(free)
        return name, frame[name], grounds
    name = find(frame, roles.target, "target column")
    if name in role_of:
        raise InputError(f"Column {name!r} cannot be both the target and the {role_of[name]} column.")
    return name, frame[name], None


def _fit_schema(
    frame: Frame, rows: Ints, positions: Ints, kinds: dict[Name, Kind], role_of: dict[Name, str]
) -> Schema:
    """`positions` are those of the `rows` in the user's table, by which a row counter shows."""

    def fit(name: Name, *, keep_identifier: bool) -> Column:
        if role_of.get(name) in ("group", "weight"):
            return Column(name, "ignore", f"the {role_of[name]} column")
        if name in kinds:
            return declare_column(name, take(frame[name], rows), kinds[name])
        return infer_column(name, take(frame[name], rows), positions, keep_identifier=keep_identifier)

    columns = [fit(name, keep_identifier=role_of.get(name) == "time") for name in frame]
    if all(column.kind == "ignore" for column in columns):
        # With nothing else to go on, a counter is the x of a curve.
        columns = [
            fit(old.name, keep_identifier=True) if old.reason == ROW_COUNTER else old for old in columns
        ]
    schema = Schema(tuple(columns))
    if len(schema.dropped) == len(schema):
        found = _with_reasons(schema.dropped) or "there is only the target"
        raise InputError(f"No usable column is left to learn from: {found}. Add some, or set column_types.")
    return schema


def _with_spelling(column: Column, spelled: Column | None) -> Column:
    """A column that was converted on reading remembers how the file wrote it."""
    return replace(spelled, scale=column.scale) if spelled and spelled.kind == column.kind else column


def _task_note(target: Target) -> str:
    if target.task is Task.REGRESSION:
        return "Task: regression."
    classes = "" if target.task is Task.BINARY else f", {len(target.labels):,} classes"
    return f"Task: {target.task} classification{classes}."


def _dropped_note(schema: Schema, chosen_by_user: set[Name]) -> str | None:
    dropped = {name: reason for name, reason in schema.dropped.items() if name not in chosen_by_user}
    return f"Dropped {_with_reasons(dropped)}." if dropped else None


def _with_reasons(reasons: dict[Name, str]) -> str:
    shown = ", ".join(f"{name!r} ({reason})" for name, reason in list(reasons.items())[:_LISTED_COLUMNS])
    return shown + (f" and {len(reasons) - _LISTED_COLUMNS:,} more" if len(reasons) > _LISTED_COLUMNS else "")


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
