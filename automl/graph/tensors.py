"""ONNX nodes, written as arithmetic on symbolic tensors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from automl.arrays import Array

Operand: TypeAlias = "Tensor | ArrayLike"


@dataclass(frozen=True)
class IntList:
    """An attribute that ONNX wants as a list of integers, where an array would become a tensor."""

    values: Array


@dataclass(frozen=True, eq=False)
class Node:
    kind: str
    inputs: tuple["Tensor", ...]
    outputs: tuple["Tensor", ...]
    attributes: dict[str, Any]


@dataclass(eq=False)
class Graph:
    nodes: list[Node] = field(default_factory=list)
    constants: dict["Tensor", Array] = field(default_factory=dict)
    _scalars: dict[tuple[str, int, bytes], "Tensor"] = field(default_factory=dict)

    def tensor(self, dtype: DTypeLike) -> "Tensor":
        return Tensor(self, np.dtype(dtype))

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> "Tensor":
        array = np.asarray(values, dtype)
        tensor = self.tensor(array.dtype)
        if array.size == 1 and array.dtype != object:
            tensor = self._scalars.setdefault((array.dtype.str, array.ndim, array.tobytes()), tensor)
        self.constants[tensor] = array
        return tensor

    def integers(self, values: ArrayLike) -> "Tensor":
        return self.constant(values, np.int64)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. An operand that is not a tensor becomes a constant of this tensor's type.

    Arithmetic with a number gives at least two dimensions.
    """

    graph: Graph
    dtype: np.dtype[Any]

    def op(self, kind: str, *others: Operand, dtype: DTypeLike | None = None, **attributes: Any) -> "Tensor":
        """Any ONNX operator with one output, and this tensor as its first input."""
        output = self.graph.tensor(self.dtype if dtype is None else dtype)
        self.graph.nodes.append(Node(kind, (self, *map(self.like, others)), (output,), attributes))
        return output

    def like(self, value: Operand) -> "Tensor":
        return value if isinstance(value, Tensor) else self.graph.constant(value, self.dtype)

    def _broadcast(self, value: Operand) -> "Tensor":
        """With one row, the runtime is ten times slower on a bare number than on a matrix of one."""
        return self.like([[value]] if isinstance(value, int | float) else value)

    def __add__(self, other: Operand) -> "Tensor":
        return self.op("Add", self._broadcast(other))

    def __sub__(self, other: Operand) -> "Tensor":
        return self.op("Sub", self._broadcast(other))

    def __rsub__(self, other: float) -> "Tensor":
        return self._broadcast(other) - self

    def __mul__(self, other: Operand) -> "Tensor":
        return self.op("Mul", self._broadcast(other))

    def __truediv__(self, other: Operand) -> "Tensor":
        return self.op("Div", self._broadcast(other))

    def __floordiv__(self, other: Operand) -> "Tensor":
        return (self / other).op("Floor")

    def __neg__(self) -> "Tensor":
        return self.op("Neg")

    def __gt__(self, other: Operand) -> "Tensor":
        return self.op("Greater", self._broadcast(other), dtype=bool)

    def __ge__(self, other: Operand) -> "Tensor":
        return self.op("GreaterOrEqual", self._broadcast(other), dtype=bool)

    def equals(self, other: Operand) -> "Tensor":
        return self.op("Equal", self._broadcast(other), dtype=bool)

    def is_missing(self) -> "Tensor":
        return self.op("IsNaN", dtype=bool)

    def replaced(self, where: "Tensor", value: Operand) -> "Tensor":
        return where.op("Where", self._broadcast(value), self, dtype=self.dtype)

    def filled(self, value: Operand) -> "Tensor":
        return self.replaced(self.is_missing(), value)

    def clip(self, low: float = -np.inf, high: float = np.inf) -> "Tensor":
        return self.op("Clip", low, high)

    def between(self, low: "Tensor", high: "Tensor") -> "Tensor":
        """As `clip`, with bounds that broadcast."""
        return self.op("Max", low).op("Min", high)

    def cast(self, dtype: DTypeLike) -> "Tensor":
        return self if self.dtype == dtype else self.op("Cast", dtype=dtype, to=np.dtype(dtype))

    def reshape(self, *shape: int) -> "Tensor":
        return self.op("Reshape", self.graph.integers(shape))

    def new_axis(self, axis: int) -> "Tensor":
        return self.op("Unsqueeze", self.graph.integers([axis]))

    def transpose(self, *order: int) -> "Tensor":
        return self.op("Transpose", perm=list(order))

    def take(self, positions: Operand, axis: int = 0) -> "Tensor":
        if not isinstance(positions, Tensor):
            positions = self.graph.constant(positions, np.int32)
        return self.op("Gather", positions, axis=axis)

    def reduce(self, kind: str, axis: int, *, keep: bool = True) -> "Tensor":
        """`kind` is Sum, Mean, Max, Min or SumSquare."""
        return self.op(f"Reduce{kind}", self.graph.integers([axis]), keepdims=int(keep))

    def multiplied_by(self, matrices: ArrayLike) -> "Tensor":
        """`matrices @ self`. ONNX Runtime repacks the right operand on each run, so weights go left."""
        return self.like(matrices).op("MatMul", self)

    def smallest(self, count: "Tensor") -> tuple["Tensor", "Tensor"]:
        """The least values along the last axis, in order, and their positions."""
        outputs = self.graph.tensor(self.dtype), self.graph.tensor(np.int64)
        self.graph.nodes.append(Node("TopK", (self, count), outputs, {"largest": 0}))
        return outputs


def concatenate(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    return tensors[0].op("Concat", *tensors[1:], axis=axis) if len(tensors) > 1 else tensors[0]
