"""Tables indexed by category codes, hashed keys or intervals, concatenated over calls."""

from collections.abc import Sequence

import numpy as np

from automl.arrays import Array, Floats, Ints
from automl.graph.columns import Columns, merged
from automl.graph.plan import Call, Plan
from automl.graph.tensors import Tensor
from automl.graph.trees import intervals


def looked_up(codes: Columns, offsets: Ints, table: Array) -> Columns:
    """`table[codes + offsets]` in float32: all of the first column's values, then the next one's."""
    return merged(_looked_up, [codes], (offsets, table), len(codes) * table.shape[1], (table.shape[1],))


def _looked_up(plan: Plan, calls: list[Call], _width: int) -> Ints:
    offsets, tables = zip(*(call.state for call in calls), strict=True)
    starts = np.cumsum([0, *map(len, tables)])
    shifts = np.concatenate([offset + start for offset, start in zip(offsets, starts, strict=False)])
    codes = plan.gathered(np.concatenate([call.inputs[0] for call in calls]), np.int64)
    return _rows_as_columns(plan, np.concatenate(tables), codes + shifts[:, None], len(shifts))


def hash_looked_up(terms: Sequence[Columns], multipliers: Ints, keys: Ints, table: Array) -> Columns:
    """As `looked_up`, by the wrapping sum of terms times multipliers, plus the last multiplier.

    A key that is not among `keys` gives zeros.
    """
    count, width = len(terms[0]), table.shape[1]
    return merged(_hash_looked_up, terms, (multipliers, keys, table), count * width, (len(terms), width))


def _hash_looked_up(plan: Plan, calls: list[Call], n_terms: int, width: int) -> Ints:
    multipliers, keys, tables = zip(*(call.state for call in calls), strict=True)
    # Each call's keys are shifted by its own random amount, so that one map can hold them all.
    salts = np.random.default_rng(1).integers(2**63, size=len(calls))
    shifts = np.concatenate([part[-1] + salt for part, salt in zip(multipliers, salts, strict=True)])
    hashed = plan.graph.integers(shifts[:, None])
    for term in range(n_terms):
        values = plan.gathered(np.concatenate([call.inputs[term] for call in calls]), np.int64)
        hashed += values * np.concatenate([part[term] for part in multipliers])[:, None]
    known = np.concatenate([part + salt for part, salt in zip(keys, salts, strict=True)])
    table = np.concatenate([*tables, np.zeros((1, width), np.float32)])
    rows = mapped(hashed, known, np.arange(len(known)), len(known))
    return _rows_as_columns(plan, table, rows, len(shifts))


def interpolated(x: Columns, knots: Sequence[Floats], values: Sequence[Floats]) -> Columns:
    """`np.interp` of each column on its own knots, rounded to float32."""
    x[np.repeat(np.arange(len(x)), list(map(len, knots)))].note(np.concatenate([[], *knots]))
    return merged(_interpolated, [x], (knots, values), len(x))


def _interpolated(plan: Plan, calls: list[Call]) -> Ints:
    knots = [part.astype(np.float64) for call in calls for part in call.state[0]]
    values = [part for call in calls for part in call.state[1]]
    lines = [
        (np.concatenate([xs[:1], xs]), np.concatenate([ys[:1], ys]), np.r_[0, np.diff(ys) / np.diff(xs), 0])
        for xs, ys in zip(knots, values, strict=True)
    ]
    x = plan.gathered(np.concatenate([call.inputs[0] for call in calls]), np.float64)
    piece = intervals(x, [np.nextafter(xs, -np.inf) for xs in knots])
    start, height, slope = (x.like(np.concatenate(parts)).take(piece) for parts in zip(*lines, strict=True))
    return plan.source((slope * (x - start) + height).cast(np.float32), len(knots))


def mapped(x: Tensor, keys: Array, values: Array, default: float) -> Tensor:
    return x.op(
        "LabelEncoder",
        dtype=values.dtype,
        keys_tensor=keys,
        values_tensor=values,
        default_tensor=np.array([default], values.dtype),
    )


def _rows_as_columns(plan: Plan, table: Array, rows: Tensor, count: int) -> Ints:
    total = count * table.shape[1]
    values = plan.graph.constant(table, np.float32).take(rows)
    return plan.source(values.transpose(0, 2, 1).reshape(total, -1), total)
