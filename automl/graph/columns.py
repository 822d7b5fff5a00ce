"""Symbolic columns, whose operations wait in a plan until like ones can be merged.

A node costs about a microsecond however little it does, so a hundred fold models cannot each have
their own. Here picking and joining columns is free, and one node serves all the calls of a function.
Tensors have the rows on their last axis: a column is then contiguous, for one row or for many.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from automl.arrays import Array, Ints
from automl.graph.plan import Call, Plan
from automl.graph.tensors import Tensor

LARGEST_NUMBER = 1e30


@dataclass(frozen=True, eq=False)
class Columns:
    plan: Plan
    ids: Ints
    origins: Ints
    """The input column that each one was made from value by value, or itself."""

    @classmethod
    def of(cls, plan: Plan, tensor: Tensor, count: int) -> Self:
        """From a tensor of shape (count, rows)."""
        ids = plan.source(tensor, count)
        return cls(plan, ids, ids)

    @classmethod
    def zero(cls, plan: Plan) -> Self:
        """One column of zeros: the input of a call that needs none."""
        return cls(plan, plan.zero, plan.zero)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, positions: Array | list[int] | slice) -> Self:
        return replace(self, ids=self.ids[positions], origins=self.origins[positions])

    def with_replaced(self, positions: Ints, others: "Columns") -> "Columns":
        order = np.arange(len(self))
        order[positions] = len(self) + np.arange(len(others))
        return joined(self, others)[order]

    def constants(self, values: ArrayLike) -> "Columns":
        """A new column for each value, the same in every row."""
        zeros = np.repeat(self.plan.zero, np.size(values))
        return Columns(self.plan, zeros, zeros).each(Tensor.__add__, values, dtype=np.float64)

    def each(
        self,
        function: Callable[..., Tensor],
        *operands: "Columns | ArrayLike",
        dtype: DTypeLike = np.float32,
        options: tuple[Hashable, ...] = (),
    ) -> "Columns":
        """`function(self, *operands, *options)`, value by value, on tensors of `dtype`.

        An operand is as many other columns, or a constant for each column. Only calls of the same
        function object merge, so define it at module level.
        """
        inputs = [self, *(operand for operand in operands if isinstance(operand, Columns))]
        constants = [
            np.broadcast_to(np.asarray(operand, dtype), len(self))
            for operand in operands
            if not isinstance(operand, Columns)
        ]
        is_column = (True, *(isinstance(operand, Columns) for operand in operands))
        key = (function, is_column, np.dtype(dtype), options)
        result = merged(_each, inputs, constants, len(self), key)
        return replace(result, origins=self.origins)

    def together(
        self,
        function: Callable[..., Tensor],
        *constants: ArrayLike,
        count: int | None = None,
        options: tuple[Hashable, ...] = (),
    ) -> "Columns":
        """`function(self, *constants, *options)` on float64 tensors of shape (calls, columns, rows).

        It gives `count` columns, by default as many as it took.
        """
        vectors = [np.reshape(constant, (-1, 1)) for constant in constants]
        key = (function, len(self), tuple(map(len, vectors)), options)
        return merged(_together, [self], vectors, len(self) if count is None else count, key)

    def rounded(self) -> "Columns":
        """As the bounded float32 that a table holds."""
        return self.each(to_single, dtype=np.float64)

    def tensor(self, dtype: DTypeLike) -> Tensor:
        """Shape (columns, rows). It ends the wait of all calls so far, so later ones cannot join them."""
        self.plan.emit()
        return self.plan.gathered(self.ids, dtype)

    def note(self, values: Array) -> None:
        """Offer a value per column, or rows of them, as worth trying when an export checks itself."""
        self.plan.landmarks.append((np.broadcast_to(self.origins, values.shape).ravel(), values.ravel()))


def joined(*parts: Columns) -> Columns:
    ids, origins = np.concatenate([p.ids for p in parts]), np.concatenate([p.origins for p in parts])
    return Columns(parts[0].plan, ids, origins)


def merged(
    emit: Callable[..., Ints],
    inputs: Sequence[Columns],
    state: Any,
    count: int,
    key: tuple[Hashable, ...] = (),
    shape: tuple[int, ...] = (),
) -> Columns:
    """The `count` columns that `emit(plan, calls, *key)` will make for this call, among others.

    Calls merge if their keys are equal and padding them to a common `shape` wastes little.
    """
    plan = inputs[0].plan
    ids = plan.defer((emit, *key), tuple(columns.ids for columns in inputs), state, count, shape)
    return Columns(plan, ids, ids)


def to_single(values: Tensor) -> Tensor:
    return values.clip(-LARGEST_NUMBER, LARGEST_NUMBER).cast(np.float32)


def _each(
    plan: Plan,
    calls: list[Call],
    function: Callable[..., Tensor],
    is_column: tuple[bool, ...],
    dtype: DTypeLike,
    options: tuple[Hashable, ...],
) -> Ints:
    inputs = [plan.resolved(np.concatenate(ids)) for ids in zip(*(c.inputs for c in calls), strict=True)]
    constants = [np.concatenate(values) for values in zip(*(c.state for c in calls), strict=True)]
    kept, positions = distinct_rows(np.column_stack([*inputs, *constants]))
    columns = (plan.gathered(ids[kept], dtype) for ids in inputs)
    vectors = (plan.graph.constant(values[kept, None]) for values in constants)
    result = function(*(next(columns if flag else vectors) for flag in is_column), *options)
    return plan.source(result, len(kept))[positions]


def _together(
    plan: Plan,
    calls: list[Call],
    function: Callable[..., Tensor],
    _count: int,
    _lengths: tuple[int, ...],
    options: tuple[Hashable, ...],
) -> Ints:
    x = plan.stacked(calls)
    constants = (x.like(np.stack(values)) for values in zip(*(call.state for call in calls), strict=True))
    return plan.unstacked(function(x, *constants, *options), calls)


def distinct_rows(matrix: Array) -> tuple[Ints, Ints]:
    """Where each distinct row first occurs, in that order, and every row's place among those."""
    rows = np.ascontiguousarray(matrix).view(f"V{matrix.itemsize * matrix.shape[1]}").ravel()
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[inverse]
