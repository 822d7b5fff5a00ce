"""Holds deferred calls on columns, and turns them into as few nodes as it can."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from automl.arrays import Array, Ints
from automl.graph.tensors import Tensor, concatenate

T = TypeVar("T")

# Calls merge while padding grows the least of them by no more than this factor and this many cells.
_PADDING, _SPARE_CELLS = 1.3, 1000


@dataclass(eq=False)
class Call:
    key: tuple[Any, ...]
    """The function that emits its nodes, then that function's further arguments."""
    inputs: tuple[Ints, ...]
    state: Any
    outputs: Ints
    shape: tuple[int, ...]
    needs: set["Call"] = field(default_factory=set)
    height: int = 0
    """The length of the longest chain of calls that waits for it."""


class Plan:
    """Numbers every column. Once made, a column resolves to a row of some source tensor."""

    def __init__(self, any_input: Tensor) -> None:
        self.graph = any_input.graph
        self.landmarks: list[tuple[Ints, Array]] = []
        """Columns, and values at which the model's answer changes."""
        self.words: dict[str, None] = {}
        """Those that the model looks for in texts."""
        self.widest = 1
        """The most cells per row in any one tensor."""
        self.widest_per_character = 0
        """Likewise per character of a text."""
        self._made: dict[Hashable, Any] = {}
        self._count = 0
        self._resolved = np.zeros(1024, np.int64)
        self._sources: list[tuple[Tensor, int]] = []
        self._source_starts: list[int] = []
        self._pending: list[Call] = []
        rows = any_input.op("Shape", dtype=np.int64, start=-1)
        self.zero = self.source(self.graph.constant([[0]], np.float32).op("Expand", rows), 1)

    def source(self, tensor: Tensor, count: int) -> Ints:
        """The columns of a tensor of shape (count, rows)."""
        self._sources.append((tensor, count))
        self._source_starts.append(self._count)
        self.reserve(count)
        return self._new_columns(count)

    def defer(
        self, key: tuple[Any, ...], inputs: tuple[Ints, ...], state: Any, count: int, shape: tuple[int, ...]
    ) -> Ints:
        outputs = self._new_columns(count)
        if count:
            self._pending.append(Call(key, inputs, state, outputs, shape))
        return outputs

    def reserve(self, cells: int) -> None:
        """Declare a tensor's cells per row, which bound the rows that may run at once."""
        self.widest = max(self.widest, cells)

    def reserve_per_character(self, cells: int) -> None:
        self.widest_per_character = max(self.widest_per_character, cells)

    def once(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """`make(plan, *arguments)`, shared by all who ask for it."""
        if (make, arguments) not in self._made:
            self._made[make, arguments] = make(self, *arguments)
        return self._made[make, arguments]

    def resolved(self, ids: Ints) -> Ints:
        """Equal for columns that turned out to be the same."""
        return self._resolved[ids]

    def gathered(self, ids: Ints, dtype: DTypeLike) -> Tensor:
        """Columns that are already made, as a tensor of shape (*ids.shape, rows)."""
        self.reserve(ids.size)
        resolved, starts = self.resolved(ids), np.array(self._source_starts)
        owners = np.searchsorted(starts, resolved, side="right") - 1
        used = np.unique(owners)
        tensors, counts = zip(*(self._sources[owner] for owner in used), strict=True)
        if len({tensor.dtype for tensor in tensors}) > 1:
            tensors = tuple(tensor.cast(dtype) for tensor in tensors)
        rows = resolved - starts[owners] + (np.cumsum(counts) - counts)[np.searchsorted(used, owners)]
        whole = concatenate(tensors)
        if np.array_equal(rows.ravel(), np.arange(sum(counts))):
            return (whole if rows.ndim == 1 else whole.reshape(*rows.shape, -1)).cast(dtype)
        return whole.cast(dtype).take(rows) if rows.size > sum(counts) else whole.take(rows).cast(dtype)

    def stacked(self, calls: Sequence[Call]) -> Tensor:
        """Each call's first input in float64, padded with zeros: shape (calls, columns, rows)."""
        return self.gathered(padded([call.inputs[0] for call in calls], self.zero[0]), np.float64)

    def unstacked(self, tensor: Tensor, calls: Sequence[Call]) -> Ints:
        """The calls' outputs, from a padded tensor of shape (calls, columns, rows)."""
        counts = np.array([len(call.outputs) for call in calls])
        total = len(calls) * int(counts.max())
        ids = self.source(tensor.reshape(total, -1), total).reshape(len(calls), -1)
        return ids[np.arange(counts.max()) < counts[:, None]]

    def emit(self) -> None:
        """Make all pending columns. A call waits, where it can, until all that are like it are ready."""
        pending, self._pending = self._pending, []
        _link(pending)
        while pending:
            ready = defaultdict(list)
            for call in pending:
                if not call.needs:
                    ready[call.key].append(call)
            totals = Counter(call.key for call in pending)
            calls = max(ready.values(), key=lambda c: (len(c) == totals[c[0].key], max(x.height for x in c)))
            function, *arguments = calls[0].key
            for group in _of_like_shape(calls):
                made = function(self, group, *arguments)
                self._resolved[np.concatenate([call.outputs for call in group])] = self.resolved(made)
            done = set(calls)
            pending = [call for call in pending if call not in done]
            for call in pending:
                call.needs = call.needs - done

    def _new_columns(self, count: int) -> Ints:
        ids = np.arange(self._count, self._count + count)
        self._count += count
        if self._count > len(self._resolved):
            self._resolved = np.resize(self._resolved, 2 * self._count)
        self._resolved[ids] = ids
        return ids


def padded(arrays: Sequence[Array], fill: Any = 0) -> Array:
    """Stacked, after growing each to the largest shape."""
    shape = np.max([array.shape for array in arrays], axis=0)
    result = np.full((len(arrays), *shape), fill, np.result_type(*{array.dtype for array in arrays}))
    for target, array in zip(result, arrays, strict=True):
        target[tuple(map(slice, array.shape))] = array
    return result


def _link(calls: list[Call]) -> None:
    bounds = np.ravel([(call.outputs[0], call.outputs[-1] + 1) for call in calls])
    for call in reversed(calls):
        places = np.unique(np.searchsorted(bounds, np.concatenate(call.inputs), side="right"))
        call.needs = {calls[place // 2] for place in places.tolist() if place % 2}
        for needed in call.needs:
            needed.height = max(needed.height, call.height + 1)


def _of_like_shape(calls: list[Call]) -> Iterator[list[Call]]:
    while calls:
        shape = min((call.shape for call in calls), key=prod)
        limit, group = _PADDING * prod(shape) + _SPARE_CELLS, set()
        for call in sorted(calls, key=lambda call: prod(call.shape)):
            if prod(grown := tuple(map(max, shape, call.shape))) <= limit:
                shape = grown
                group.add(call)
        yield [call for call in calls if call in group]
        calls = [call for call in calls if call not in group]
