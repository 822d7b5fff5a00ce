"""Settles the task, and turns the target column into class codes or values."""

import math
from collections.abc import Hashable, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from automl.arrays import Array, Ints
from automl.data.dates import has_date_dtype
from automl.data.frames import Cells, Name, factorize, is_missing, is_ordered, listed
from automl.data.levels import level_name, loose_name
from automl.data.numbers import has_number_dtype, is_marker, parse_number, to_floats
from automl.data.roles import Roles
from automl.data.spelled import are_codes
from automl.data.target import Label, Target
from automl.data.task import Task
from automl.errors import InputError, unknown

MAX_CLASSES = 1000
# Whole numbers with more distinct values than this are taken for a quantity.
MAX_GUESSED_CLASSES = 20

_TASKS = ("binary", "multiclass", "classification", "regression", "ranking")
_TASKS_OF_METRIC = {
    None: _TASKS[:4],
    "binary": ("binary", "classification"),
    "classification": _TASKS[:3],
    "regression": ("regression",),
    "ranking": ("binary", "classification", "regression", "ranking"),
}
_POSITIVE_NAMES = ("1", "yes")  # `loose_name` reads true as 1


def has_target(cells: Cells) -> Array:
    """Which rows have a target. "?" and "NA" are missing among numbers, and labels among words."""
    if has_number_dtype(cells):
        return ~np.asarray(pd.isna(cells))
    codes, values = factorize(cells)
    missing = [is_missing(value) for value in values]
    if _are_numbers(values):
        # Beside "1" and "2", "None" is an answer.
        is_answer = "none" if len(values) <= MAX_GUESSED_CLASSES else None
        missing = [is_marker(value) and str(value).lower() != is_answer for value in values]
    return ~np.array([*missing, True])[codes]


def fit_target(name: Name, cells: Cells, roles: Roles) -> tuple[Target, Array]:
    """The target's description and `y`, from cells of which none is missing."""
    if has_date_dtype(cells):
        raise InputError(f"The target {name!r} holds dates. Predict a number instead, such as days elapsed.")
    wanted, asker = _wanted_task(roles)
    if has_number_dtype(cells):
        # The first rows of a quantity show that it is one, without listing a million values.
        values = factorize(cells[:5000])[1]
        values = values if len(values) > MAX_GUESSED_CLASSES else factorize(cells)[1]
    else:
        values = factorize(cells)[1]
    if not all(isinstance(value, Hashable) for value in values):
        raise InputError(f"The target {name!r} must have one value per row, but it has {values[0]!r}.")
    if len(values) < 2:
        raise InputError(
            f"The target {name!r} has only one value, {values[0]!r}, so there is nothing to learn. "
            "It needs at least two classes or values."
        )

    if wanted == "ranking" and roles.group is None and len(values) == 2 and roles.task != "regression":
        wanted = "binary"  # a queue is ordered by probability
    if wanted == "ranking":
        return _fit_relevance(name, cells, values, roles.positive_label, asker)
    if wanted == "regression" or (wanted is None and _is_quantity(cells, values)):
        target, y = Target(name, Task.REGRESSION), _regression_values(name, cells, values, asker)
    else:
        target, y = _fit_classes(name, cells, roles.positive_label, wanted, asker)
    if roles.positive_label is not None and target.task is not Task.BINARY:
        raise InputError(
            f"positive_label={roles.positive_label!r} needs a target of two classes, "
            f"but the task for {name!r} is {target.task}. Leave it out."
        )
    return target, y


def _wanted_task(roles: Roles) -> tuple[str | None, str]:
    """The narrowest task that the user or the metric asks for, and who asks, for messages."""
    metric = f"The metric {roles.metric_name!r}"
    if roles.task is None:
        return roles.metric_task, metric
    task = str(roles.task).lower()
    if task not in _TASKS:
        raise unknown("task", roles.task, _TASKS)
    if task not in _TASKS_OF_METRIC[roles.metric_task]:
        raise InputError(
            f"{metric} is for {roles.metric_task or 'other'} tasks, but task={task!r}. Change one of them."
        )
    if roles.metric_task == "ranking" and task in ("regression", "ranking"):
        return "ranking", metric
    return ("binary", metric) if roles.metric_task in ("binary", "ranking") else (task, f"task={task!r}")


def _fit_relevance(
    name: Name, cells: Cells, values: Sequence[object], positive_label: object, asker: str
) -> tuple[Target, Array]:
    """Numbers as they are, ordered categories by their place, and any other two labels as 0 and 1."""
    if positive_label is None and _are_numbers(values):
        y = _regression_values(name, cells, values, asker)
        if len(values) > 2 or y.min() >= 0:  # -1 and 1 are labels
            return Target(name, Task.REGRESSION), y
    if positive_label is None and is_ordered(cells):
        grades, y = tuple(map(_as_label, cells.categories)), cells.codes
    elif len(values) == 2:
        binary, codes = _fit_classes(name, cells, positive_label, "binary", asker)
        grades, y = binary.labels[:: 1 if binary.positive else -1], codes == binary.positive
    else:
        raise InputError(
            f"{asker} needs numbers or an ordered categorical as the relevance, or two labels of which "
            f"positive_label is the relevant one. But {name!r} has {listed(values, 5)}."
        )
    return Target(name, Task.REGRESSION, grades=grades), y.astype(np.float64)


def _are_numbers(values: Sequence[object]) -> bool:
    return all(parse_number(value) is not None for value in values) and not all(map(is_marker, values))


def _is_quantity(cells: Cells, values: Sequence[object]) -> bool:
    if cells.dtype.kind == "m":
        return True
    if len(values) == 2 or isinstance(cells, pd.Categorical) or not _are_numbers(values):
        return False
    are_many = len(values) > min(MAX_GUESSED_CLASSES, max(3, len(cells) / 2))
    return (are_many and not are_codes(values)) or _has_fractions(values)


def _has_fractions(values: Sequence[object]) -> bool:
    numbers = (parse_number(value) for value in values if not is_marker(value))
    return any(number is not None and number % 1 != 0 for number in numbers)


def _regression_values(name: Name, cells: Cells, values: Sequence[object], asker: str) -> Array:
    for value in values:
        number = parse_number(value)
        if number is None or math.isnan(number):
            raise InputError(
                f"{asker} needs a numeric target, but {name!r} has the value {value!r}. "
                "Correct the value, or choose a classification metric and task."
            )
    y = to_floats(cells, name)
    if infinite := int((~np.isfinite(y)).sum()):
        raise InputError(f"The target {name!r} is infinite in {infinite:,} rows. Correct or blank them.")
    return y


def _fit_classes(
    name: Name, cells: Cells, positive_label: object, wanted: str | None, asker: str
) -> tuple[Target, Ints]:
    codes, values = factorize(cells)
    count = len(values)
    if wanted == "binary" and count > 2:
        raise InputError(
            f"{asker} needs a target of two classes, but {name!r} has {count:,} distinct values: "
            f"{listed(values, 5)}. "
            "Choose another metric or task."
        )
    if count > MAX_CLASSES or (
        count > MAX_GUESSED_CLASSES and (count > 0.9 * len(cells) or _has_fractions(values))
    ):
        subject = f"{asker} needs classes, but the" if wanted else "The"
        raise InputError(
            f"{subject} target {name!r} has {count:,} distinct values in {len(cells):,} rows, such as "
            f"{values[0]!r}. Classes must repeat, and the limit is {MAX_CLASSES:,}. Merge the rare ones, "
            "or, for a quantity, use numbers and a regression metric such as 'rmse'."
        )

    unsorted = [_as_label(value) for value in values]
    order = sorted(range(count), key=lambda code: (isinstance(unsorted[code], str), unsorted[code]))
    labels = tuple(unsorted[code] for code in order)
    y = np.argsort(order).astype(np.int32)[codes]
    places = [cells.categories.get_loc(values[code]) for code in order] if is_ordered(cells) else range(count)
    target = Target(
        name,
        Task.BINARY if count == 2 else Task.MULTICLASS,
        labels,
        _label_dtype(cells, labels),
        positive=_positive_class(labels, y, positive_label) if count == 2 else None,
        ranks=tuple(np.argsort(np.argsort(places)).tolist()),
    )
    return target, y


def _as_label(value: object) -> Label:
    """A value that a model file can hold."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, bool | int | float) else level_name(value)


def _label_dtype(cells: Cells, labels: tuple[Label, ...]) -> str:
    dtype = getattr(cells.dtype, "numpy_dtype", cells.dtype)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return str(dtype)
    if any(isinstance(label, str) for label in labels):
        return str(dtype) if isinstance(cells, np.ndarray) and dtype.kind == "U" else "object"
    return str(np.array(labels).dtype)


def label_position(labels: tuple[Label, ...], chosen: object, what: str) -> int:
    """Of a label in any spelling, such as "1" for 1."""
    if chosen in labels:
        return labels.index(chosen)
    for position, label in enumerate(labels):
        if loose_name(level_name(label)) == loose_name(level_name(chosen)):
            return position
    raise unknown(what, chosen, labels)


def _positive_class(labels: tuple[Label, ...], y: Ints, chosen: object) -> int:
    if chosen is not None:
        return label_position(labels, chosen, "positive_label")
    for position, label in enumerate(labels):
        if loose_name(level_name(label)) in _POSITIVE_NAMES:
            return position
    return 0 if y.mean() > 0.5 else 1
