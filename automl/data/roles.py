"""What the user says about the columns, and the guess at a target when they name none."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from automl.data.column import Kind
from automl.data.frames import Frame, Name, find, listed, row_count
from automl.data.identifiers import ROW_COUNTER, ROW_IDENTIFIER, is_id_name
from automl.data.inference import infer_column
from automl.errors import InputError, unknown


@dataclass(frozen=True)
class Roles:
    """The arguments of `AutoModel` that concern the data. None means "infer it" or "there is none"."""

    target: Name | None = None
    task: str | None = None
    """"binary", "multiclass", "classification", "regression" or "ranking", in any case."""
    metric_task: str | None = None
    """What the metric implies: "binary", "classification", "regression" or "ranking"."""
    metric_name: str | None = None
    positive_label: object = None
    group: Name | None = None
    time: Name | None = None
    weight: Name | None = None
    column_types: Mapping[Any, str] | None = None
    segment: Name | None = None

    @property
    def column_names(self) -> list[Any]:
        """Those that the user mentioned."""
        declared = self.column_types if isinstance(self.column_types, Mapping) else ()
        names = (self.target, self.group, self.time, self.weight, self.segment, *declared)
        return [name for name in names if name is not None]


def declared_kinds(frame: Frame, roles: Roles) -> dict[Name, Kind]:
    """`column_types`, checked against the frame."""
    if roles.column_types is None:
        return {}
    if not isinstance(roles.column_types, Mapping):
        raise InputError(
            f"column_types must be a dict such as {{'zip': 'category'}}, not {roles.column_types!r}."
        )
    known: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
    kinds = {}
    for name, kind in roles.column_types.items():
        if str(kind).lower() not in known:
            raise unknown(f"type for column {name!r}:", kind, known)
        kinds[name if name in frame else find(frame, name, "column in column_types")] = known[
            str(kind).lower()
        ]
    return kinds


def guess_target(frame: Frame) -> tuple[Name, str]:
    """The target among columns that have no other role, and why. A doubtful guess is an error."""
    named = _called(frame, "target", "label")
    if len(named) > 1:
        raise _doubt(f"it could be any of {listed(named)}", named[0])
    if not frame:
        raise InputError("No column is left to be the target. Add one, or pass y.")
    name = named[0] if named else list(frame)[-1]
    if not named and (rivals := [rival for rival in _called(frame, "y", "class") if rival != name]):
        raise _doubt(f"it could be {listed(rivals)} or the last column, {name!r}", rivals[0])

    column = infer_column(name, frame[name], np.arange(row_count(frame)))
    if column.kind == "datetime":
        raise _doubt(f"the likeliest column, {name!r}, holds dates")
    if column.reason in (ROW_COUNTER, ROW_IDENTIFIER) or is_id_name(name):
        raise _doubt(f"the likeliest column, {name!r}, looks like an identifier")
    return name, "going by its name" if named else "the last column"


def _called(frame: Frame, *names: str) -> list[Name]:
    return [name for name in frame if str(name).strip().lower() in names]


def _doubt(reason: str, example: Name = "...") -> InputError:
    return InputError(f"Cannot tell which column is the target: {reason}. Name it, as in target={example!r}.")
