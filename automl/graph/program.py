"""Runs a graph on typed tables, in ONNX Runtime."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from automl.arrays import Array, Floats
from automl.data import Table
from automl.graph.columns import Columns
from automl.graph.plan import Plan
from automl.graph.protobuf import Port, serialised
from automl.graph.quiet_runtime import import_onnxruntime
from automl.graph.table import GraphTable
from automl.graph.tensors import Graph

_BLOCKS = {"numbers": np.float32, "categories": np.int32, "times": np.float64}
_CELLS_AT_ONCE = 2_000_000
_MOST_ROWS_AT_ONCE = 256
_MOST_THREADS = 16


class Program:
    """Compiled for tables with the columns of `example`. It keeps no threads, and any may call it."""

    def __init__(self, express: Callable[[GraphTable], Columns], example: Table) -> None:
        onnxruntime = import_onnxruntime()
        graph = Graph()
        counts = {name: getattr(example, name).shape[1] for name in _BLOCKS}
        tensors = {name: graph.tensor(dtype) for name, dtype in _BLOCKS.items()}
        inputs = {name: Port(tensors[name], (count, "rows")) for name, count in counts.items() if count}
        self._blocks = tuple(inputs)
        # An input each, since the runtime cannot slice a block of strings.
        texts = tuple(graph.tensor(object) for _ in range(example.texts.shape[1]))
        inputs |= {f"text {column}": Port(tensor) for column, tensor in enumerate(texts)}
        plan = Plan(next(iter(inputs.values())).tensor)
        numbers, categories, times = (
            Columns.of(plan, tensors[name].cast(dtype), counts[name])
            for name, dtype in (("numbers", np.float32), ("categories", np.float32), ("times", np.float64))
        )
        result = express(GraphTable(numbers, categories, example.code_counts, times, texts))
        output = Port(result.tensor(np.float64).transpose(1, 0), ("rows", len(result)))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The graph is already merged, and optimising would copy its large constants again.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        model = serialised(graph, inputs, {"result": output})
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._count, self._per_character = len(result), plan.widest_per_character
        self._rows_at_once = min(max(_CELLS_AT_ONCE // plan.widest, 1), _MOST_ROWS_AT_ONCE)

    def run(self, table: Table) -> Floats:
        """Shape (rows, columns). Chunks of a large table run side by side, a core each."""
        if 0 < len(table) <= self._rows_at_once:
            return self._run(table)
        from joblib import cpu_count

        result = np.empty((len(table), self._count))

        def fill(start: int) -> None:
            rows = slice(start, start + self._rows_at_once)
            result[rows] = self._run(table.take(rows))

        with ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS)) as pool:
            list(pool.map(fill, range(0, len(table), self._rows_at_once)))
        return result

    def _run(self, table: Table) -> Floats:
        if self._per_character and len(table) > 1:
            # Texts are padded to the longest.
            characters = len(table) * max(map(len, table.texts.ravel()))
            if characters * self._per_character > _CELLS_AT_ONCE:
                halves = slice(len(table) // 2), slice(len(table) // 2, None)
                return np.concatenate([self._run(table.take(rows)) for rows in halves])
        feed = {name: np.ascontiguousarray(getattr(table, name).T, _BLOCKS[name]) for name in self._blocks}
        for column, texts in enumerate(table.texts.T):
            feed[f"text {column}"] = _encodable(texts)
        return self._session.run(["result"], feed)[0]


def _encodable(texts: Array) -> Array:
    """The runtime takes UTF-8, which has no lone surrogates."""
    return np.array([text.encode(errors="replace").decode() for text in texts], object)
