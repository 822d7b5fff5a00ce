"""Reads the weight, group and time of each row."""

from typing import Any

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.data.column import Kind
from automl.data.dates import has_date_dtype
from automl.data.frames import Cells, Frame, Name, as_cells, factorize, find
from automl.data.inference import declare_column
from automl.data.levels import level_name
from automl.data.numbers import has_number_dtype, parse_number, to_floats
from automl.errors import InputError


def read_weights(frame: Frame, name: Name | None, sample_weight: Any, labelled: Array) -> Floats | None:
    """A weight for every row of the frame. Only those of `labelled` rows are checked."""
    if name is not None and sample_weight is not None:
        raise InputError(f"Both weight={name!r} and sample_weight were given. Pass only one.")
    if name is not None:
        cells = frame[name]
    elif sample_weight is not None:
        name, cells = "sample_weight", as_cells(sample_weight, "sample_weight")
    else:
        return None
    if len(cells) != len(labelled):
        raise InputError(f"sample_weight has {len(cells):,} values, but the data has {len(labelled):,} rows.")
    weights = to_floats(cells, name)
    invalid = np.flatnonzero(labelled & ~(np.isfinite(weights) & (weights >= 0)))
    if len(invalid):
        raise InputError(
            f"The weights in {name!r} must be finite and not negative, but row {invalid[0]} has "
            f"{weights[invalid[0]]}. A weight of 0 leaves a row out."
        )
    if not weights[labelled].any():
        raise InputError(f"The weights in {name!r} are all zero, which leaves no rows to learn from.")
    return weights


def group_codes(cells: Cells) -> tuple[Ints, Array]:
    """Dense codes in order of first appearance, and which rows have no group: each is a group of its own."""
    codes, values = factorize(cells)
    # Going by name makes one group of 7 and "7".
    merged, _ = factorize(np.array([*(level_name(value) or None for value in values), None], dtype=object))
    groups = merged[codes].astype(np.int32)
    missing = groups < 0
    groups[missing] = groups.max(initial=-1) + 1 + np.arange(missing.sum())
    return groups, missing


def query_cells(frame: Frame, name: Name) -> Cells:
    """Of new rows."""
    if str(name) not in map(str, frame):
        raise InputError(f"The data lacks the column {name!r}, which says what query each row is in. Add it.")
    return frame[find(frame, name, "group column")]


def read_groups(name: Name, cells: Cells) -> Ints:
    """Of training rows."""
    groups, missing = group_codes(cells)
    if missing.all():
        raise InputError(f"The group column {name!r} is empty. Fill it in, or leave out group=.")
    if groups.max() == 0:
        raise InputError(f"The group column {name!r} has only one group, and validation needs at least two.")
    return groups


def read_times(name: Name, cells: Cells, declared: Kind | None) -> tuple[Floats, bool]:
    """The time of each row, and whether those are dates."""
    is_date = declared == "datetime" or has_date_dtype(cells) or not _holds_numbers(cells)
    times = declare_column(name, cells, "datetime").encode(cells) if is_date else to_floats(cells, name)
    if missing := int((~np.isfinite(times)).sum()):
        raise InputError(
            f"The time column {name!r} is missing in {missing:,} of {len(times):,} rows. "
            "Fill those in or drop them."
        )
    return times, is_date


def _holds_numbers(cells: Cells) -> bool:
    return has_number_dtype(cells) or all(parse_number(value) is not None for value in factorize(cells)[1])
