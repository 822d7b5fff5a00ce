"""Reads a user's labelled rows as the training rows were read."""

import warnings
from typing import Any

import numpy as np

from automl.arrays import Array
from automl.data import Column, Target, Task
from automl.data.frames import (
    Cells,
    Frame,
    Name,
    as_cells,
    as_frame,
    factorize,
    is_positional,
    listed,
    row_count,
    take,
)
from automl.data.levels import level_name
from automl.data.numbers import to_floats
from automl.data.row_roles import group_codes, query_cells, read_weights
from automl.data.target import Label
from automl.data.target_inference import has_target
from automl.errors import AutoMLWarning, InputError
from automl.predictor.evidence import Withheld
from automl.predictor.result import Result


def _column_called(frame: Frame, name: object) -> Name | None:
    """The frame's own spelling of `name`, if it has such a column."""
    return next((known for known in frame if name is not None and str(known) == str(name)), None)


def read_frame(result: Result, X: Any) -> Frame:
    """Any table or file, with its target if it has one."""
    schema, target = result.predictor.schema, result.predictor.target
    # A matrix that held its own target in training has that one column more than the schema.
    if isinstance(target.name, int) and is_positional(X) and len(frame := as_frame(X)) == len(schema) + 1:
        return frame
    return schema.read(X, target.name)


def holds_labels(frame: Frame, target: Target) -> bool:
    name = _column_called(frame, target.name)
    return name is not None and bool(has_target(frame[name]).any())


def labelled_rows(result: Result, frame: Frame, y: Any = None) -> Withheld:
    """The rows that have a target and a weight above zero, with the delivered ensemble."""
    predictor, target = result.predictor, result.predictor.target
    if not row_count(frame):
        raise InputError("The data has no rows, so there is nothing to score.")
    cells = _target_cells(frame, y, target)
    labelled = has_target(cells)
    if not labelled.any():
        raise InputError(f"The target {target.name!r} is missing in every row.")
    if missing := int((~labelled).sum()):
        _warn(f"Left out {missing:,} of {len(cells):,} rows where the target {target.name!r} is missing.")
    weight_name = result.arguments.get("weight")
    weight = read_weights(frame, _column_called(frame, weight_name), None, labelled)
    if weight is None and weight_name is not None:
        _warn(f"The data lacks the weight column {weight_name!r}, so every row counts alike.")
    rows = np.flatnonzero(labelled if weight is None else labelled & (weight > 0))
    truth = _encoded(result, take(cells, rows))
    table = predictor.schema.encode_rows(frame, rows)
    queries = None
    if result.evidence.queries is not None:
        queries, _ = group_codes(take(query_cells(frame, result.arguments["group"]), rows))
    return Withheld(predictor.ensemble, table, truth, None if weight is None else weight[rows], queries)


def _target_cells(frame: Frame, y: Any, target: Target) -> Cells:
    if y is None:
        if (name := _column_called(frame, target.name)) is None:
            raise InputError(f"The data lacks the target column {target.name!r}. Add it, or pass y.")
        return frame[name]
    cells = as_cells(y, "y")
    if len(cells) != row_count(frame):
        raise InputError(f"y has {len(cells):,} values, but the data has {row_count(frame):,} rows.")
    return cells


def _encoded(result: Result, cells: Cells) -> Array:
    """Class codes, or values on the model's scale."""
    target, objective = result.predictor.target, result.predictor.objective
    if target.task is Task.REGRESSION and not target.grades:
        values = to_floats(cells, target.name)
        if infinite := int((~np.isfinite(values)).sum()):
            raise InputError(f"The target {target.name!r} is infinite in {infinite:,} rows.")
        if objective.log_scale and (values < 0).any():
            raise InputError(f"Metric {result.metric!r} cannot score the negative values in {target.name!r}.")
        return objective.to_model_scale(values)
    labels = target.grades or target.labels
    codes = _class_codes(target.name, labels, cells)
    if (codes < 0).any():
        raise InputError(
            f"The target {target.name!r} has {listed(factorize(cells[codes < 0])[1])}, which training never "
            f"had. The model's classes are {listed(labels)}. Correct or drop those rows."
        )
    return codes.astype(np.float64) if target.grades else codes


def _class_codes(name: Name, labels: tuple[Label, ...], cells: Cells) -> Array:
    """Negative for a label that is not a class. Labels match as a category's levels do: 1, 1.0 and "1"."""
    codes = Column(name, "category", "", tuple(map(level_name, labels))).encode(cells) - 1
    return np.where(codes < len(labels), codes, -1)


def _warn(message: str) -> None:
    warnings.warn(message, AutoMLWarning, stacklevel=5)
